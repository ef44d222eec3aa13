import { dirname } from 'node:path';
import { checkTransforms, counted, Run } from '@millrace/shipper';
import { defineCommand, EXIT_OK, UsageError } from '../command';
import { carryOut, workerUrl } from '../produce/carry-out';
import { printable, warn } from '../terminal';
import { makeAgentPlan } from './plan';
import { readSettings } from './settings';

export const command = defineCommand({
  usage: 'FILE.yaml [--check]',
  description:
    'Follows several inputs into several topics, with one producer and one checkpoint. The keys of the\n' +
    'file are the long flags of millrace produce, and `inputs`, a list in which each entry has `paths`.',
  flags: { check: { help: 'Check the file and load its transforms, and send nothing' } },
  takesOperands: true,
  examples: [
    { purpose: 'Check a file', command: 'millrace agent /etc/millrace/agent.yaml --check' },
    { purpose: 'Run it', command: 'millrace agent /etc/millrace/agent.yaml' },
  ],
  async run({ check }, operands) {
    if (operands.length !== 1) throw new UsageError('Name one file, as in millrace agent agent.yaml.');
    const [file] = operands;
    const settings = readSettings(file);
    // Every path is then relative to the file, those inside properties too.
    process.chdir(dirname(file));
    const plan = await makeAgentPlan(settings, warn, check);
    if (!check) return carryOut(plan, settings.top.given.json);

    await checkTransforms(plan, new Run({ warn, async print() {} }, new AbortController().signal), workerUrl);
    console.log(printable(`${file} is valid, and has ${counted(plan.inputs.length, 'input')}.`));
    return EXIT_OK;
  },
});
