import { Deque, type Pool } from '@millrace/shared-memory';
import type { Route } from './route';

/** A trickle moves on after this much, as Java's does, although it fills no batch. */
const MIN_STAY_BYTES = 16 * 1024;
/** A partition is passed over if a random other one has this many fewer batches unsettled. */
const BACKLOG_MARGIN = 2;
/** A thread passes over at most this many partitions because others are writing there. */
const MAX_DODGES = 16;

/** Reasons to avoid a partition, least first. They add up. */
enum Penalty {
  none,
  noRoom = 1,
  hasLane = 2,
  stalled = 4,
}

/** Keeps a thread's keyless records on one partition for a batch, and steers them round slow brokers. */
export class Sticky {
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

  partitionOf(route: Route): number {
    const partition = route.stickyPartition;
    const mayStay =
      partition >= 0 &&
      route.stickyBytes < this.#maxStayBytes &&
      this.words[route.deques[partition] + Deque.stalled] <= route.stickyWasStalled;
    return mayStay ? partition : this.#stick(route, this.#next(route, 1));
  }

  /** For when the partition needs a new batch. Returns whether the thread has moved. */
  moveOn(route: Route): boolean {
    if (route.stickyBytes <= this.#minStayBytes) return false;
    this.#stick(route, this.#next(route, 1));
    return true;
  }

  /** For when the partition refuses a record. Returns whether the thread has moved to a better one. */
  escape(route: Route, blocks: number): boolean {
    const best = this.#next(route, blocks);
    const isBetter = this.#penalty(route, best, blocks) < this.#penalty(route, route.stickyPartition, blocks);
    if (isBetter) this.#stick(route, best);
    return isBetter;
  }

  #stick(route: Route, partition: number): number {
    route.stickyPartition = partition;
    route.stickyBytes = 0;
    route.stickyWasStalled = this.words[route.deques[partition] + Deque.stalled];
    return partition;
  }

  /**
   * The next in turn among the best. Threads that fill one batch leave it together, and would go on
   * together. So a thread starts at random, and does again if its partition's last record was another's.
   */
  #next(route: Route, blocks: number): number {
    const count = route.deques.length;
    const rival = Math.floor(Math.random() * count);
    const { stickyPartition: last } = route;
    const first = last < 0 || this.#isAnothers(route.deques[last]) ? rival : last + 1;
    const backlogOf = (partition: number): number => this.words[route.deques[partition] + Deque.backlog];
    const fairBacklog = backlogOf(rival) + BACKLOG_MARGIN;
    let best = 0;
    let bestScore = Infinity;
    for (let step = 0; step < count && bestScore > 0; step++) {
      const partition = (first + step) % count;
      const deque = route.deques[partition];
      const isOccupied =
        step < MAX_DODGES && this.words[deque + Deque.openTag] !== 0 && this.#isAnothers(deque);
      const isBehind = backlogOf(partition) > fairBacklog;
      const score = 4 * this.#penalty(route, partition, blocks) + (isBehind ? 2 : 0) + (isOccupied ? 1 : 0);
      if (score >= bestScore) continue;
      best = partition;
      bestScore = score;
    }
    return best;
  }

  /** Reads without the lock: it is only a hint. */
  #isAnothers(deque: number): boolean {
    const lastWriter = this.words[deque + Deque.lastWriter];
    return lastWriter !== 0 && lastWriter !== this.writer;
  }

  #penalty(route: Route, partition: number, blocks: number): number {
    const deque = route.deques[partition];
    return (
      (this.words[deque + Deque.stalled] === 0 ? Penalty.none : Penalty.stalled) +
      (route.lanes.has(partition) ? Penalty.hasLane : Penalty.none) +
      (this.pool.admits(this.words[deque + Deque.share], blocks) ? Penalty.none : Penalty.noRoom)
    );
  }
}
