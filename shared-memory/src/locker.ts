import { tryLock, waitForLock } from '@millrace/atomics-lock';
import type { Arena } from './arena';
import { Slot, State, slotAt } from './layout';

/** Locks are held for microseconds, and the sender frees a dead thread's within milliseconds. */
export const LOCK_PATIENCE_MS = 10_000;
const LOOK_UP_EVERY_MS = 50;

/** A lock that nobody is left to free. The lock is never stolen: its owner may only be paused. */
export class StrandedLockError extends Error {
  override readonly name = 'ProducerError';
  readonly code = 'SENDER_DIED';
  readonly written = 'no';

  constructor() {
    super(
      'A lock in the shared buffer was never released, so the sender has stopped. Create a new producer.',
    );
  }
}

/** Takes the arena's locks for one writer, and counts its contention. */
export class Locker {
  /** The index among the arena's floats of the writer's count of acquisitions. */
  readonly acquisitionsAt: number;
  /** The index among the arena's words of the writer's `Slot.interrupted`. */
  readonly interruptedAt: number;
  readonly #words: Int32Array;
  readonly #floats: Float64Array;
  readonly #counters: number;

  constructor(
    private readonly arena: Arena,
    readonly slot: number,
  ) {
    this.#words = arena.words;
    this.#floats = arena.floats;
    this.#counters = slotAt(slot) / 2;
    this.interruptedAt = slotAt(slot) + Slot.interrupted;
    this.acquisitionsAt = this.#counters + Slot.acquisitions / 2;
  }

  lock(index: number): void {
    if (this.#words[this.interruptedAt] !== 0) this.awaitRecovery();
    if (!tryLock(this.#words, index, this.slot)) this.#wait(index);
  }

  /** An interrupted writer takes no lock until the sender has released what it held. */
  awaitRecovery(): void {
    this.#waitUntil(() => Atomics.wait(this.#words, this.interruptedAt, 1, LOOK_UP_EVERY_MS) !== 'timed-out');
  }

  waitCounted(index: number): void {
    const startMs = performance.now();
    this.#wait(index);
    this.#floats[this.#counters + Slot.contended / 2]++;
    this.#floats[this.#counters + Slot.waitMs / 2] += performance.now() - startMs;
  }

  #wait(index: number): void {
    this.#waitUntil(() => waitForLock(this.#words, index, this.slot, LOOK_UP_EVERY_MS));
  }

  #waitUntil(waitOnce: () => boolean): void {
    for (let waitedMs = 0; waitedMs < LOCK_PATIENCE_MS; waitedMs += LOOK_UP_EVERY_MS) {
      if (waitOnce()) return;
      if (this.arena.state >= State.closed) break;
    }
    throw new StrandedLockError();
  }
}
