import { threadId } from 'node:worker_threads';
import { ownerOf, tryLock, unlock, waitForLock } from './lock-word';

const OWN_TAG = threadId + 1;

/** A mutex on shared memory that knows which thread holds it. Each thread makes its own over the same bytes. */
export class Mutex {
  /** The bytes that one mutex needs. They start as zeros. */
  static readonly BYTE_LENGTH = 4;
  readonly #word: Int32Array;

  constructor(
    readonly buffer: SharedArrayBuffer = new SharedArrayBuffer(Mutex.BYTE_LENGTH),
    readonly byteOffset = 0,
  ) {
    if (!(buffer instanceof SharedArrayBuffer)) {
      throw new TypeError('A Mutex needs a SharedArrayBuffer: pass the `buffer` of the first one.');
    }
    this.#word = new Int32Array(buffer, byteOffset, 1);
  }

  /** The `threadId` of the holder, or null. */
  get owner(): number | null {
    const tag = ownerOf(this.#word, 0);
    return tag === 0 ? null : tag - 1;
  }

  tryLock(): boolean {
    return tryLock(this.#word, 0, OWN_TAG);
  }

  /** Blocks the thread. False if `timeoutMs` passed first. */
  lock(timeoutMs = Number.POSITIVE_INFINITY): boolean {
    if (this.tryLock()) return true;
    if (this.owner === threadId)
      throw new Error('This thread already holds the Mutex, which is not reentrant.');
    return waitForLock(this.#word, 0, OWN_TAG, timeoutMs);
  }

  unlock(): void {
    if (this.owner !== threadId)
      throw new Error('This thread does not hold the Mutex, so it cannot unlock it.');
    unlock(this.#word, 0);
  }

  /**
   * Takes the lock over from a thread that has exited. If true, the caller now holds it, and should
   * repair what it guards before unlocking. Only one thread may try this for each death.
   */
  inheritFrom(deadThreadId: number): boolean {
    if (this.owner !== deadThreadId) return false;
    // Adding the difference swaps the owner and keeps the waiter bit.
    Atomics.add(this.#word, 0, threadId - deadThreadId);
    return true;
  }
}
