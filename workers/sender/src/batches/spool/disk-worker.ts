import type { Failure } from '@millrace/contract';
import { codeOf, NewerFormatError, runTask, type Task } from '@millrace/spool';
import type { Surroundings } from '../surroundings';
import { diskProblem } from './problems';

const RETRY_MS = 250;

/** Runs one disk task at a time, and pauses after an error. Results wait for `poll`, so they arrive within a step. */
export class DiskWorker {
  isBusy = false;
  retryAtMs = 0;
  /** Why its last task failed, or null if that succeeded. */
  problem: Failure | null = null;
  #finish: (() => void) | null = null;

  constructor(
    private readonly surroundings: Surroundings,
    private readonly directory: string,
  ) {}

  /** `onError` returns true if the error is final, and so no problem to wait out. */
  run<T>(task: Task<T>, onDone: (result: T) => void, onError?: (error: Error) => boolean): void {
    const { nowMs, status } = this.surroundings;
    const succeed = (result: T): void => {
      this.problem = null;
      onDone(result);
    };
    const fail = (error: Error): void => {
      // An error that does not come from the system is a bug, and ends the sender.
      if (!codeOf(error) && !(error instanceof NewerFormatError)) throw error;
      if (onError?.(error)) return;
      this.problem = diskProblem(this.directory, error);
      this.retryAtMs = nowMs() + RETRY_MS;
      status.note(this.problem, 'warn');
    };
    this.isBusy = true;
    runTask(
      task,
      (result) => this.#later(() => succeed(result)),
      (error) => this.#later(() => fail(error)),
    );
  }

  poll(): void {
    const finish = this.#finish;
    if (!finish) return;
    this.#finish = null;
    this.isBusy = false;
    finish();
  }

  #later(finish: () => void): void {
    this.#finish = finish;
    this.surroundings.wake();
  }
}
