import { AsyncResource } from 'node:async_hooks';
import { throwLater } from '../thread/warnings';
import type { Delivery, OnOutcome, ProducerError } from '../types';

export interface OutcomeList {
  set(index: number, error: ProducerError | null, delivery?: Delivery): void;
}

export type Resolve = (delivery: Delivery) => void;
export type Reject = (error: ProducerError) => void;

/**
 * Whoever awaits a record is a pair of values, because a closure for each record would cost more: a callback
 * and null, a promise's `resolve` and `reject`, or a list and an index in it.
 */
export type Listener = OnOutcome | Resolve | OutcomeList;
export type Partner = Reject | number | null;

export function tell(
  listener: Listener,
  partner: Partner,
  error: ProducerError | null,
  delivery?: Delivery,
): void {
  if (typeof partner === 'number') (listener as OutcomeList).set(partner, error, delivery);
  else if (partner === null) callBack(listener as OnOutcome, error, delivery);
  else if (error) partner(error);
  else (listener as Resolve)(delivery as Delivery);
}

function callBack(onOutcome: OnOutcome, error: ProducerError | null, delivery: Delivery | undefined): void {
  try {
    onOutcome(error, delivery);
  } catch (thrown) {
    throwLater(thrown);
  }
}

const moduleContext = new AsyncResource('MillraceOutcomes');

/** Outcomes may be read during any caller's call, whose async context must not reach the callbacks of others. */
export const outsideCallersContext = <T>(action: () => T): T => moduleContext.runInAsyncScope(action);
