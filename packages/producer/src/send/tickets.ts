import { FailedRun, Receipt } from '@millrace/contract';
import { numberOfTicket, TicketKind, ticketOf } from '@millrace/shared-memory';
import { HandlerResult } from '../thread/refusal-handlers';
import type { SenderLink } from '../thread/sender-link';
import type { Delivery, FailedRecord, ProducerError } from '../types';
import { type Listener, type OnReject, tell } from './listeners';
import type { PendingSend } from './pending';
import { inOrderOfIssue } from './receipt-order';
import { Run } from './run';
import type { TopicState } from './topic-state';

const FIRST_CAPACITY = 256;
/** Larger tables are dropped when no ticket is left. */
const KEPT_CAPACITY = 131_072;

/** Fewer callers than this are still in the cache, so sorting their receipts would gain nothing. */
const SORTED_FROM_RECEIPTS = 256;

/** A send whose caller has given up holds none of that caller's memory, so it counts as this fraction of one. */
const UNAWAITED_WEIGHT = 1 / 8;

/** What the table holds for each ticket. They lie side by side, so that a ticket costs one cache miss. */
enum Entry {
  /** A `Listener`, or a `Run`. */
  listener,
  onReject,
  topic,
  /** A single record's timestamp, less `#epochMs`. V8 stores so small an integer without a box. */
  sinceEpochMs,
  size,
}

const emptyTable = (capacity: number): unknown[] => new Array(capacity * Entry.size).fill(null);

/** A detailed run counts for its records alone. */
const ownWeightOf = (run: Run): number => (run.isDetailed ? 0 : 1);

/**
 * The promises and callbacks that await this thread's records. A record carries its call's ticket. Tickets
 * are issued in turn round a table that is at most half full, so a search for a free one is short.
 */
export class Tickets {
  /** What the pending records count for against `maxPendingSends`. */
  count = 0;
  /** This counts modulo 2^32, as the sender's count of posted outcomes does. */
  outcomesRead = 0;
  /** The latest error that the sender gave to a ticket. */
  lastError: ProducerError | null = null;
  #table = emptyTable(FIRST_CAPACITY);
  #capacity = FIRST_CAPACITY;
  #epochMs = Date.now();
  #issued = 0;
  #lastNumber = 0;
  #isHolding = false;

  constructor(private readonly link: SenderLink) {}

  /** Call this before the append: after it, a stack overflow would leave a record that nobody awaits. */
  issue(record: PendingSend, topic: TopicState, listener: Listener, onReject: OnReject): void {
    const number = this.#add(topic, listener, onReject, 1);
    this.#table[number * Entry.size + Entry.sinceEpochMs] = record.timestamp - this.#epochMs;
    record.ticket = ticketOf(number, TicketKind.awaited);
  }

  /** Gives `count` more records the run's ticket. They count once the caller has added them to `run.left`. */
  issueForRun(run: Run, topic: TopicState, first: PendingSend, count: number): void {
    if (run.ticket === 0) run.ticket = ticketOf(this.#add(topic, run, null, ownWeightOf(run)), run.kind);
    for (let record = first, left = count; left > 0; left--, record = record.next as PendingSend) {
      record.ticket = run.ticket;
      if (run.isDetailed) run.describe(record);
    }
  }

  /** Takes back the ticket of a record that was not accepted, unless others have it too. Nobody is told. */
  cancel({ ticket }: PendingSend, run: Run | null): void {
    if (run === null && ticket !== 0) this.#remove(numberOfTicket(ticket), 1);
    else if (run?.left === 0 && run.ticket !== 0) this.#removeRun(run);
  }

  /** Call this when a deadline has ended the wait. With a spool, the records may be pending for hours yet. */
  lighten(run: Run): void {
    if (run.ticket === 0 || !run.canBeLightened) return;
    const topic = this.#table[numberOfTicket(run.ticket) * Entry.size + Entry.topic] as TopicState;
    const saved = run.recordWeight - UNAWAITED_WEIGHT;
    for (const index of run.pendingIndexes()) run.topicAt(index, topic).pendingSends -= saved;
    this.count -= run.left * saved;
    run.recordWeight = UNAWAITED_WEIGHT;
  }

  deliver(receipts: ArrayLike<number>): void {
    const count = receipts.length / Receipt.size;
    const order =
      count < SORTED_FROM_RECEIPTS ? null : inOrderOfIssue(receipts, this.#lastNumber + 1, this.#capacity);
    this.outcomesRead = (this.outcomesRead + count) | 0;
    for (let index = 0; index < count; index++) {
      const at = order === null ? index * Receipt.size : order[index];
      const number = numberOfTicket(receipts[at + Receipt.ticket]);
      const listener = this.#table[number * Entry.size + Entry.listener];
      const topic = this.#table[number * Entry.size + Entry.topic] as TopicState;
      if (typeof listener === 'function') {
        const timestamp = this.#epochMs + (this.#table[number * Entry.size + Entry.sinceEpochMs] as number);
        this.#settleOne(number, null, deliveryOf(receipts, at, 0, topic, timestamp));
      } else if (listener) this.#deliverRun(listener as Run, topic, receipts, at);
    }
  }

  /** Takes the sender's `FailedRun` structs, and their records if it gave them. Returns each handler's result. */
  onFailed(runs: number[], error: ProducerError, records: FailedRecord[]): unknown[] {
    const results: unknown[] = [];
    this.outcomesRead = (this.outcomesRead + runs.length / FailedRun.size) | 0;
    this.lastError = error;
    for (let at = 0, recordsEnd = 0; at < runs.length; at += FailedRun.size) {
      const count = runs[at + FailedRun.count];
      recordsEnd += count;
      const own = records.slice(recordsEnd - count, recordsEnd);
      this.fail(runs[at + FailedRun.ticket], runs[at + FailedRun.index], count, error, own, results);
    }
    // A run with `onEnd` has handed these records to the program only if this message held its last ones.
    return results.map((result) => (result instanceof Run ? result.endResult : result));
  }

  /** Fails `count` records of a ticket, from `index` on. */
  fail(
    ticket: number,
    index: number,
    count: number,
    error: ProducerError,
    records?: FailedRecord[],
    results?: unknown[],
  ): void {
    const number = numberOfTicket(ticket);
    const listener = this.#table[number * Entry.size + Entry.listener];
    if (!(listener instanceof Run)) {
      const result = listener ? this.#settleOne(number, error, undefined) : HandlerResult.nobody;
      results?.push(result);
      return;
    }
    const topic = this.#table[number * Entry.size + Entry.topic] as TopicState;
    let isLast = false;
    listener.noteFailed(index, count, error, records);
    for (let each = index; each < index + count; each++) {
      isLast = this.#countOff(listener, listener.topicAt(each, topic), 1);
      const result = listener.tellRecord(each, error);
      results?.push(listener.tellsAtEnd ? listener : result);
    }
    if (isLast) listener.endIfSettled();
  }

  failAll(error: ProducerError): void {
    for (let number = 1; number < this.#capacity; number++) {
      const listener = this.#table[number * Entry.size + Entry.listener];
      if (listener instanceof Run)
        for (const index of listener.pendingIndexes()) this.fail(listener.ticket, index, 1, error);
      else if (listener) this.#settleOne(number, error, undefined);
    }
  }

  /** How many records have a ticket. This visits the whole table. */
  countRecords(): number {
    let records = 0;
    for (let at = Entry.listener; at < this.#table.length; at += Entry.size) {
      const listener = this.#table[at];
      if (listener) records += listener instanceof Run ? listener.left : 1;
    }
    return records;
  }

  #settleOne(number: number, error: ProducerError | null, delivery: Delivery | undefined): unknown {
    const listener = this.#table[number * Entry.size + Entry.listener] as Listener;
    const onReject = this.#table[number * Entry.size + Entry.onReject] as OnReject;
    this.#remove(number, 1);
    return tell(listener, onReject, error, delivery);
  }

  #deliverRun(run: Run, usualTopic: TopicState, receipts: ArrayLike<number>, at: number): void {
    const index = receipts[at + Receipt.index] | 0;
    const count = receipts[at + Receipt.count] | 0;
    const topic = run.topicAt(index, usualTopic);
    let isLast = false;
    run.noteSettled(index, count);
    if (!run.isDetailed) isLast = this.#countOff(run, topic, count);
    else {
      const isAcknowledged = run.kind !== TicketKind.persisted;
      for (let step = 0; step < count; step++) {
        const timestamp = run.timestampAt(index + step);
        isLast = this.#countOff(run, topic, 1);
        run.tellRecord(
          index + step,
          null,
          isAcknowledged ? deliveryOf(receipts, at, step, topic, timestamp) : undefined,
        );
      }
    }
    if (isLast) run.endIfSettled();
  }

  /** Returns whether these were the run's last pending records. */
  #countOff(run: Run, topic: TopicState, records: number): boolean {
    this.count -= records * run.recordWeight;
    topic.pendingSends -= records * run.recordWeight;
    run.left -= records;
    if (run.left > 0) return false;
    this.#removeRun(run);
    return true;
  }

  #add(topic: TopicState, listener: Listener | Run, onReject: OnReject, weight: number): number {
    if (!this.#isHolding) this.#hold();
    if (2 * this.#issued >= this.#capacity) this.#grow();
    const table = this.#table;
    let number = this.#lastNumber;
    do number = number + 1 < this.#capacity ? number + 1 : 1;
    while (table[number * Entry.size + Entry.topic] !== null);
    table[number * Entry.size + Entry.listener] = listener;
    table[number * Entry.size + Entry.onReject] = onReject;
    table[number * Entry.size + Entry.topic] = topic;
    this.#lastNumber = number;
    this.#issued++;
    this.count += weight;
    topic.pendingSends += weight;
    return number;
  }

  #removeRun(run: Run): void {
    this.#remove(numberOfTicket(run.ticket), ownWeightOf(run));
    run.ticket = 0;
  }

  #remove(number: number, weight: number): void {
    const table = this.#table;
    const at = number * Entry.size;
    (table[at + Entry.topic] as TopicState).pendingSends -= weight;
    this.count -= weight;
    table[at + Entry.listener] = table[at + Entry.onReject] = table[at + Entry.topic] = null;
    if (--this.#issued === 0) this.#release();
  }

  #hold(): void {
    this.link.hold();
    this.#isHolding = true;
    this.#epochMs = Date.now();
  }

  #release(): void {
    this.link.release();
    this.#isHolding = false;
    if (this.#capacity <= KEPT_CAPACITY) return;
    this.#capacity = FIRST_CAPACITY;
    this.#table.length = FIRST_CAPACITY * Entry.size;
  }

  #grow(): void {
    this.#table = this.#table.concat(emptyTable(this.#capacity));
    this.#lastNumber = this.#capacity - 1;
    this.#capacity *= 2;
  }
}

/** The delivery of the record that is `step` places after the first of the receipt at `at`. */
function deliveryOf(
  receipts: ArrayLike<number>,
  at: number,
  step: number,
  topic: TopicState,
  timestamp: number,
): Delivery {
  const offset = receipts[at + Receipt.offset];
  const appendTimeMs = receipts[at + Receipt.appendTimeMs];
  // With a literal, V8 would see a burst of these survive, and from then on make them all in the old heap.
  const delivery = {} as Delivery;
  delivery.topic = topic.name;
  delivery.partition = receipts[at + Receipt.partition] | 0;
  delivery.offset = offset < 0 ? null : offset + step;
  delivery.timestamp = appendTimeMs < 0 ? timestamp : appendTimeMs;
  return delivery;
}
