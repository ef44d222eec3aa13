import { MAX_RUN } from '@millrace/shared-memory';
import type { OnOutcome, ProducerError } from '../types';
import type { Listener } from './listeners';
import { type PendingSend, pending } from './pending';
import type { RecordSource } from './sources';
import { type TopicSender, WhenFull } from './topic-sender';

/**
 * Appends a source's records, a run at a time. Returns the index of the first that was not taken. No callback
 * runs between the runs: one that sent more would begin at an index that its program has not yet advanced.
 */
export function tryAppendMany(
  sender: TopicSender,
  open: () => RecordSource,
  onOutcome: OnOutcome | undefined,
): number {
  const listener = onOutcome === undefined ? null : sender.checkCallback(onOutcome);
  const below = pending.top;
  let source: RecordSource | undefined;
  let from = 0;
  try {
    source = open();
    for (from = source.next; source.next < source.end; pending.top = below)
      submitRun(sender, source, listener);
  } catch (error) {
    // A later record's fault only ends this call. The next call begins with that record, and throws.
    if (source === undefined || source.next === from) throw sender.scope.refuse(error);
  } finally {
    pending.top = below;
  }
  if (source.next === from) sender.scope.session.unreadOutcomes.afterHandBack();
  return source.next;
}

/** Reads and appends up to `MAX_RUN` records. If one is not taken, the source ends there. */
function submitRun(sender: TopicSender, source: RecordSource, listener: Listener | null): void {
  const { topic, scope } = sender;
  const { appender } = scope.session;
  let record = pending.push();
  let left = 0;
  try {
    left = readRun(sender, source, record, listener);
    while (left > 0) {
      const taken = appender.append(topic, scope.transaction, record, left, null);
      if (taken === 0) break;
      source.next += taken;
      // Step past the pending records that are done. One with slices is done, however many of them were taken.
      for (const rest = record.slices === null ? left - taken : left - 1; left > rest; ) {
        record.long = record.slices = record.interception = null;
        if (--left > 0) record = record.next as PendingSend;
      }
    }
    if (left === 0) return;
    source.end = source.next;
    sender.handBack(record);
  } catch (error) {
    sender.abandon(record, error as ProducerError);
    throw error;
  } finally {
    for (; left > 1; left--) {
      record = record.next as PendingSend;
      sender.abandon(record, null);
    }
  }
}

/** Reads records onto the stack from `first` on, and returns how many. It throws only if `first` is bad. */
function readRun(
  sender: TopicSender,
  source: RecordSource,
  first: PendingSend,
  listener: Listener | null,
): number {
  const { serializer, scope } = sender;
  const needsTicket = listener !== null || serializer.hearsOutcomes;
  const most = Math.min(MAX_RUN, source.end - source.next);
  let record = first;
  let count = 0;
  scope.session.catchUp();
  try {
    for (;;) {
      source.read(serializer, record, source.next + count);
      scope.checkOpen();
      if (needsTicket && !sender.issueTicket(record, listener, null, WhenFull.returnFalse)) break;
      // Reading the next message could overwrite a caller's buffer to which this record still refers.
      if (++count === most || record.long !== null) return count;
      record = pending.push();
    }
  } catch (error) {
    if (count === 0) throw error;
    sender.abandon(record, error as ProducerError);
  }
  source.end = source.next + count;
  return count;
}
