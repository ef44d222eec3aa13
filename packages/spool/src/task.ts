/** Starts one operation on the disk, and later resumes the task with its error or its result. */
export type Step = (resume: (error: Error | null, result?: unknown) => void) => void;

/** Disk work is written as generators and not with promises, so that the simulation can run it on its own clock. */
export type Task<T> = Generator<Step, T, unknown>;

export function runTask<T>(task: Task<T>, onEnd: (error: Error | null, result?: T) => void): void {
  const resume = (error: Error | null, result?: unknown): void => {
    let next: IteratorResult<Step, T>;
    try {
      next = error ? task.throw(error) : task.next(result);
    } catch (thrown) {
      onEnd(thrown as Error);
      return;
    }
    if (next.done) onEnd(null, next.value);
    else next.value(resume);
  };
  resume(null);
}

export function* awaiting<T>(promise: Promise<T>): Task<T> {
  return (yield (resume) => void promise.then((result) => resume(null, result), resume)) as T;
}

export const toPromise = <T>(task: Task<T>): Promise<T> =>
  new Promise((resolve, reject) =>
    runTask(task, (error, result) => (error ? reject(error) : resolve(result as T))),
  );
