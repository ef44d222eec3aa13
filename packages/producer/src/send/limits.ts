import { getHeapStatistics } from 'node:v8';
import type { Settings } from '@millrace/contract';
import {
  blocksNeededBy,
  NO_TOPIC,
  NONE,
  Partitioning,
  type PendingRecord,
  type Writer,
} from '@millrace/shared-memory';
import type { GiveUp, Settle } from '../thread/deadline';
import type { Appender } from './appender';
import type { Tickets } from './tickets';
import { type TopicState, UNPARTITIONED } from './topic-state';

/** A send that waits takes about 1 KiB of heap, with its caller's promises, and the program needs the rest. */
const HEAP_BYTES_PER_PENDING_SEND = 4096;
/** This part of `maxPendingSends` is kept from any one topic, from missing topics and from stalled brokers. */
const RESERVED_FRACTION = 1 / 8;

/** Says whether a record could go ahead, without trying it. These are hints, and they take no lock. */
export class Limits {
  readonly maxPendingSends: number;
  /** Below this many tickets, every record may have one. */
  readonly crowdedFrom: number;
  hasSeveralTopics = false;
  readonly #ticketWaiters = new Set<() => unknown>();

  constructor(
    settings: Settings,
    private readonly writer: Writer,
    private readonly appender: Appender,
    private readonly tickets: Tickets,
  ) {
    this.maxPendingSends =
      settings.maxPendingSends ??
      Math.floor(getHeapStatistics().heap_size_limit / HEAP_BYTES_PER_PENDING_SEND);
    this.crowdedFrom = Math.ceil(this.maxPendingSends * (1 - RESERVED_FRACTION));
  }

  /** Whether one more promise or callback may await a record like this one. */
  allowsTicket(topic: TopicState, record: PendingRecord): boolean {
    return this.tickets.count < this.crowdedFrom || this.#mayUseReserve(topic, record);
  }

  /** The same for a record of a `sendBatch`. Such a call may go beyond the limit, but not with records that would stay. */
  allowsTicketInBatch(topic: TopicState, record: PendingRecord, recordsBefore: number): boolean {
    const reachesReserve = this.hasSeveralTopics && this.tickets.count + recordsBefore >= this.crowdedFrom;
    return this.allowsTicket(topic, record) && !(reachesReserve && this.#wouldStay(topic, record));
  }

  #mayUseReserve(topic: TopicState, record: PendingRecord): boolean {
    const left = this.maxPendingSends - this.tickets.count;
    if (left <= 0 || this.#wouldStay(topic, record)) return false;
    if (!this.hasSeveralTopics) return true;
    // Any number of new topics may yet turn out to be missing, so together they get half of the reserve.
    if (topic.deques.length === 0 && 2 * left <= this.maxPendingSends - this.crowdedFrom) return false;
    return topic.pendingSends * RESERVED_FRACTION < left;
  }

  /** Whether the record's topic is known to be missing, or its broker to be stalled. */
  #wouldStay(topic: TopicState, record: PendingRecord): boolean {
    if (topic.isStale) topic.sync();
    if (topic.deques.length > 0) return this.isStalled(topic, record);
    return topic.index !== NO_TOPIC && this.writer.isMissing(topic.stagingDeque);
  }

  /** Settles once `allowsTicket` holds. Returns a way to give up. */
  whenTicketIsAllowed(topic: TopicState, record: PendingRecord, settle: Settle<void>): GiveUp {
    const end: GiveUp = (error) => this.#ticketWaiters.delete(check) && settle(error);
    const check = (): unknown =>
      this.allowsTicket(topic, record) && this.#ticketWaiters.delete(check) && settle(null);
    this.#ticketWaiters.add(check);
    check();
    return end;
  }

  /** Call this after tickets have been settled. */
  wakeTicketWaiters(): void {
    if (this.tickets.count < this.maxPendingSends) for (const check of this.#ticketWaiters) check();
  }

  isHealthy(topic: TopicState, record: PendingRecord): boolean {
    return topic.deques.length > 0 && !this.isStalled(topic, record);
  }

  /** Whether the record's broker is slow, down or unknown. */
  isStalled(topic: TopicState, record: PendingRecord): boolean {
    const deque = topic.deques[this.#partitionOf(topic, record)] ?? NONE;
    return deque !== NONE && this.writer.isStalled(deque);
  }

  /** Whether the record would now have to wait, whatever the rest of the buffer holds. */
  mustWait(topic: TopicState, record: PendingRecord): boolean {
    if (topic.isStale) topic.sync();
    if (topic.index === NO_TOPIC) return true;
    const partition = this.#partitionOf(topic, record);
    if (topic.queues.has(UNPARTITIONED) || topic.queues.has(partition)) return true;
    if (record.partition === Partitioning.deferred) return true;
    return !this.writer.hasRoom(topic.deques[partition] ?? topic.stagingDeque, blocksNeededBy(record));
  }

  #partitionOf(topic: TopicState, record: PendingRecord): number {
    return topic.deques.length === 0 ? UNPARTITIONED : this.appender.partitionOf(topic, record);
  }
}
