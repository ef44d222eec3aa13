import { dirname } from 'node:path';
import { checkStart, counted, overlapsIn, Run } from '@millrace/shipper';
import { defineCommand, EXIT_OK, UsageError } from '../command';
import { carryOut, workerUrl } from '../produce/carry-out';
import { printable, warn } from '../terminal';
import { makeAgentPlan } from './plan';
import { readSettings } from './settings';

export const command = defineCommand({
  usage: 'FILE.yaml [--check] [--dry-run] [--ship-rejects]',
  description:
    'Follows several inputs into several topics, with one producer and one checkpoint. The keys of the\n' +
    'file are the long flags of millrace produce, and `inputs`, a list in which each entry has `paths`\n' +
    'or `journal`. A value may name an environment variable.',
  flags: {
    check: { help: 'Find what the start would refuse, and send nothing' },
    'dry-run': { help: 'Print the records as JSON lines, and send and save nothing' },
    'ship-rejects': { help: "Ship the rejected lines again, under their inputs' rules, and end" },
  },
  takesOperands: true,
  examples: [
    { purpose: 'Check a file', command: 'millrace agent /etc/millrace/agent.yaml --check' },
    { purpose: 'See its records', command: 'millrace agent /etc/millrace/agent.yaml --dry-run | head' },
    { purpose: 'Run it', command: 'millrace agent /etc/millrace/agent.yaml' },
  ],
  async run({ check, 'dry-run': isDryRun, 'ship-rejects': shipsRejects }, operands) {
    if (operands.length !== 1) throw new UsageError('Name one file, as in millrace agent agent.yaml.');
    const [file] = operands;
    const settings = readSettings(file);
    if (isDryRun)
      for (const { given } of [settings.top, ...settings.inputs]) Object.assign(given, { 'dry-run': true });
    // Every path is then relative to the file, those inside properties too.
    process.chdir(dirname(file));
    const plan = await makeAgentPlan(settings, warn, { isCheck: check, shipsRejects });
    if (!check) return carryOut(plan, settings.top.given.json);

    await checkStart(plan, new Run({ warn, async print() {} }, new AbortController().signal), workerUrl);
    const [overlap] = overlapsIn(plan.inputs);
    if (overlap) throw new UsageError(overlap);
    console.log(printable(`${file} is valid, and has ${counted(plan.inputs.length, 'input')}.`));
    return EXIT_OK;
  },
});
