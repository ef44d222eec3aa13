import { type Plan, Run, ship } from '@millrace/shipper';
import { EXIT_FAILED, EXIT_OK } from '../command';
import { stopSignal } from '../signals';
import { printable, warn as warnPlainly } from '../terminal';
import { describe } from './describe';
import { showProgress } from './progress';
import { tuneV8 } from './v8-flags';

export const workerUrl = new URL('ship-worker.cjs', import.meta.url).href;

const warnWithTime = (message: string) => warnPlainly(message, new Date());

/** JSON leaves some control characters as they are, and `printable` escapes those as JSON would. */
function print(lines: readonly string[]): Promise<void> {
  return new Promise((resolve) =>
    process.stdout.write(`${lines.map(printable).join('\n')}\n`, () => resolve()),
  );
}

/** The shipper gives up by itself a little before this. Only a disk that does not answer can keep it longer. */
function exitAfter(timeoutMs: number): void {
  setTimeout(() => {
    warnWithTime(`The stop timeout of ${timeoutMs} ms has passed.`);
    process.exit(EXIT_FAILED);
  }, timeoutMs).unref();
}

/** Runs a plan with this process's signals and terminal, prints its summary, and resolves to the exit code. */
export async function carryOut(plan: Plan, printsJson: boolean): Promise<number> {
  const isDryRun = !plan.kafka;
  const readsStdin = plan.inputs.some(({ operands }) => operands.streams.includes('-'));
  // A follower's warnings are read long after they were written.
  const warn = plan.follow ? warnWithTime : warnPlainly;
  const interrupt = stopSignal();
  interrupt.addEventListener('abort', () => {
    warn('Stopping after what has been read. A second signal stops at once.');
    if (plan.stopTimeoutMs) exitAfter(plan.stopTimeoutMs);
  });
  const run = new Run({ warn, print }, interrupt);
  tuneV8(plan, () => run.totals.bytes);
  // Any other run takes SIGHUP to mean that its terminal has closed, and ends.
  if (plan.follow) process.on('SIGHUP', () => run.hangUp());
  process.stdout.on('error', (error) => {
    // A reader such as `head` has seen enough, and a dry run has nothing to finish.
    if (isDryRun && error.code === 'EPIPE') process.exit(EXIT_OK);
    run.fail(`Standard output cannot be written: ${error.message}`);
  });

  const isTyped = process.stdin.isTTY && readsStdin;
  if (isTyped) warn('Reading lines from the terminal. Ctrl-D ends the input.');
  const sharesTerminal = isTyped || (isDryRun && process.stdout.isTTY);
  const eraseProgress = sharesTerminal ? () => {} : showProgress(run, process.stderr);
  const summary = await ship(plan, run, workerUrl).finally(eraseProgress);
  if (readsStdin) process.stdin.destroy();

  // In a dry run, standard output holds the records alone.
  const report = isDryRun ? console.error : console.log;
  report(printsJson ? printable(JSON.stringify(summary)) : describe(summary, isDryRun));
  if (summary.error) warn(summary.error);
  if (summary.outcome === 'interrupted') warn('Stopped before the end of the input.');
  return summary.outcome === 'finished' ? EXIT_OK : EXIT_FAILED;
}
