import type { Failure } from '@millrace/contract';
import type { Crc32c } from '@millrace/protocol';
import {
  type BufferWaiters,
  type DetachedBatches,
  Gauge,
  kindOfTicket,
  type Marks,
  NO_TOPIC,
  NONE,
  type SenderArena,
  TicketKind,
} from '@millrace/shared-memory';
import type { IncompleteBatches, Lease } from './incomplete-batches';
import { type BatchPayload, copyGroups, type Destination, type PayloadServices } from './payload';
import type { Compressor, Surroundings } from './surroundings';
import type { ThreadLink } from './thread-link';
import type { Threads } from './threads';
import { TopicFailures } from './topic-failures';

interface Parts {
  arena: SenderArena;
  incomplete: IncompleteBatches;
  threads: Threads;
  waiters: BufferWaiters;
  surroundings: Surroundings;
  onFailure(topicIndex: number, failure: Failure): void;
}

/** A batch in the arena, or one from the spool. A spooled topic that no thread uses has no index and no deque. */
export type EndedBatch = Pick<
  BatchPayload,
  'destination' | 'recordCount' | 'byteLength' | 'createdAtMs' | 'baseTimestamp' | 'marks' | 'read'
>;

/** Those of a failed batch's records that one thread wrote, either with listeners or without. */
interface FailedGroup {
  writer: number;
  indexes: number[];
  /** The message that tells their promises and callbacks, if they have any. */
  rejection?: { author: ThreadLink; serial: number };
  /** The `FailedRun` structs of unhurried tickets, whose listeners get the records too. */
  runs?: number[];
}

function listOf(lists: Map<number, number[]>, writer: number): number[] {
  const list = lists.get(writer) ?? [];
  if (list.length === 0) lists.set(writer, list);
  return list;
}

/** Gives each record its one outcome: to the thread that awaits it, to `onError`, and to the counters. */
export class Outcomes implements PayloadServices<BatchPayload> {
  promiseFreeFailures = 0;
  lastPromiseFreeFailure: Failure | null = null;
  lastFailure: Failure | null = null;
  readonly topicFailures = new TopicFailures();
  /** The batches that failed in the arena, and so never reached a spool. */
  unspooledFailures = 0;
  lastUnspooledFailure: Failure | null = null;
  /** The time of the current step. */
  nowMs = 0;
  readonly batches: DetachedBatches;
  readonly crc: Crc32c;
  readonly compressor: Compressor;

  constructor(private readonly parts: Parts) {
    this.batches = parts.arena.batches;
    this.crc = parts.surroundings.crc;
    this.compressor = parts.surroundings.compressor;
  }

  onBegun(payload: BatchPayload): void {
    payload.lease.payloads++;
    this.#count(payload, 1);
  }

  onDivided(payload: BatchPayload): void {
    this.#count(payload, -1);
    this.parts.incomplete.settle(payload.lease, null);
  }

  onReturned(lease: Lease): void {
    this.parts.incomplete.release(lease);
  }

  onDelivered(
    payload: BatchPayload,
    baseOffset: number | null,
    appendTimeMs: number,
    logStartOffset: number,
  ): void {
    this.tellDelivered(payload, baseOffset, appendTimeMs, logStartOffset);
    this.onLeavingArena(payload);
    this.#count(payload, -1);
    this.parts.incomplete.settle(payload.lease, null);
  }

  /** The batch has been acknowledged or spooled, so the other blocks of its quota will probably follow. */
  onLeavingArena({ destination }: BatchPayload): void {
    const { arena, waiters } = this.parts;
    waiters.onAcknowledged(arena.deques.quota(destination.deque), this.nowMs);
  }

  onFailed(payload: BatchPayload, failure: Failure): void {
    this.unspooledFailures++;
    this.lastUnspooledFailure = failure;
    this.#count(payload, -1);
    this.tellFailed(payload, failure, () => this.parts.incomplete.settle(payload.lease, failure));
  }

  tellDelivered(
    payload: EndedBatch,
    baseOffset: number | null,
    appendTimeMs: number,
    logStartOffset: number,
  ): void {
    const { arena } = this.parts;
    const { destination } = payload;
    this.#addReceipts(payload, payload.marks(), null, baseOffset, appendTimeMs);
    arena.countDeliveredBatch(payload.recordCount, payload.byteLength, this.nowMs - payload.createdAtMs);
    if (destination.deque !== NONE) arena.deques.setLogStartOffset(destination.deque, logStartOffset);
    if (destination.topicIndex !== NO_TOPIC)
      arena.topics.counters.addDelivered(destination.topicIndex, payload.recordCount);
  }

  /** Answers the calls that await only the spool. Returns the batch's marks, in which their records have no ticket now. */
  tellPersisted(payload: EndedBatch): Marks {
    const marks = payload.marks();
    this.#addReceipts(payload, marks, TicketKind.persisted, null, -1);
    return marks;
  }

  /** With a `kind`, it answers only the tickets of that kind, and takes them off the marks. */
  #addReceipts(
    { destination, recordCount }: EndedBatch,
    marks: Marks,
    kind: TicketKind | null,
    baseOffset: number | null,
    appendTimeMs: number,
  ): void {
    const partition = destination.partition?.index ?? -1;
    let link: ThreadLink | undefined;
    for (let mark = 0, { length } = marks; mark < length; mark++) {
      const ticket = marks.ticket(mark);
      if (ticket === 0 || (kind !== null && kindOfTicket(ticket) !== kind)) continue;
      if (link?.writer !== marks.writer(mark)) link = this.parts.threads.of(marks.writer(mark));
      const first = marks.firstRecord(mark);
      const count = marks.endRecord(mark, recordCount) - first;
      const offset = baseOffset === null ? -1 : baseOffset + first;
      link?.addReceipt(ticket, marks.index(mark), count, partition, offset, appendTimeMs);
      if (kind !== null) marks.dropTicket(mark);
    }
  }

  /** Calls back once the reports have been posted or queued. */
  tellFailed(payload: EndedBatch, failure: Failure, onTold: () => void): void {
    const { threads } = this.parts;
    const marks = payload.marks();
    const tickets = new Map<number, number[]>();
    const promiseFree = new Map<number, number[]>();
    const awaited = new Map<number, number[]>();
    const unhurried = new Map<number, number[]>();
    const unhurriedRuns = new Map<number, number[]>();
    for (let mark = 0; mark < marks.length; mark++) {
      const ticket = marks.ticket(mark);
      const writer = marks.writer(mark);
      const author = threads.of(writer);
      // A promise that ends with its thread tells nobody, so its record is reported like one that had none.
      const canHear = author !== undefined && !author.isExiting;
      const isTaken = canHear && ticket !== 0 && kindOfTicket(ticket) !== TicketKind.observed;
      const first = marks.firstRecord(mark);
      const end = marks.endRecord(mark, payload.recordCount);
      const isUnhurried = isTaken && kindOfTicket(ticket) === TicketKind.unhurried;
      if (ticket !== 0 && canHear)
        listOf(isUnhurried ? unhurriedRuns : tickets, writer).push(ticket, marks.index(mark), end - first);
      if (isTaken && !isUnhurried && author === threads.reports.fallback) continue;
      const records = listOf(isUnhurried ? unhurried : isTaken ? awaited : promiseFree, writer);
      for (let record = first; record < end; record++) records.push(record);
    }
    this.#countFailed(payload.destination, payload.recordCount, failure);
    const groups: FailedGroup[] = [...promiseFree].map(([writer, indexes]) => ({ writer, indexes }));
    for (const [writer, indexes] of unhurried)
      groups.push({ writer, indexes, runs: unhurriedRuns.get(writer) });
    for (const [writer, owned] of tickets) {
      const author = threads.of(writer) as ThreadLink;
      const serial = author.postFailed(owned, failure);
      const indexes = awaited.get(writer);
      if (indexes) groups.push({ writer, indexes, rejection: { author, serial } });
    }
    if (groups.length === 0) onTold();
    else this.#report(payload, groups, failure, onTold);
  }

  /** For spooled records of which nothing is left but their number. */
  tellLost(destination: Destination, records: number, failure: Failure): void {
    this.#countFailed(destination, records, failure);
    this.#countPromiseFree(destination.topic.name, records, failure);
    this.parts.threads.reports.reportCount(records, failure);
  }

  #countPromiseFree(topic: string, records: number, failure: Failure): void {
    this.promiseFreeFailures += records;
    this.lastPromiseFreeFailure = failure;
    this.topicFailures.notePromiseFree(topic, this.promiseFreeFailures);
  }

  #countFailed({ topic, topicIndex }: Destination, records: number, failure: Failure): void {
    const { arena, onFailure } = this.parts;
    arena.addToGauge(failure.written === 'no' ? Gauge.failed : Gauge.unknown, records);
    if (topicIndex !== NO_TOPIC)
      arena.topics.counters.addFailed(topicIndex, records, failure.written !== 'no');
    this.lastFailure = failure;
    this.topicFailures.note(topic.name, failure, arena.gauge(Gauge.failed) + arena.gauge(Gauge.unknown));
    onFailure(topicIndex, failure);
  }

  #report(payload: EndedBatch, groups: FailedGroup[], failure: Failure, onTold: () => void): void {
    const { threads } = this.parts;
    const { topic, partition } = payload.destination;
    payload.read((plain) => {
      const { recordCount, baseTimestamp } = payload;
      const copies =
        groups[0].indexes.length === recordCount
          ? [{ bytes: plain, baseTimestamp, recordCount }]
          : copyGroups(
              plain,
              baseTimestamp,
              groups.map(({ indexes }) => indexes),
            );
      for (const [group, { writer, rejection, runs }] of groups.entries()) {
        const copy = copies[group];
        const author = threads.of(writer);
        const report = {
          failure,
          topic: topic.name,
          partition: partition?.index ?? null,
          // A message would carry all the memory behind a view, so the bytes get a buffer of their own.
          records: new Uint8Array(copy.bytes),
          baseTimestamp: copy.baseTimestamp,
          count: copy.recordCount,
          allowsDeadLetters: threads.reports.allowsDeadLetters,
        };
        if (runs && author && !author.isExiting) threads.reports.rejectWithContents(author, runs, report);
        else if (rejection && author) threads.reports.keepRejected(author, rejection.serial, report);
        // The thread may have died while its batch was being decompressed.
        else if (!rejection || rejection.serial > rejection.author.unreadRejections.read) {
          threads.reports.report(author, report);
          this.#countPromiseFree(topic.name, copy.recordCount, failure);
        }
      }
      onTold();
    });
  }

  #count({ destination, recordCount, plainBytes }: BatchPayload, sign: 1 | -1): void {
    const { arena } = this.parts;
    arena.deques.countIncompleteBatches(destination.deque, sign);
    arena.addToGauge(Gauge.heldRecords, sign * recordCount);
    arena.topics.counters.addHeld(destination.topicIndex, sign * recordCount, sign * plainBytes);
    if (sign < 0 && destination.partition)
      arena.deques.setOldest(destination.deque, destination.partition.oldestAtMs);
  }
}
