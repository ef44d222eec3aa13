import { becauseOf, type Failure, failure, type SenderStatus, type Settings } from '@millrace/contract';
import { type Arena, readNotice, STATUS_NOTICE, State } from '@millrace/shared-memory';
import { Gate } from '../records/outgoing';
import type { Route } from './route';

export const statusOf = (arena: Arena): SenderStatus =>
  readNotice<SenderStatus>(arena, STATUS_NOTICE) ?? { brokers: [], lastError: null, fatal: null };

/** Adds the sender's last problem, if it is recent enough to be the reason. */
export function withLikelyCause(arena: Arena, effect: Failure, waitedMs: number): Failure {
  const { lastError } = statusOf(arena);
  const isRecent = lastError !== null && Date.now() - lastError.atMs <= waitedMs + 5000;
  return becauseOf(effect, isRecent ? { ...effect, message: lastError.message } : null);
}

/** For a producer that is no longer running. */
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

export function whyGateIsShut(gate: number): Failure {
  if (gate === Gate.released) {
    return failure('CLOSED', 'This reference to the producer is closed. Call attach() for a new one.');
  }
  return failure(
    'TRANSACTION_STATE',
    gate === Gate.outside
      ? 'A producer with a transactionalId sends only in a transaction. Send through the object that transaction() passes in, or attach to its handle.'
      : 'This transaction has ended, and takes no more records. Await every send before it ends, or begin a new one.',
  );
}

export const noSuchPartition = (route: Route, partition: number): Failure =>
  failure(
    'INVALID_PARTITION',
    `Topic "${route.name}" has partitions 0 to ${route.deques.length - 1}, and a record named ${partition}. Use one of those, or leave partition out.`,
  );

export const tooManyWaiting = ({ maxWaitingBytes, maxBlockMs }: Settings): Failure =>
  failure(
    'BUFFER_FULL',
    `The buffer is full, and no more sends may wait on this thread (maxWaitingBytes ${maxWaitingBytes}, maxBlockMs ${maxBlockMs}). Nothing of this call was queued. Await earlier sends, then try again.`,
  );

export const noMetadata = (route: Route, waitedMs: number): Failure =>
  failure(
    'METADATA_TIMEOUT',
    `Topic "${route.name}": no metadata within ${waitedMs} ms. Check the brokers and the topic's name.`,
  );

export function waitedTooLong(route: Route, { maxBlockMs }: Settings): Failure {
  if (route.deques.length === 0) return noMetadata(route, maxBlockMs);
  return failure(
    'BUFFER_FULL',
    `Topic "${route.name}": no room in the buffer within ${maxBlockMs} ms, because the brokers are not keeping up. Send more slowly, or raise maxBlockMs or bufferBytes.`,
  );
}
