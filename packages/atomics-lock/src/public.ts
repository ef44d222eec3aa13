import { threadId } from 'node:worker_threads';
import { ownerOf, takeOver, tryLock, unlock, waitForLock } from './lock-word';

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
    if (!(byteOffset >= 0 && byteOffset % 4 === 0 && byteOffset + Mutex.BYTE_LENGTH <= buffer.byteLength)) {
      throw new RangeError(
        `A Mutex cannot stand at byte ${byteOffset} of ${buffer.byteLength}. Give it a multiple of 4 with ${Mutex.BYTE_LENGTH} bytes after it.`,
      );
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
    if (typeof timeoutMs !== 'number' || Number.isNaN(timeoutMs))
      throw new TypeError('timeoutMs must be a number of milliseconds. Leave it out to wait for ever.');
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
   * repair what it guards before unlocking. Of several threads that try, one succeeds.
   */
  inheritFrom(deadThreadId: number): boolean {
    if (!Number.isInteger(deadThreadId) || deadThreadId < 0 || deadThreadId === threadId) {
      throw new RangeError(
        `${deadThreadId} is not the id of another thread. Read worker.threadId before the worker exits: it is -1 afterwards.`,
      );
    }
    return takeOver(this.#word, 0, deadThreadId + 1, OWN_TAG);
  }
}
