import { headersOf, type Run } from '@millrace/shared-memory';
import type { AnyMessage } from './records/composer';
import type { Outgoing } from './records/outgoing';
import type { TopicWriter } from './topic-writer';

/** A topic's method for the log shipper, which is released with it. It is no part of the public API. */
export const APPEND_RUN = Symbol.for('millrace.appendRun');

/**
 * `tryAppend(message)`, and then the same again with each of the run's leading values, for as long as
 * that is simple. Returns how many records were taken, the message included.
 *
 * The message goes the ordinary way, so it checks the fields, keeps the order, and finds the memory.
 */
export function appendRun(writer: TopicWriter, message: AnyMessage, run: Run): number {
  if (!writer.tryAppendComposed(message, null)) return 0;
  const { route, scope, composer } = writer;
  const { accumulator, spareRecord } = scope.session;
  const model = spareRecord as Outgoing;
  const isSimple =
    model.key === null &&
    model.partition === message.partition &&
    model.interception === null &&
    !composer.hasSerializer &&
    model.gate === route.fastGate;
  if (!isSimple || run.from >= run.to) return 1;
  const deque = route.deques[model.partition];
  return 1 + accumulator.tryAppendRun(deque, model, headersOf(model), run, route.generation);
}
