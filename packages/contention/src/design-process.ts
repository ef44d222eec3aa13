import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { Outcome, Run } from './scenario';

/** Starting threads takes time, and so does the last turn of a spinning lock on a crowded machine. */
const graceMsOf = ({ threads }: Run): number => 10_000 + 250 * threads;

/**
 * Each design runs in a process of its own. The compiler there sees only that design, and a lock that hangs or
 * corrupts the buffer takes no other design with it.
 */
export class DesignProcess {
  readonly #child: ChildProcess;
  readonly #ended: Promise<Outcome>;

  constructor() {
    const program = fileURLToPath(new URL('contention-process.js', import.meta.url));
    // What the user's lock prints goes to standard error, since standard output holds the results.
    this.#child = fork(program, { stdio: ['ignore', 2, 2, 'ipc'], execArgv: [] });
    this.#ended = once(this.#child, 'exit').then(
      ([code, signal]) => ({ error: `Its process ended with ${signal ?? `code ${code}`}.` }),
      (error) => ({ error: `Its process could not start: ${error.message}` }),
    );
  }

  run(run: Run): Promise<Outcome> {
    const graceMs = graceMsOf(run);
    const error = `It had not returned ${graceMs / 1000} s after the end of the run, so a thread is stuck in the lock.`;
    let timer: NodeJS.Timeout;
    return new Promise<Outcome>((resolve) => {
      timer = setTimeout(resolve, run.ms + graceMs, { error });
      void this.#ended.then(resolve);
      // If the message cannot be sent, `#ended` says why.
      this.#child.once('message', resolve).send(run, () => {});
    }).finally(() => clearTimeout(timer));
  }

  async stop(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.#ended;
  }
}
