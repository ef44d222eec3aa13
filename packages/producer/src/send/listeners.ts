import { AsyncResource } from 'node:async_hooks';
import { HandlerResult } from '../thread/refusal-handlers';
import { throwLater } from '../thread/warnings';
import type { Delivery, OnOutcome, ProducerError } from '../types';

export type Resolve = (delivery: Delivery) => void;
export type Reject = (error: ProducerError) => void;

/**
 * Whoever awaits a single record is a pair of values, because an object for each record would cost more: a
 * callback and null, or a promise's `resolve` and `reject`.
 */
export type Listener = OnOutcome | Resolve;
export type OnReject = Reject | null;

/** Returns a `HandlerResult`, or what the user's callback returned. */
export function tell(
  listener: Listener,
  onReject: OnReject,
  error: ProducerError | null,
  delivery?: Delivery,
): unknown {
  if (onReject === null) return callBack(listener as OnOutcome, error, delivery);
  if (error) onReject(error);
  else (listener as Resolve)(delivery as Delivery);
  return HandlerResult.promise;
}

/** Returns what the callback returned, or `HandlerResult.nobody` if it threw. */
export function callBack<A, B>(callback: (first: A, second: B) => unknown, first: A, second: B): unknown {
  try {
    return callback(first, second);
  } catch (thrown) {
    throwLater(thrown);
    return HandlerResult.nobody;
  }
}

const moduleContext = new AsyncResource('MillraceOutcomes');

/** Outcomes may be read during any caller's call, whose async context must not reach the callbacks of others. */
export const outsideCallersContext = <T>(action: () => T): T => moduleContext.runInAsyncScope(action);
