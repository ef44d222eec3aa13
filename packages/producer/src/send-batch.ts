import { type Failure, failure, refusal, toError } from '@millrace/contract';
import { BLOCK_BYTES, Control, RecordSize, State } from '@millrace/shared-memory';
import { type GiveUp, type Settle, within } from './deadline';
import { show } from './options/rules';
import type { AnyMessage } from './records/composer';
import { copyOf } from './records/fields';
import { Outgoing } from './records/outgoing';
import { survey } from './records/survey';
import type { Scope } from './scope';
import { WAITING_OVERHEAD_BYTES } from './session/backlog';
import { Obstacle } from './session/placer';
import { tooManyWaiting, whyStopped } from './session/refusals';
import type { Session } from './session/session';
import { NAMED_LATER, type OutcomeList } from './session/tickets';
import { TAKEN, type TopicWriter } from './topic-writer';
import type { Deadline, Delivery, OnOutcome, ProducerError } from './types';

/** A call counts on this much of the free buffer: other threads use it too, and no broker may have all of it. */
const BUFFER_FRACTION = 1 / 2;
const MAX_SPARE_RECORDS = 4096;

type WriterOf = (message: AnyMessage) => TopicWriter;

/** What a call would add to the backlog, once its first records have taken their part of the buffer. */
function bytesThatWait(count: number, bodyBytes: number, freeBytes: number): number {
  if (count === 0) return 0;
  const fitting = (freeBytes * BUFFER_FRACTION) / (bodyBytes + count * RecordSize.maxOverheadBytes);
  return Math.ceil(Math.max(0, 1 - fitting) * (bodyBytes + count * WAITING_OVERHEAD_BYTES));
}

export function sendAll(
  scope: Scope,
  messages: readonly AnyMessage[],
  destination: TopicWriter | WriterOf,
  deadline: Deadline | undefined,
): Promise<Delivery[]> {
  return within(scope.session.arena, deadline, (settle) => {
    if (!Array.isArray(messages)) {
      throw scope.refuse(
        refusal('INVALID_RECORD', `sendBatch takes an array of records, but got ${show(messages)}.`),
      );
    }
    const call = new BatchCall(scope, messages.length, settle);
    return typeof destination === 'function'
      ? call.start(messages, destination)
      : call.startOn(destination, messages);
  });
}

/** One `sendBatch`. It is admitted or refused whole; after that each record has its own outcome. */
class BatchCall implements OutcomeList {
  readonly #session: Session;
  readonly #outcomes: (Delivery | ProducerError)[];
  readonly #errors: ProducerError[] = [];
  readonly #waiting: Outgoing[] = [];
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

  /** Most calls surely fit. Their records need not be prepared ahead, and can go the express way. */
  startOn(writer: TopicWriter, messages: readonly AnyMessage[]): GiveUp {
    const writerOf = (): TopicWriter => writer;
    if (!writer.isPlain || messages.length === 0) return this.start(messages, writerOf);
    const { copies, guessedBytes } = survey(messages, writer.composer.headerMemo);
    const session = this.#session;
    if (session.arena.state !== State.running || !this.#surelyFits(copies.length, guessedBytes))
      return this.start(copies, writerOf);
    const records: Outgoing[] = [];
    for (let index = 0; index < copies.length; index++) {
      if (this.#tryExpress(writer, copies[index], index)) continue;
      if (this.#prepare(records, 0, copies[index], writerOf, index) && !this.#place(records[0]))
        records.pop();
    }
    return this.#giveUp;
  }

  /** False if the record must go the long way. */
  #tryExpress(writer: TopicWriter, message: AnyMessage, index: number): boolean {
    try {
      if (writer.tryExpress(message, NAMED_LATER) !== TAKEN) return false;
      this.#session.tickets.nameLast(this, index);
    } catch (error) {
      this.set(index, error as ProducerError);
    }
    return true;
  }

  start(messages: readonly AnyMessage[], writerOf: WriterOf): GiveUp {
    const session = this.#session;
    const records = session.spareBatch ?? [];
    session.spareBatch = null;
    if (this.#left === 0) this.settle(null, []);
    let count = 0;
    let bytes = 0;
    for (let index = 0; index < this.#outcomes.length; index++) {
      if (!this.#prepare(records, count, messages[index], writerOf, index)) continue;
      bytes += records[count++].bodyBytes;
    }
    const refused = this.#admit(records, count, bytes);
    for (let index = 0; index < count; index++) {
      if (refused) this.#fail(records[index], refused);
      else if (!this.#place(records[index])) records[index] = new Outgoing(records[index].route);
      records[index].forget();
    }
    records.length = Math.min(records.length, MAX_SPARE_RECORDS);
    session.spareBatch = records;
    return this.#giveUp;
  }

  #prepare(records: Outgoing[], at: number, message: AnyMessage, writerOf: WriterOf, index: number): boolean {
    let record: Outgoing | undefined;
    try {
      const writer = writerOf(message);
      records[at] ??= new Outgoing(writer.route);
      record = records[at];
      record.index = index;
      writer.prepare(record, message, writer.isIntercepted ? this.#callbackFor(index) : NAMED_LATER);
      if (writer.composer.hasSerializer) {
        record.key = copyOf(record.key);
        record.value = copyOf(record.value);
      }
      if (record.bodyBytes > this.#session.settings.batchBytes) this.#session.placer.checkSize(record);
      return true;
    } catch (error) {
      if (record) this.#fail(record, this.scope.refuse(error));
      else this.set(index, this.scope.refuse(error));
      return false;
    }
  }

  get #freeBytes(): number {
    const { arena, backlog } = this.#session;
    return backlog.sends > 0 ? 0 : Atomics.load(arena.words, Control.freeBlocks) * BLOCK_BYTES;
  }

  /** A character takes three bytes at most, so most calls need no exact measure. */
  #surelyFits(count: number, guessedBytes: number): boolean {
    const { backlog } = this.#session;
    backlog.pumpIfMemoryMoved();
    return bytesThatWait(count, 3 * guessedBytes, this.#freeBytes) <= backlog.bytesLeft;
  }

  /** Decides before any record enters, since none can be taken back out. */
  #admit(records: Outgoing[], count: number, guessedBytes: number): ProducerError | null {
    const { arena, backlog, settings } = this.#session;
    if (arena.state !== State.running) return toError(whyStopped(arena));
    if (this.#surelyFits(count, guessedBytes)) return null;
    let bytes = 0;
    for (const record of records.slice(0, count)) {
      record.measure(true);
      bytes += record.bodyBytes;
    }
    if (bytesThatWait(count, bytes, this.#freeBytes) <= backlog.bytesLeft) return null;
    const leastWaiting = bytesThatWait(count, bytes, arena.blockCount * BLOCK_BYTES);
    if (leastWaiting <= backlog.maxBytes) return this.scope.refuse(toError(tooManyWaiting(settings)));
    return this.scope.refuse(
      refusal(
        'BATCH_TOO_LARGE',
        `Even with the buffer empty, ${leastWaiting} bytes of this call would have to wait, and only ${backlog.maxBytes} may. Nothing of it was queued. Split it, or raise maxWaitingBytes.`,
      ),
    );
  }

  /** False if the backlog has taken the record over. */
  #place(record: Outgoing): boolean {
    const { placer, backlog, tickets } = this.#session;
    const isListed = record.onOutcome === NAMED_LATER;
    try {
      const obstacle = placer.placeQuickly(record) ? Obstacle.none : placer.place(record);
      if (obstacle === Obstacle.none) {
        if (isListed) tickets.nameLast(this, record.index);
        return true;
      }
      if (isListed) record.onOutcome = this.#callbackFor(record.index);
      backlog.add(record, obstacle, null);
      this.#waiting.push(record);
      return false;
    } catch (error) {
      this.#fail(record, this.scope.refuse(error));
      return true;
    }
  }

  /** From the back, so that withdrawing one record never lets the next one in. */
  readonly #giveUp: GiveUp = (error) => {
    for (const record of this.#waiting.reverse()) this.#session.backlog.withdraw(record, error);
  };

  set(index: number, error: ProducerError | null, delivery?: Delivery): void {
    if (error) this.#errors.push(error);
    this.#outcomes[index] = error ?? (delivery as Delivery);
    if (--this.#left === 0) this.settle(this.#error(), this.#outcomes as Delivery[]);
  }

  #fail(record: Outgoing, error: ProducerError): void {
    if (record.onOutcome === NAMED_LATER) this.set(record.index, error);
    else record.onOutcome?.(error);
  }

  #callbackFor(index: number): OnOutcome {
    return (error, delivery) => this.set(index, error, delivery);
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
