import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { Outcome, Trial } from './scenario';

/** Starting threads takes time, and so does the last turn of a spinning lock on a crowded machine. */
const graceMsOf = ({ threads }: Trial): number => 10_000 + 250 * threads;

/**
 * One design in one scenario runs in a process of its own. A lock that hangs or corrupts the buffer then takes no
 * other design with it. And each thread makes only one producer, as in a real program: V8 compiles a second's append worse.
 */
export class TrialProcess {
  readonly #child: ChildProcess;
  readonly #ended: Promise<Outcome>;

  constructor(private readonly trial: Trial) {
    const program = fileURLToPath(new URL('contention-process.js', import.meta.url));
    // What the user's lock prints goes to standard error, since standard output holds the results.
    this.#child = fork(program, [JSON.stringify(trial)], { stdio: ['ignore', 2, 2, 'ipc'], execArgv: [] });
    this.#ended = once(this.#child, 'exit').then(
      ([code, signal]) => ({ error: `Its process ended with ${signal ?? `code ${code}`}.` }),
      (error) => ({ error: `Its process could not start: ${error.message}` }),
    );
  }

  run(ms: number): Promise<Outcome> {
    const graceMs = graceMsOf(this.trial);
    const error = `It had not returned ${graceMs / 1000} s after the end of the run, so a thread is stuck in the lock.`;
    let timer: NodeJS.Timeout;
    return new Promise<Outcome>((resolve) => {
      timer = setTimeout(resolve, ms + graceMs, { error });
      void this.#ended.then(resolve);
      // If the message cannot be sent, `#ended` says why.
      this.#child.once('message', resolve).send(ms, () => {});
    }).finally(() => clearTimeout(timer));
  }

  async stop(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.#ended;
  }
}
