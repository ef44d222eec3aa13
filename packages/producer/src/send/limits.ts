import type { Settings } from '@millrace/contract';
import { NO_TOPIC, NONE, type PendingRecord, type Writer } from '@millrace/shared-memory';
import type { GiveUp, Settle } from '../thread/deadline';
import type { Appender } from './appender';
import type { Run } from './run';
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
  /** The last call that went beyond the limit, and how much of it counts. */
  #overdrawn: { run: WeakRef<Run>; room: number } | null = null;
  readonly #ticketWaiters = new Set<() => unknown>();

  constructor(
    settings: Settings,
    private readonly writer: Writer,
    private readonly appender: Appender,
    private readonly tickets: Tickets,
  ) {
    // Loaded here, the module takes its time while the sender's thread is starting.
    const { getHeapStatistics } = process.getBuiltinModule('node:v8');
    this.maxPendingSends =
      settings.maxPendingSends ??
      Math.floor(getHeapStatistics().heap_size_limit / HEAP_BYTES_PER_PENDING_SEND);
    this.crowdedFrom = Math.ceil(this.maxPendingSends * (1 - RESERVED_FRACTION));
  }

  /** Whether this many more records may be awaited, whatever their topics. */
  hasRoomFor(records: number): boolean {
    return this.tickets.count + records <= this.crowdedFrom;
  }

  /** Whether a promise or a callback may await a record like this one, once `before` more count. */
  allowsTicket(topic: TopicState, record: PendingRecord, before = 0): boolean {
    const counted = this.tickets.count - this.#overdraft + before;
    if (counted < this.crowdedFrom) return true;
    const left = this.maxPendingSends - counted;
    if (left <= 0 || this.#wouldStay(topic, record)) return false;
    if (!this.hasSeveralTopics) return true;
    // Any number of new topics may yet turn out to be missing, so together they get half of the reserve.
    if (topic.deques.length === 0 && 2 * left <= this.maxPendingSends - this.crowdedFrom) return false;
    return (topic.pendingSends + before) * RESERVED_FRACTION < left;
  }

  /**
   * Returns the first of these records that may not be awaited, or null. With `mayOverdraw`, a call may exceed the
   * limit if no other call does, and none of its excess is for a missing topic or a stalled broker. The excess is
   * not counted, so the reserve stays free for other topics.
   */
  firstDenied(
    usualTopic: TopicState,
    first: PendingRecord,
    count: number,
    run: Run | null,
    mayOverdraw: boolean,
  ): PendingRecord | null {
    const overdraws = mayOverdraw && this.#overdraft === 0;
    const room = Math.max(0, this.crowdedFrom - this.tickets.count);
    for (let record = first, at = 0; at < count; at++, record = record.next as PendingRecord) {
      const topic = run?.topicAt(record.index, usualTopic) ?? usualTopic;
      const before = at * (run?.recordWeight ?? 1);
      if (!this.allowsTicket(topic, record, overdraws ? 0 : before)) return record;
      if (overdraws && before >= room && this.hasSeveralTopics && this.#wouldStay(topic, record))
        return record;
    }
    if (overdraws) this.#overdrawn = { run: new WeakRef(run as Run), room };
    return null;
  }

  get #overdraft(): number {
    const run = this.#overdrawn?.run.deref();
    return run ? Math.max(0, run.left * run.recordWeight - (this.#overdrawn?.room ?? 0)) : 0;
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
    if (this.#ticketWaiters.size === 0 || this.tickets.count - this.#overdraft >= this.maxPendingSends)
      return;
    for (const check of this.#ticketWaiters) check();
  }

  isHealthy(topic: TopicState, record: PendingRecord): boolean {
    return topic.deques.length > 0 && !this.isStalled(topic, record);
  }

  /** Whether the record's broker is slow, down or unknown. */
  isStalled(topic: TopicState, record: PendingRecord): boolean {
    const deque = topic.deques[this.#partitionOf(topic, record)] ?? NONE;
    return deque !== NONE && this.writer.isStalled(deque);
  }

  #partitionOf(topic: TopicState, record: PendingRecord): number {
    return topic.deques.length === 0 ? UNPARTITIONED : this.appender.partitionOf(topic, record);
  }
}
