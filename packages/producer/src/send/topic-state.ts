import { TopicView } from '@millrace/shared-memory';
import type { ProducerError } from '../types';
import type { WaitingRecords } from './waiting-records';
import type { Watches } from './watches';

/** The key of the queue for records that have no partition yet. All later records of the topic stay behind them. */
export const UNPARTITIONED = -1;
/** No record carries this in place of a transaction's number. */
export const ADMITS_NONE = -2;

/** All that one thread knows of one topic: its view of the metadata, and its own sends that wait. */
export class TopicState extends TopicView {
  /**
   * New records of this transaction need no check beyond the generation's. It is `ADMITS_NONE` while the
   * producer closes, while the metadata is unknown, and while sends wait.
   */
  admitted = ADMITS_NONE;
  /** The queues are keyed by partition, or by `UNPARTITIONED`. An empty one is removed. */
  readonly queues = new Map<number, WaitQueue>();
  /** How often the sender has answered this thread's request for fresh metadata. */
  refreshes = 0;
  /** What this thread's pending records to the topic count for against `maxPendingSends`. */
  pendingSends = 0;
  /** How many of this thread's records to the topic wait, or have left without their callers being told yet. */
  waitingSends = 0;
  /** The flushes of this topic that wait for those. It is made by the first. */
  watches: Watches | null = null;

  override sync(): void {
    // What was admitted under the old generation must not pass under the new one.
    this.admitted = ADMITS_NONE;
    super.sync();
  }
}

/** A call of which some records wait for room or metadata. */
export interface WaitingCall {
  readonly transaction: number;
  /** Its caller is blocked in `appendSync`. */
  readonly isBlocking: boolean;
  readonly serial: number;
  readonly sinceMs: number;
  /** Set if it only holds a place for `ready()`. It leaves, and calls this, when a record of its size could enter. */
  readonly onReady: ((error: ProducerError | null) => void) | null;
  readonly sends: WaitingSend[];
  /** How many of its records still wait, and why the first that failed did. */
  left: number;
  error: ProducerError | null;
}

/** Records of one call that wait, one behind another, in one queue. */
export interface WaitingSend {
  readonly call: WaitingCall;
  readonly topic: TopicState;
  readonly records: WaitingRecords;
  /** What it counts for against `maxWaitingBytes`, until its last record has left. */
  bytes: number;
  /** The topic's `refreshes` when the wait began. */
  readonly refreshesSeen: number;
  /** This is null once its last record has left. */
  queue: WaitQueue | null;
  previous: WaitingSend | null;
  next: WaitingSend | null;
}

/** One thread's waiting sends for one partition, oldest first. Any of them can leave at no cost. */
export class WaitQueue {
  head: WaitingSend | null = null;
  tail: WaitingSend | null = null;

  constructor(
    readonly topic: TopicState,
    readonly key: number,
  ) {}

  push(send: WaitingSend): void {
    send.queue = this;
    send.previous = this.tail;
    if (this.tail) this.tail.next = send;
    else this.head = send;
    this.tail = send;
  }

  remove(send: WaitingSend): void {
    const { previous, next } = send;
    if (previous) previous.next = next;
    else this.head = next;
    if (next) next.previous = previous;
    else this.tail = previous;
    send.queue = send.previous = send.next = null;
  }
}
