import { setImmediate } from 'node:timers';
import type { ThreadMessage } from '@millrace/contract';

interface Link {
  post(message: ThreadMessage): void;
  hold(): void;
  release(): void;
}

/** The result of telling the program of a failure, where no function of its own has returned one. */
export const HandlerResult = {
  /** A promise was rejected. The code that awaits it has not run yet. */
  promise: Symbol('a promise was rejected'),
  /** Nobody waited any more, or the function threw. */
  nobody: Symbol('nobody took it'),
};

export const isThenable = (result: unknown): result is PromiseLike<unknown> =>
  typeof (result as PromiseLike<unknown> | null)?.then === 'function';

/**
 * A refused record leaves the spool only once the program has taken it. This answers each of the sender's refusals
 * exactly once. A wrong "not taken" only puts a record into `refused.jsonl` too, so every doubt ends that way.
 */
export class RefusalHandlers {
  readonly #unanswered = new Set<number>();

  constructor(private readonly link: Link) {}

  /** Answers once all that `results` stand for has finished. Each is a `HandlerResult`, or what a handler returned. */
  answerAfter(refusal: number, results: unknown[]): void {
    const unfinished = results.filter(isThenable);
    if (results.includes(HandlerResult.promise))
      unfinished.push(new Promise((resolve) => setImmediate(resolve)));
    let isTaken = !results.includes(HandlerResult.nobody);
    let left = unfinished.length;
    this.#unanswered.add(refusal);
    this.link.hold();
    if (left === 0) this.#answer(refusal, isTaken);
    for (const result of unfinished) {
      // A handler's rejection stays unhandled, as it would be without a spool.
      void Promise.resolve(result)
        .catch((error) => {
          isTaken = false;
          throw error;
        })
        .finally(() => --left === 0 && this.#answer(refusal, isTaken));
    }
  }

  /** No promise settles while the thread blocks, and the thread may be waiting for these very records. */
  giveUp(): void {
    for (const refusal of this.#unanswered) this.#answer(refusal, false);
  }

  #answer(refusal: number, isTaken: boolean): void {
    if (!this.#unanswered.delete(refusal)) return;
    this.link.post({ kind: 'handled', refusal, isTaken });
    this.link.release();
  }
}
