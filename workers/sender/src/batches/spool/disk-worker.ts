import type { Failure } from '@millrace/contract';
import { codeOf, NewerFormatError, runTask, type Task } from '@millrace/spool';
import type { SpoolParts } from './parts';
import { diskProblem } from './problems';

const RETRY_MS = 250;

/** Runs one disk task at a time, and pauses after an error. Results arrive within a step. */
export class DiskWorker {
  isBusy = false;
  retryAtMs = 0;
  /** Why its last task failed, or null if that succeeded. */
  problem: Failure | null = null;

  constructor(private readonly parts: SpoolParts) {}

  /** `onError` returns true if the error is final, and so no problem to wait out. */
  run<T>(task: Task<T>, onDone: (result: T) => void, onError?: (error: Error) => boolean): void {
    const { surroundings, settings, results } = this.parts;
    const fail = (error: Error): void => {
      // An error that does not come from the system is a bug, and ends the sender.
      if (!codeOf(error) && !(error instanceof NewerFormatError)) throw error;
      if (onError?.(error)) return;
      this.problem = diskProblem(settings.directory, error);
      this.retryAtMs = surroundings.nowMs() + RETRY_MS;
      surroundings.status.note(this.problem, 'warn');
    };
    this.isBusy = true;
    runTask(task, (error, result) => {
      results.push(() => {
        this.isBusy = false;
        if (error) return fail(error);
        this.problem = null;
        onDone(result as T);
      });
      surroundings.wake();
    });
  }
}
