import { becauseOf, type Failure, failure, type SenderStatus, type Settings } from '@millrace/contract';
import { type Arena, readEntry, STATUS_ENTRY, State, type TopicView } from '@millrace/shared-memory';
import type { ProducerError } from '../types';
import { invalid, reasonOf } from './fields';

/** A message's getter may throw anything, but each refusal needs a code, and must say that nothing was written. */
export function asRefusal(thrown: unknown): ProducerError {
  if ((thrown as Error | null)?.name === 'ProducerError') return thrown as ProducerError;
  return invalid(`A record could not be read: ${reasonOf(thrown)}`, thrown);
}

export const statusOf = (arena: Arena): SenderStatus =>
  readEntry<SenderStatus>(arena, STATUS_ENTRY) ?? { brokers: [], lastError: null, fatal: null };

/** Adds the sender's last problem, if it is recent enough to be the reason. */
export function withLikelyCause(arena: Arena, effect: Failure, waitedMs: number): Failure {
  const { lastError } = statusOf(arena);
  const isRecent = lastError !== null && Date.now() - lastError.atMs <= waitedMs + 5000;
  return becauseOf(effect, isRecent ? { ...effect, message: lastError.message } : null);
}

/** Says why a producer that is no longer running has stopped. */
export function whyStopped(arena: Arena): Failure {
  if (arena.state !== State.failed) {
    return failure('CLOSED', 'The producer is closed. Send before close(), or create a new producer.');
  }
  const { fatal } = statusOf(arena);
  return fatal?.code === 'SENDER_DIED' ? fatal : senderGone();
}

export const senderGone = (): Failure =>
  failure(
    'SENDER_DIED',
    'The sender has stopped, as it does when the thread that created the producer ends. Create a new producer, on a thread that outlives its users.',
  );

/** What a record carries in place of a transaction's number. */
export enum NoTransaction {
  /** The producer has no transactional id. */
  needed = 0,
  /** The producer has a transactional id, so it refuses this record. */
  begun = -1,
}

export const referenceClosed = (): Failure =>
  failure('CLOSED', 'This reference to the producer is closed. Call attach() for a new one.');

export const notInOpenTransaction = (transaction: number): Failure =>
  failure(
    'TRANSACTION_STATE',
    transaction === NoTransaction.begun
      ? 'A producer with a transactionalId sends only in a transaction. Send through the object that transaction() passes in, or attach to its handle.'
      : 'This transaction has ended, and takes no more records. Await every send before it ends, or begin a new one.',
  );

export const tooLarge = (topic: TopicView, bytes: number, limit: number, settings: Settings): Failure =>
  failure(
    'RECORD_TOO_LARGE',
    `Topic "${topic.name}": a record of ${bytes} bytes is over the limit of ${limit}. ` +
      (settings.maxRequestBytes <= settings.bufferBytes
        ? "Send less, or raise maxRequestBytes and the topic's max.message.bytes."
        : 'Send less, or raise bufferBytes.'),
  );

export const tooManyPending = (maxPendingSends: number): Failure =>
  failure(
    'BUFFER_FULL',
    `Too many sends of this thread await their outcome (maxPendingSends ${maxPendingSends}). Nothing of this call was queued. Await earlier sends, then try again.`,
  );

export const displaced = (topic: TopicView): Failure =>
  failure(
    'BUFFER_FULL',
    `Topic "${topic.name}" is missing or its broker is stalled, and other sends of this thread needed the place in which this one waited. Check the topic and its brokers, or raise maxWaitingBytes.`,
  );

export const noSuchPartition = (topic: TopicView, partition: number): Failure =>
  failure(
    'INVALID_PARTITION',
    `Topic "${topic.name}" has partitions 0 to ${topic.deques.length - 1}, and a record named ${partition}. Use one of those, or leave partition out.`,
  );

export const tooManyWaiting = ({ maxWaitingBytes, maxBlockMs }: Settings): Failure =>
  failure(
    'BUFFER_FULL',
    `The buffer is full, and no more sends may wait on this thread (maxWaitingBytes ${maxWaitingBytes}, maxBlockMs ${maxBlockMs}). Nothing of this call was queued. Await earlier sends, then try again.`,
  );

export const noMetadata = (topic: TopicView, waitedMs: number): Failure =>
  failure(
    'METADATA_TIMEOUT',
    `Topic "${topic.name}": no metadata within ${waitedMs} ms. Check the brokers and the topic's name.`,
  );

export function waitedTooLong(topic: TopicView, { maxBlockMs }: Settings): Failure {
  if (topic.deques.length === 0) return noMetadata(topic, maxBlockMs);
  return failure(
    'BUFFER_FULL',
    `Topic "${topic.name}": no room in the buffer within ${maxBlockMs} ms, because the brokers are not keeping up. Send more slowly, or raise maxBlockMs or bufferBytes.`,
  );
}
