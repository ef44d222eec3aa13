import { isRequested, lockOrRequest, tryLock, unlock } from '@millrace/atomics-lock';
import { Batch, Deque, NONE, SENDER_TAG } from '../layout';

/** `emptied` says that these were all the deque's batches at some moment since it was last asked for. */
export type OnBatches = (deque: number, batches: number[], emptied: boolean) => void;

/** Closes the open batch, if there is one, and notes its size for the next. The caller holds the deque's lock. */
export function sealOpenBatch(words: Int32Array, deque: number): boolean {
  if (words[deque + Deque.openTag] === 0) return false;
  words[deque + Deque.openTag] = 0;
  words[deque + Deque.lastBytes] = words[words[deque + Deque.tail] + Batch.bytes];
  return true;
}

/** Without the lock, this may miss only the records that `Deque.leavingRecords` has counted by its end. */
export function recordsIn(words: Int32Array, deque: number): number {
  const tail = Atomics.load(words, deque + Deque.tail);
  if (tail === NONE) return 0;
  return Atomics.load(words, deque + Deque.sealedRecords) + Atomics.load(words, tail + Batch.count);
}

export function emptyDeque(words: Int32Array, deque: number): void {
  // Atomic, so that a thread which reads it without the lock also sees where the batches went.
  Atomics.store(words, deque + Deque.head, NONE);
  words[deque + Deque.tail] = NONE;
  words[deque + Deque.openTag] = 0;
  words[deque + Deque.sealedRecords] = 0;
}

export function listBatches(words: Int32Array, head: number, end: number = NONE): number[] {
  const batches: number[] = [];
  for (let batch = head; batch !== end; batch = words[batch + Batch.next]) batches.push(batch);
  return batches;
}

/** True only if the deque holds no record whose append has returned. It reads in the order in which batches travel. */
export function isEmpty(words: Int32Array, deque: number): boolean {
  return (
    Atomics.load(words, deque + Deque.head) === NONE && Atomics.load(words, deque + Deque.handedOver) === NONE
  );
}

/** Takes batches out of deques, for the sender. It never waits for a lock, and a batch that it takes never goes back. */
export class Detacher {
  readonly #requested = new Set<number>();

  constructor(
    private readonly words: Int32Array,
    private readonly onBatches: OnBatches,
  ) {}

  /** Takes the sealed batches, or all. If the lock is held, its owner hands over all and announces the deque. */
  detach(deque: number, all: boolean): void {
    const { words } = this;
    if (!this.collect(deque)) return;
    if (!lockOrRequest(words, deque + Deque.lock, SENDER_TAG)) {
      this.#requested.add(deque);
      return;
    }
    const head = words[deque + Deque.head];
    const kept = all || words[deque + Deque.openTag] === 0 ? NONE : words[deque + Deque.tail];
    const leaving = kept === NONE ? recordsIn(words, deque) : words[deque + Deque.sealedRecords];
    Atomics.add(words, deque + Deque.leavingRecords, leaving);
    if (kept === NONE) {
      sealOpenBatch(words, deque);
      emptyDeque(words, deque);
    } else {
      words[deque + Deque.head] = kept;
      words[deque + Deque.sealedRecords] = 0;
    }
    unlock(words, deque + Deque.lock);
    this.onBatches(deque, listBatches(words, head, kept), kept === NONE);
  }

  /**
   * Passes through the deque's lock, if it is free, and returns whether the deque was empty then. Any
   * append that locks it later sees all that the sender stored before. Reading the lock would not ensure
   * that: on arm64 a writer can read the generation before its own locking is visible to others.
   */
  fence(deque: number): boolean {
    const { words } = this;
    if (!tryLock(words, deque + Deque.lock, SENDER_TAG)) return false;
    const wasEmpty = isEmpty(words, deque);
    unlock(words, deque + Deque.lock);
    return wasEmpty;
  }

  /** Picks up a finished hand-over. Returns false while one is still awaited. */
  collect(deque: number): boolean {
    const { words } = this;
    if (!this.#requested.has(deque)) return true;
    if (isRequested(words, deque + Deque.lock)) return false;
    this.#requested.delete(deque);
    this.onBatches(deque, listBatches(words, Atomics.exchange(words, deque + Deque.handedOver, NONE)), true);
    return true;
  }

  /** The deques whose hand-over has not been picked up. */
  get awaited(): ReadonlySet<number> {
    return this.#requested;
  }

  isAwaited(deque: number): boolean {
    return this.#requested.has(deque);
  }

  /** Takes everything from a deque whose lock a dead writer holds, and releases the lock. */
  inherit(deque: number, repair: (batch: number) => void): void {
    const { words } = this;
    const handedOver = Atomics.exchange(words, deque + Deque.handedOver, NONE);
    const head = words[deque + Deque.head];
    const batches = listBatches(words, handedOver);
    if (head !== handedOver) batches.push(...listBatches(words, head));
    // Only the last batch can have been in the middle of an append.
    if (batches.length > 0) repair(batches[batches.length - 1]);
    // The writer may have died on either side of counting a hand-over.
    const leaving = batches.reduce((sum, batch) => sum + words[batch + Batch.count], 0);
    Atomics.store(words, deque + Deque.leavingRecords, leaving);
    emptyDeque(words, deque);
    this.#requested.delete(deque);
    unlock(words, deque + Deque.lock);
    this.onBatches(deque, batches, true);
  }
}
