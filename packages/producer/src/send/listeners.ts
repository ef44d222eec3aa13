import { AsyncResource } from 'node:async_hooks';
import { Told } from '../thread/handlings';
import { throwLater } from '../thread/warnings';
import type { Delivery, OnOutcome, ProducerError } from '../types';

export interface OutcomeList {
  set(index: number, error: ProducerError | null, delivery?: Delivery): unknown;
}

export type Resolve = (delivery: Delivery) => void;
export type Reject = (error: ProducerError) => void;

/**
 * Whoever awaits a record is a pair of values, because a closure for each record would cost more: a callback
 * and null, a promise's `resolve` and `reject`, or a list and an index in it.
 */
export type Listener = OnOutcome | Resolve | OutcomeList;
export type Partner = Reject | number | null;

/** Returns a `Told`, or what the user's callback returned. */
export function tell(
  listener: Listener,
  partner: Partner,
  error: ProducerError | null,
  delivery?: Delivery,
): unknown {
  if (typeof partner === 'number') return (listener as OutcomeList).set(partner, error, delivery);
  if (partner === null) return callBack(listener as OnOutcome, error, delivery);
  if (error) partner(error);
  else (listener as Resolve)(delivery as Delivery);
  return Told.promise;
}

function callBack(
  onOutcome: OnOutcome,
  error: ProducerError | null,
  delivery: Delivery | undefined,
): unknown {
  try {
    return onOutcome(error, delivery);
  } catch (thrown) {
    throwLater(thrown);
    return Told.nobody;
  }
}

const moduleContext = new AsyncResource('MillraceOutcomes');

/** Outcomes may be read during any caller's call, whose async context must not reach the callbacks of others. */
export const outsideCallersContext = <T>(action: () => T): T => moduleContext.runInAsyncScope(action);
