import { accessSync, constants, existsSync, statSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname } from 'node:path';
import { compare, describeScenario, durationMsOf } from '@millrace/contention';
import { defineCommand, EXIT_FAILED, EXIT_OK, UsageError } from '../command';
import { printable, warn } from '../terminal';
import { page } from './page';
import { flags, planFrom } from './plan';
import { conditions, crowdingNote, failures, table } from './table';

/** A path that cannot be written is refused before the runs, and not after them. */
function checkWritable(path: string): void {
  try {
    if (existsSync(path) && statSync(path).isDirectory()) throw new Error('it is a folder');
    accessSync(existsSync(path) ? path : dirname(path), constants.W_OK);
  } catch (error) {
    throw new UsageError(`--html cannot write ${path}: ${(error as Error).message}.`);
  }
}

export const command = defineCommand({
  usage: '[FLAGS]',
  description:
    "Measures how threads contend for millrace's buffer, beside four other designs and your own locks.\n" +
    'It needs no broker. Each LIST is separated by commas, and every combination is measured.',
  flags,
  examples: [
    {
      purpose: 'Compare the five designs, and draw the results',
      command: 'millrace contention --html report.html',
    },
    {
      purpose: 'See what one hot partition does when memory is short',
      command: 'millrace contention --threads 2,8 --keys hot --memory ample,exhausted',
    },
    {
      purpose: "Compare your lock with millrace's",
      command: 'millrace contention --designs segmented --lock spin.mjs',
    },
  ],
  async run(values) {
    const plan = planFrom(values);
    if (values.html !== undefined) checkWritable(values.html);
    const note = crowdingNote(plan, availableParallelism());
    if (note) warn(note);
    warn(`Measuring for about ${Math.ceil(durationMsOf(plan) / 1000)} s.`);
    const results = await compare(plan, (scenario, index) =>
      warn(`${index + 1} of ${plan.scenarios.length}: ${describeScenario(scenario)}`),
    );
    console.log(
      values.json ? printable(JSON.stringify(results)) : `${table(results)}\n\n${conditions(plan)}`,
    );
    const failed = failures(results);
    for (const failure of failed) warn(failure);
    if (values.html !== undefined) {
      writeFileSync(values.html, page(results, [conditions(plan), ...(note ? [note] : []), ...failed]));
      warn(`Wrote ${values.html}.`);
    }
    return failed.length > 0 ? EXIT_FAILED : EXIT_OK;
  },
});
