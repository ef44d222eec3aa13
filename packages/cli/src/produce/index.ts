import { Run, ship } from '@millrace/shipper';
import { defineCommand, EXIT_FAILED, EXIT_OK } from '../command';
import { stopSignal } from '../signals';
import { printable, warn } from '../terminal';
import { describe } from './describe';
import { kcatHints, produceFlags } from './flags';
import { collectAloneIfCrowded, fixYoungHeaps } from './heap';
import { makePlan } from './plan';
import { showProgress } from './progress';

const TO = 'millrace produce -b localhost:9092 -t logs';

/** JSON leaves some control characters as they are, and `printable` escapes those as JSON would. */
function print(lines: readonly string[]): Promise<void> {
  return new Promise((resolve) =>
    process.stdout.write(`${lines.map(printable).join('\n')}\n`, () => resolve()),
  );
}

export const command = defineCommand({
  usage: '-b HOSTS -t TOPIC [FLAGS] [FILE...|-]',
  description:
    'Sends one record for each line of the files, or of standard input. Every partition receives its\n' +
    'lines in file order. Reads gzip, CRLF and byte order marks without being told.',
  flags: produceFlags,
  hints: kcatHints,
  takesOperands: true,
  examples: [
    { purpose: 'Ship some files', command: `${TO} app.log.2.gz app.log.1 app.log` },
    {
      purpose: 'Key JSON lines, and keep the bad ones',
      command: `${TO} --key-field user.id --rejects bad.jsonl events.jsonl`,
    },
    {
      purpose: 'Tail through rotation and restarts',
      command: `${TO} --follow --checkpoint logs.checkpoint '/var/log/app/*.log'`,
    },
    { purpose: 'Keep stack traces whole', command: `${TO} --multiline-start '^\\d{4}-' server.log` },
    {
      purpose: 'Try a transform',
      command: 'millrace produce --dry-run --transform parse.mjs access.log | head',
    },
  ],
  async run(flags, operands) {
    const isDryRun = flags['dry-run'];
    const plan = await makePlan(flags, operands, warn);
    fixYoungHeaps();
    collectAloneIfCrowded(plan.threads);
    const interrupt = stopSignal();
    interrupt.addEventListener('abort', () =>
      warn('Stopping after what has been read. A second signal stops at once.'),
    );
    const run = new Run({ warn, print }, interrupt);
    process.stdout.on('error', (error) => {
      // A reader such as `head` has seen enough, and a dry run has nothing to finish.
      if (isDryRun && error.code === 'EPIPE') process.exit(EXIT_OK);
      run.fail(`Standard output cannot be written: ${error.message}`);
    });

    const isTyped = process.stdin.isTTY && plan.inputs[0].operands.streams.includes('-');
    if (isTyped) warn('Reading lines from the terminal. Ctrl-D ends the input.');
    const sharesTerminal = isTyped || (isDryRun && process.stdout.isTTY);
    const eraseProgress = sharesTerminal ? () => {} : showProgress(run, process.stderr);
    const summary = await ship(plan, run, new URL('ship-worker.js', import.meta.url).href).finally(
      eraseProgress,
    );
    if (plan.inputs[0].operands.streams.includes('-')) process.stdin.destroy();

    // In a dry run, standard output holds the records alone.
    const report = isDryRun ? console.error : console.log;
    report(flags.json ? printable(JSON.stringify(summary)) : describe(summary, isDryRun));
    if (summary.error) warn(summary.error);
    if (summary.outcome === 'interrupted') warn('Stopped before the end of the input.');
    return summary.outcome === 'finished' ? EXIT_OK : EXIT_FAILED;
  },
});
