import type { Arena } from '../arena';
import { Control, Deque, Gauge, NONE } from '../layout';
import { forEachDeque } from '../metadata/topic-table';
import { Detacher, isEmpty, type OnBatches } from './detach';
import { recoverFrom } from './recovery';
import { takeReadyDeques } from './wake-up';

/** The deques as the sender sees them, by address. No method waits for a lock. */
export class SenderDeques {
  /** Receives every batch that leaves a deque. */
  onBatches: OnBatches = () => {};
  readonly #words: Int32Array;
  readonly #detacher: Detacher;

  constructor(private readonly arena: Arena) {
    this.#words = arena.words;
    this.#detacher = new Detacher(arena.words, (deque, batches, emptied) =>
      this.onBatches(deque, batches, emptied),
    );
  }

  /**
   * The deques that hold a record whose append has returned. With `fence` it passes through each lock, and
   * also lists the deques that are locked, so later appends to all others see the current state and transaction.
   */
  occupied(fence: boolean): number[] {
    const words = this.#words;
    Atomics.add(words, Control.sweeps, 1);
    // A hand-over that ended before now says nothing of what was appended since.
    for (const deque of [...this.#detacher.awaited]) this.collectHandOver(deque);
    const occupied: number[] = [];
    forEachDeque(words, (deque) => {
      if (!(fence ? this.#detacher.fence(deque) : isEmpty(words, deque))) occupied.push(deque);
    });
    return occupied;
  }

  /** Visits each deque that a writer has announced since the last call. */
  takeReady(visit: (deque: number) => void): void {
    takeReadyDeques(this.#words, visit);
  }

  /** Whether a turn has ended, since the last call, in which a thread appended a record here that it awaits. */
  takeAwaited(deque: number): boolean {
    return Atomics.exchange(this.#words, deque + Deque.awaited, 0) !== 0;
  }

  /** True only if the deque holds no record whose append has returned. */
  isEmpty(deque: number): boolean {
    return !this.#detacher.isAwaited(deque) && isEmpty(this.#words, deque);
  }

  /** Only a hint, since it is read without the lock. A writer announces each batch that it seals. */
  hasSealedBatch(deque: number): boolean {
    const words = this.#words;
    const head = Atomics.load(words, deque + Deque.head);
    return head !== NONE && (head !== words[deque + Deque.tail] || words[deque + Deque.openTag] === 0);
  }

  /** Passes the sealed batches, or all, to `onBatches`: at once, or after the lock's owner has handed them over. */
  detach(deque: number, all: boolean): void {
    this.#markBusy();
    this.#detacher.detach(deque, all);
  }

  /** Passes on the batches of a hand-over that has ended, if there is one. */
  collectHandOver(deque: number): void {
    if (!this.#detacher.isAwaited(deque)) return;
    this.#markBusy();
    this.#detacher.collect(deque);
  }

  /** Repairs and releases all that a dead thread held. */
  recoverFrom(slot: number): void {
    this.#markBusy();
    this.arena.addToGauge(Gauge.recoveredLocks, recoverFrom(this.arena, this.#detacher, slot));
  }

  /** Tells the threads that every batch which has left a deque has its outcome. */
  markIdle(): void {
    this.arena.setGauge(Gauge.busy, 0);
  }

  quota(deque: number): number {
    return this.#words[deque + Deque.quota];
  }

  /** Sets the quota that the deque's new blocks count against. Returns whether it changed. */
  setQuota(deque: number, quota: number): boolean {
    return Atomics.exchange(this.#words, deque + Deque.quota, quota) !== quota;
  }

  /** Keyless records avoid a stalled partition. */
  setStalled(deque: number, isStalled: boolean): void {
    Atomics.store(this.#words, deque + Deque.stalled, isStalled ? 1 : 0);
  }

  /** Keyless records prefer a partition that is led in the producer's rack. */
  setInOtherRack(deque: number, isInOtherRack: boolean): void {
    Atomics.store(this.#words, deque + Deque.inOtherRack, isInOtherRack ? 1 : 0);
  }

  /** Takes -1 if the broker gave none. */
  setLogStartOffset(deque: number, offset: number): void {
    this.arena.floats[(deque + Deque.logStart) >> 1] = offset + 1;
  }

  /** For the topics' statistics. Infinity says that the deque's partition has no record without an outcome. */
  setOldest(deque: number, atMs: number): void {
    this.arena.floats[(deque + Deque.oldestAtMs) >> 1] = atMs;
  }

  /** Counts a batch that the sender holds, or no longer does. Keyless records prefer partitions with few of those. */
  countHeldBatch(deque: number, records: number, sign: 1 | -1): void {
    this.#words[deque + Deque.backlog] += sign;
    this.arena.addToGauge(Gauge.heldRecords, sign * records);
  }

  /** Call this for each batch from `onBatches` as soon as it counts as held. Until then it counts as leaving. */
  noteArrival(deque: number, records: number): void {
    Atomics.sub(this.#words, deque + Deque.leavingRecords, records);
  }

  #markBusy(): void {
    this.arena.setGauge(Gauge.busy, 1);
  }
}
