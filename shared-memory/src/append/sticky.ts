import { Deque } from '../layout';
import type { Pool } from '../memory/pool';
import type { TopicView } from '../metadata/topic-view';

/** A topic, with the partitions for which this thread has sends waiting. */
export type StickyTopic = TopicView & { readonly queues: { has(partition: number): boolean } };

/** A slow stream of records moves on after this many bytes, as in Java, although it fills no batch. */
const MIN_STAY_BYTES = 16 * 1024;
/** A partition is passed over if a random other one has this many fewer batches unsettled. */
const BACKLOG_MARGIN = 2;
/** A thread passes over at most this many partitions because others are writing there. */
const MAX_DODGES = 16;

/** Reasons to avoid a partition, least first. They add up. */
enum Penalty {
  none,
  noRoom = 1,
  hasWaitingSends = 2,
  stalled = 4,
}

/** Keeps a thread's keyless records on one partition for a batch, and steers them round slow brokers. */
export class StickyPartitioner {
  readonly #maxStayBytes: number;
  readonly #minStayBytes: number;

  constructor(
    private readonly words: Int32Array,
    private readonly pool: Pool,
    private readonly writer: number,
    batchBytes: number,
  ) {
    // Where threads share a partition, another may always be the one that finds the batch full.
    this.#maxStayBytes = 2 * batchBytes;
    this.#minStayBytes = Math.min(MIN_STAY_BYTES, batchBytes >> 1);
  }

  partitionOf(topic: StickyTopic): number {
    const partition = topic.stickyPartition;
    const mayStay =
      partition >= 0 &&
      topic.stickyBytes < this.#maxStayBytes &&
      this.words[topic.deques[partition] + Deque.stalled] <= topic.stickyWasStalled;
    return mayStay ? partition : this.#stick(topic, this.#next(topic, 1));
  }

  /** Call this when the partition needs a new batch. Returns whether the thread has moved. */
  moveOn(topic: StickyTopic): boolean {
    if (topic.stickyBytes <= this.#minStayBytes) return false;
    this.#stick(topic, this.#next(topic, 1));
    return true;
  }

  /** Call this when the partition has no room for a record. Returns whether the thread has moved to a better one. */
  escape(topic: StickyTopic, blocks: number): boolean {
    const best = this.#next(topic, blocks);
    const isBetter = this.#penalty(topic, best, blocks) < this.#penalty(topic, topic.stickyPartition, blocks);
    if (isBetter) this.#stick(topic, best);
    return isBetter;
  }

  #stick(topic: StickyTopic, partition: number): number {
    topic.stickyPartition = partition;
    topic.stickyBytes = 0;
    topic.stickyWasStalled = this.words[topic.deques[partition] + Deque.stalled];
    return partition;
  }

  /**
   * Returns the next partition in turn among the best. Threads that share a full batch would all move to the same
   * next partition, and contend there too. So a thread that shared its last partition picks the next at random.
   */
  #next(topic: StickyTopic, blocks: number): number {
    const count = topic.deques.length;
    const rival = Math.floor(Math.random() * count);
    const { stickyPartition: last } = topic;
    const first = last < 0 || this.#isAnothers(topic.deques[last]) ? rival : last + 1;
    const backlogOf = (partition: number): number => this.words[topic.deques[partition] + Deque.backlog];
    const fairBacklog = backlogOf(rival) + BACKLOG_MARGIN;
    let best = 0;
    let bestScore = Infinity;
    for (let step = 0; step < count && bestScore > 0; step++) {
      const partition = (first + step) % count;
      const deque = topic.deques[partition];
      const isOccupied =
        step < MAX_DODGES && this.words[deque + Deque.openTag] !== 0 && this.#isAnothers(deque);
      const isBehind = backlogOf(partition) > fairBacklog;
      // Each reason outweighs all those after it.
      const score =
        8 * this.#penalty(topic, partition, blocks) +
        4 * this.words[deque + Deque.inOtherRack] +
        (isBehind ? 2 : 0) +
        (isOccupied ? 1 : 0);
      if (score >= bestScore) continue;
      best = partition;
      bestScore = score;
    }
    return best;
  }

  /** This is only a hint, so it reads without the lock. */
  #isAnothers(deque: number): boolean {
    const lastWriter = this.words[deque + Deque.lastWriter];
    return lastWriter !== 0 && lastWriter !== this.writer;
  }

  #penalty(topic: StickyTopic, partition: number, blocks: number): number {
    const deque = topic.deques[partition];
    return (
      (this.words[deque + Deque.stalled] === 0 ? Penalty.none : Penalty.stalled) +
      (topic.queues.has(partition) ? Penalty.hasWaitingSends : Penalty.none) +
      (this.pool.admits(this.words[deque + Deque.quota], blocks) ? Penalty.none : Penalty.noRoom)
    );
  }
}
