import { type Failure, failure, toError } from '@millrace/contract';
import { bodyEncoder, TicketKind } from '@millrace/shared-memory';
import { show } from '../options/rules';
import type { GiveUp, Settle } from '../thread/deadline';
import type { Deadline, Delivery, ProducerError, RecordFailure } from '../types';
import { WhenFull } from './admission';
import { type AnyMessage, invalid } from './fields';
import { type PendingSend, pending } from './pending';
import { Run, type RunListener } from './run';
import type { Scope } from './scope';
import { type TopicSender, withdrawerOf } from './topic-sender';
import type { WaitingCall } from './topic-state';

/** The messages of a call, and where each goes. */
export interface Batch {
  scope: Scope;
  messages: readonly AnyMessage[];
  senderOf(message: AnyMessage): TopicSender;
}

export function sendBatch(batch: Batch, deadline: Deadline | undefined): Promise<Delivery[]> {
  return submitWithin('sendBatch', batch, deadline, listDeliveries);
}

export function persistBatch(batch: Batch, deadline: Deadline | undefined): Promise<void> {
  const kind = batch.scope.session.settings.spool ? TicketKind.persisted : TicketKind.awaited;
  return submitWithin<void>('persistBatch', batch, deadline, (count, settle) =>
    awaitAll(kind, count, settle),
  );
}

// The listeners are made apart from the call, so that they do not keep the caller's messages alive.

function listDeliveries(count: number, settle: Settle<Delivery[]>): RunListener {
  const outcomes = new Array<Delivery | ProducerError>(count);
  return {
    kind: TicketKind.awaited,
    onRecord(index, error, delivery) {
      outcomes[index] = error ?? (delivery as Delivery);
    },
    onEnd: (failures) => settle(errorOf(failures, count, { outcomes }), outcomes as Delivery[]),
  };
}

function awaitAll(kind: TicketKind, count: number, settle: Settle<void>): RunListener {
  return { kind, onEnd: (failures) => settle(errorOf(failures, count, { failures })) };
}

function submitWithin<T>(
  method: string,
  batch: Batch,
  deadline: Deadline | undefined,
  listenerOf: (count: number, settle: Settle<T>) => RunListener,
): Promise<T> {
  const { scope, messages } = batch;
  if (!Array.isArray(messages)) {
    return Promise.reject(
      scope.refuse(invalid(`${method} takes an array of records, but got ${show(messages)}.`)),
    );
  }
  const { length } = messages;
  return scope.sendWithin(deadline, length, (settle) =>
    submit(batch, length, new Run(0, listenerOf(length, settle), scope.hearsOutcomes)),
  );
}

/** A batch is admitted or refused whole, so all its records are read first. A bad one fails alone. */
function submit(batch: Batch, length: number, run: Run): GiveUp {
  const { session, transaction } = batch.scope;
  const { writer } = session;
  // While this counts as a waiting send, a commit on another thread cannot take only a part of the call.
  // A call that comes after the commit will be refused, and must not make the commit fail.
  const isGuarded = writer.takesRecords(transaction);
  const below = pending.top;
  let admitted: boolean | WaitingCall = false;
  session.catchUp();
  session.unreadOutcomes.beforeSend(true);
  if (isGuarded) writer.addWaitingSends(1);
  try {
    const { sender, count } = readAll(batch, length, run);
    if (sender) admitted = admitAll(sender, below.next as PendingSend, count, run);
  } finally {
    pending.top = below;
    if (isGuarded) writer.addWaitingSends(-1);
  }
  pending.trim(length);
  run.isOpen = false;
  run.endIfSettled();
  return withdrawerOf(session, run, admitted);
}

/** Reads the good records onto the stack. Returns how many there are, and the sender of the first. */
function readAll({ scope, messages, senderOf }: Batch, length: number, run: Run) {
  let first: TopicSender | null = null;
  let count = 0;
  for (let index = 0; index < length; index++) {
    try {
      const message = messages[index];
      const sender = senderOf(message);
      const record = sender.read(message, index);
      first ??= sender;
      count++;
      if (sender !== first) run.topics ??= new Array(length).fill(first.topic);
      if (run.topics !== null) run.topics[index] = sender.topic;
      // A serializer may write the next message into the buffer to which this record refers.
      if (record.long !== null && sender.serializer.runsUserCode)
        bodyEncoder.moveOut(record, Buffer.allocUnsafe(record.bodyBytes));
    } catch (error) {
      run.refuse(index, scope.refuse(error));
    }
  }
  return { sender: first, count };
}

function admitAll(sender: TopicSender, first: PendingSend, count: number, run: Run): boolean | WaitingCall {
  const { session, scope } = sender;
  try {
    return session.admit(sender, first, count, run, null, null, WhenFull.wait);
  } catch (thrown) {
    // Even a transaction that ended during the call must not commit its first records alone.
    if (run.taken > 0) session.writer.markAbortOnly(scope.transaction);
    const error = scope.refuse(thrown, count - run.taken);
    for (let record = first, at = 0; at < count; at++, record = record.next as PendingSend)
      if (at >= run.taken) run.refuse(record.index, error);
    return false;
  }
}

/** `fates` is the field of the error that tells each record's fate. */
function errorOf(
  failures: RecordFailure[],
  count: number,
  fates: Pick<ProducerError, 'outcomes' | 'failures'>,
): ProducerError | null {
  if (failures.length === 0) return null;
  const first = failures[0].error;
  const isTotal = failures.length === count;
  const isUniform = isTotal && failures.every(({ error }) => error.code === first.code);
  const written = isTotal && failures.every(({ error }) => error.written === 'no') ? 'no' : 'maybe';
  const summary = isUniform
    ? { ...(first as Failure), message: first.message, written }
    : failure(
        'PARTIAL_FAILURE',
        `${failures.length} of ${count} records failed. See ${Object.keys(fates)} for each. The first: ${first.message}`,
        written,
      );
  return Object.assign(toError(summary as Failure, first.cause), fates);
}
