import { type Failure, failure, refusal, toError } from '@millrace/contract';
import { BLOCK_BYTES, bodyEncoder, MAX_RUN, RecordSize } from '@millrace/shared-memory';
import { show } from '../options/rules';
import type { GiveUp, Settle } from '../thread/deadline';
import { Told } from '../thread/handlings';
import type { Session } from '../thread/session';
import type { Deadline, Delivery, ProducerError } from '../types';
import { tooManyPending, tooManyWaiting } from './failures';
import { type AnyMessage, invalid, reasonOf } from './fields';
import type { OutcomeList } from './listeners';
import { type PendingSend, pending } from './pending';
import type { Scope } from './scope';
import type { TopicSender } from './topic-sender';
import type { WaitingSend } from './topic-state';
import { waitingBytesOf } from './waiting-sends';

/** A call counts on this much of the free buffer: other threads use it too, and no broker may have all of it. */
const BUFFER_FRACTION = 1 / 2;

type SenderOf = (message: AnyMessage) => TopicSender;

/** The good records of a call, each with its topic's sender and its place in the call. */
interface ReadRecords {
  records: PendingSend[];
  senders: TopicSender[];
  indexes: number[];
  waitingBytes: number;
}

export function sendBatch(
  scope: Scope,
  messages: readonly AnyMessage[],
  senderOf: SenderOf,
  deadline: Deadline | undefined,
): Promise<Delivery[]> {
  if (!Array.isArray(messages)) {
    return Promise.reject(
      scope.refuse(invalid(`sendBatch takes an array of records, but got ${show(messages)}.`)),
    );
  }
  return scope.sendWithin(deadline, messages.length, (settle) =>
    new BatchCall(scope, messages.length, settle).start(messages, senderOf),
  );
}

/** One `sendBatch`. It is admitted or refused whole, so it reads all its records first. Then each has its own outcome. */
class BatchCall implements OutcomeList {
  readonly #session: Session;
  readonly #outcomes: (Delivery | ProducerError)[];
  readonly #errors: ProducerError[] = [];
  readonly #waiting: WaitingSend[] = [];
  #left: number;

  constructor(
    private readonly scope: Scope,
    count: number,
    private readonly settle: Settle<Delivery[]>,
  ) {
    this.#session = scope.session;
    this.#outcomes = new Array(count);
    this.#left = count;
  }

  start(messages: readonly AnyMessage[], senderOf: SenderOf): GiveUp {
    const { writer } = this.#session;
    // While this counts as a waiting send, a commit on another thread cannot take only a part of the call.
    // A call that comes after the commit will be refused, and must not make the commit fail.
    const guards = writer.takesRecords(this.scope.transaction) ? 1 : 0;
    const below = pending.top;
    if (this.#left === 0) this.settle(null, []);
    this.#session.catchUp();
    this.#session.unreadOutcomes.beforeSend(true);
    writer.addWaitingSends(guards, true);
    try {
      const read = this.#read(messages, senderOf);
      const refused = read.records.length > 0 ? this.#whyRefused(read) : null;
      if (refused) for (const at of read.records.keys()) this.#refuse(read, at, refused);
      else this.#append(read);
    } finally {
      pending.top = below;
      writer.addWaitingSends(-guards, true);
    }
    pending.trim(this.#outcomes.length);
    return this.#giveUp;
  }

  #read(messages: readonly AnyMessage[], senderOf: SenderOf): ReadRecords {
    const read: ReadRecords = { records: [], senders: [], indexes: [], waitingBytes: 0 };
    for (let index = 0; index < this.#outcomes.length; index++) {
      const below = pending.top;
      const record = pending.push();
      let sender: TopicSender | undefined;
      try {
        const message = messages[index];
        sender = senderOf(message);
        sender.serializer.read(record, message);
      } catch (thrown) {
        const error = asRefusal(thrown);
        this.set(index, sender ? sender.refuse(record, error) : this.scope.refuse(error));
        pending.top = below;
        continue;
      }
      // A serializer may write the next message into the buffer to which this record refers.
      if (record.long !== null && sender.serializer.runsUserCode) {
        bodyEncoder.moveOut(record, Buffer.allocUnsafe(record.bodyBytes));
      }
      read.records.push(record);
      read.senders.push(sender);
      read.indexes.push(index);
      read.waitingBytes += waitingBytesOf(record);
    }
    return read;
  }

  /** Returns the error that refuses the whole call, or null. It must come first, since no record can be taken back out. */
  #whyRefused(read: ReadRecords): ProducerError | null {
    const { arena, writer, appender, waiting, limits, settings } = this.#session;
    const { records, senders } = read;
    try {
      appender.checkOpen(senders[0].topic, this.scope.transaction, false);
      this.scope.checkOpen();
    } catch (error) {
      return error as ProducerError;
    }
    const denied = records.findIndex(
      (record, at) => !limits.allowsTicketInBatch(senders[at].topic, record, at),
    );
    if (denied >= 0) {
      waiting.requests.askForMetadata(senders[denied].topic);
      return toError(tooManyPending(limits.maxPendingSends));
    }
    if (read.waitingBytes <= waiting.bytesLeft) return null;
    const bytes = bytesThatWait(records, writer.freeBlocks, (at) =>
      limits.mustWait(senders[at].topic, records[at]),
    );
    const isHealthy = records.every((record, at) => limits.isHealthy(senders[at].topic, record));
    if (bytes === 0 || (isHealthy ? waiting.makeRoom(bytes) : bytes <= waiting.bytesLeft)) return null;
    const leastBytes = bytesThatWait(records, arena.blockCount, () => false);
    if (leastBytes <= waiting.maxBytes) return toError(tooManyWaiting(settings));
    return refusal(
      'BATCH_TOO_LARGE',
      `Even with the buffer empty, ${leastBytes} bytes of this call would have to wait, and only ${waiting.maxBytes} may. Nothing of it was queued. Split it, or raise maxWaitingBytes.`,
    );
  }

  #append(read: ReadRecords): void {
    const { appender, tickets, waiting, writer } = this.#session;
    const { transaction } = this.scope;
    const { records, senders, indexes } = read;
    let sameTopicEnd = 0;
    for (let at = 0; at < records.length; at++)
      tickets.issue(records[at], senders[at].topic, this, indexes[at]);
    for (let at = 0; at < records.length; ) {
      const { topic } = senders[at];
      if (sameTopicEnd <= at) sameTopicEnd = at + 1;
      while (sameTopicEnd < records.length && senders[sameTopicEnd] === senders[at]) sameTopicEnd++;
      let taken = 0;
      try {
        taken = appender.append(topic, transaction, records[at], Math.min(MAX_RUN, sameTopicEnd - at), null);
        if (taken === 0) this.#waiting.push(waiting.add(topic, transaction, records[at]));
      } catch (error) {
        // Even a transaction that ended during the call must not commit its first records alone.
        if (at > 0) writer.markAbortOnly(transaction);
        this.#refuse(read, at, error as ProducerError);
      }
      for (const end = at + (taken || 1); at < end; at++) {
        records[at].long = records[at].interception = records[at].choosePartition = null;
      }
    }
  }

  #refuse({ records, senders, indexes }: ReadRecords, at: number, error: ProducerError): void {
    this.set(indexes[at], senders[at].refuse(records[at], error));
  }

  readonly #giveUp: GiveUp = (error) => this.#session.waiting.withdraw(this.#waiting, error);

  set(index: number, error: ProducerError | null, delivery?: Delivery): unknown {
    if (error) this.#errors.push(error);
    this.#outcomes[index] = error ?? (delivery as Delivery);
    return --this.#left === 0 ? this.settle(this.#error(), this.#outcomes as Delivery[]) : Told.nobody;
  }

  #error(): ProducerError | null {
    const errors = this.#errors;
    const outcomes = this.#outcomes;
    if (errors.length === 0) return null;
    const [first] = errors;
    const isUniform = errors.length === outcomes.length && errors.every(({ code }) => code === first.code);
    const isUnwritten = errors.length === outcomes.length && errors.every(({ written }) => written === 'no');
    const written = isUnwritten ? 'no' : 'maybe';
    const summary = isUniform
      ? { ...(first as Failure), message: first.message, written }
      : failure(
          'PARTIAL_FAILURE',
          `${errors.length} of ${outcomes.length} records failed. See outcomes for each. The first: ${first.message}`,
          written,
        );
    return Object.assign(toError(summary as Failure, first.cause), { outcomes });
  }
}

/** A message's getter may throw anything, but each outcome needs a code, and must say that nothing was written. */
function asRefusal(thrown: unknown): unknown {
  if ((thrown as Error | null)?.name === 'ProducerError') return thrown;
  return invalid(`A record could not be read: ${reasonOf(thrown)}`, thrown);
}

/** Returns how many bytes of a call would have to wait, once its first records have taken their part of the buffer. */
function bytesThatWait(
  records: PendingSend[],
  freeBlocks: number,
  mustWait: (at: number) => boolean,
): number {
  let roomBytes = freeBlocks * BLOCK_BYTES * BUFFER_FRACTION;
  let bytes = 0;
  for (const [at, record] of records.entries()) {
    const isHeld = mustWait(at);
    if (!isHeld) roomBytes -= record.bodyBytes + RecordSize.maxOverheadBytes;
    if (isHeld || roomBytes < 0) bytes += waitingBytesOf(record);
  }
  return bytes;
}
