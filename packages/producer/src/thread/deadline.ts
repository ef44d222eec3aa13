import { type Failure, failure, MAX_TIMER_MS, toError } from '@millrace/contract';
import { checkDeadline } from '../options/thread-options';
import { withLikelyCause } from '../send/failures';
import type { Deadline, ProducerError } from '../types';
import { HandlerResult } from './refusal-handlers';
import type { SenderLink } from './sender-link';
import { whenAborted } from './signals';

export type Settle<T> = (error: ProducerError | null, result?: T) => unknown;
/** Stops the work. If nothing of it was accepted, it settles with this error, which says `written: 'no'`. */
export type GiveUp = (error: ProducerError) => void;

/** The sender keeps the deadline of `close` itself. If it then posts nothing for this long, it is stuck. */
export const SENDER_GRACE_MS = 5000;

export const startTimer = (action: () => void, delayMs: number): NodeJS.Timeout | undefined =>
  delayMs > MAX_TIMER_MS ? undefined : setTimeout(action, delayMs);

export const timedOut = (timeoutMs: number): Failure =>
  failure('TIMEOUT', `The call did not finish within ${timeoutMs} ms.`);

export function mayStillArrive(reason: Failure): Failure {
  return {
    ...reason,
    written: 'maybe',
    message: `${reason.message} Accepted records may still be delivered.`,
  };
}

const aborted = failure('ABORTED', "The call's signal was aborted.");

/** Throws if the deadline is invalid, or its signal is already aborted. */
export function checkUnexpired(deadline: Deadline | undefined): Deadline {
  if (deadline === undefined) return {};
  const checked = checkDeadline(deadline);
  if (checked.signal?.aborted) throw toError(aborted, checked.signal.reason);
  return checked;
}

interface Fallback {
  timeoutMs: number;
  reason: Failure;
}

/** Runs `start`, and ends the wait for it by the caller's deadline, or else by `fallback`. */
export function within<T>(
  link: SenderLink,
  deadline: Deadline | undefined,
  start: (settle: Settle<T>) => GiveUp,
  fallback?: Fallback,
): Promise<T> {
  try {
    return withinChecked(link, checkUnexpired(deadline), start, fallback);
  } catch (error) {
    return Promise.reject(error);
  }
}

export function withinChecked<T>(
  link: SenderLink,
  { signal, timeoutMs }: Deadline,
  start: (settle: Settle<T>) => GiveUp,
  fallback?: Fallback,
): Promise<T> {
  // No closure here may mention `start`. They last as long as the call, and would keep its messages alive.
  let resolve: (result: T) => void;
  let reject!: (error: unknown) => void;
  const promise = new Promise<T>((...resolvers) => {
    [resolve, reject] = resolvers;
  });
  try {
    let isSettled = false;
    let timer: NodeJS.Timeout | undefined;
    let stopListening: (() => void) | undefined;
    const settle: Settle<T> = (error, result) => {
      if (isSettled) return HandlerResult.nobody;
      isSettled = true;
      clearTimeout(timer);
      stopListening?.();
      if (error) reject(error);
      else resolve(result as T);
      return HandlerResult.promise;
    };
    const end = (reason: Failure, cause?: unknown): void => {
      // The thread may have been busy while the outcome arrived, and timers run before ports are read.
      link.drainUnlessBusy();
      if (isSettled) return;
      giveUp(toError(reason, cause));
      if (!isSettled) settle(toError(mayStillArrive(reason), cause));
    };
    const onAbort = (): void => end(aborted, signal?.reason);
    const giveUp = start(settle);
    // The user's code that ran in `start` may have aborted the signal, which then fires no more.
    if (!isSettled && signal?.aborted) onAbort();
    if (isSettled) return promise;
    stopListening = signal && whenAborted(signal, onAbort);
    const limit = timeoutMs === undefined ? fallback : { timeoutMs, reason: timedOut(timeoutMs) };
    if (limit)
      timer = startTimer(
        () => end(withLikelyCause(link.writer.arena, limit.reason, limit.timeoutMs)),
        limit.timeoutMs,
      );
  } catch (error) {
    reject(error);
  }
  return promise;
}
