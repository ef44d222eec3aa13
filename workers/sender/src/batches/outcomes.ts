import type { Failure } from '@millrace/contract';
import type { Crc32c } from '@millrace/protocol';
import {
  type BufferWaiters,
  type DetachedBatches,
  Gauge,
  NO_TOPIC,
  NONE,
  type SenderArena,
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
    const { arena, threads } = this.parts;
    const { destination } = payload;
    const marks = payload.marks();
    const partition = destination.partition?.index as number;
    let link: ThreadLink | undefined;
    for (let mark = 0, count = marks.length; mark < count; mark++) {
      const ticket = marks.ticket(mark);
      if (ticket === 0) continue;
      if (link?.writer !== marks.writer(mark)) link = threads.of(marks.writer(mark));
      const offset = baseOffset === null ? -1 : baseOffset + marks.firstRecord(mark);
      link?.addReceipt(Math.abs(ticket), partition, offset, appendTimeMs);
    }
    arena.countDeliveredBatch(payload.recordCount, payload.byteLength, this.nowMs - payload.createdAtMs);
    if (destination.deque !== NONE) arena.deques.setLogStartOffset(destination.deque, logStartOffset);
    if (destination.topicIndex !== NO_TOPIC)
      arena.topics.counters.addDelivered(destination.topicIndex, payload.recordCount);
  }

  /** Calls back once the reports have been posted or queued. */
  tellFailed(payload: EndedBatch, failure: Failure, onTold: () => void): void {
    const { threads } = this.parts;
    const marks = payload.marks();
    const tickets = new Map<number, number[]>();
    const promiseFree = new Map<number, number[]>();
    const awaited = new Map<number, number[]>();
    for (let mark = 0; mark < marks.length; mark++) {
      const ticket = marks.ticket(mark);
      const writer = marks.writer(mark);
      const author = threads.of(writer);
      // A promise that ends with its thread tells nobody, so its record is reported like one that had none.
      const canHear = author !== undefined && !author.isExiting;
      if (ticket !== 0 && canHear) listOf(tickets, writer).push(Math.abs(ticket));
      if (ticket > 0 && canHear && author === threads.reports.fallback) continue;
      const records = listOf(ticket > 0 && canHear ? awaited : promiseFree, writer);
      const end = marks.endRecord(mark, payload.recordCount);
      for (let record = marks.firstRecord(mark); record < end; record++) records.push(record);
    }
    this.#countFailed(payload.destination, payload.recordCount, failure);
    const groups: FailedGroup[] = [...promiseFree].map(([writer, indexes]) => ({ writer, indexes }));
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
      for (const [group, { writer, rejection }] of groups.entries()) {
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
        if (rejection && author) threads.reports.keepRejected(author, rejection.serial, report);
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
