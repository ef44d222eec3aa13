import { Control } from '../layout';

export const CLOCK_TICK_MS = 2;

enum Burst {
  /** A thread is in a burst once it has read the same millisecond this often. */
  readings = 64,
  reuses = 63,
}

/**
 * `Date.now()` costs as much as the rest of an append. So a thread in a burst reuses its reading, but
 * only while the sender's tick stands still: a pause between two records shows as a changed tick.
 */
export class Clock {
  /** The time as of the last `update`. A fraction makes V8 store the field as a double, which it updates in place. */
  nowMs = 0.5;
  #tick = 0;
  #reusesLeft = 0;
  #sameReadings = 0;

  constructor(private readonly words: Int32Array) {}

  update(): void {
    if (--this.#reusesLeft < 0 || this.words[Control.clockTick] !== this.#tick) this.#read();
  }

  #read(): void {
    const nowMs = Date.now();
    this.#sameReadings = nowMs === this.nowMs ? this.#sameReadings + 1 : 0;
    const inBurst =
      this.#sameReadings >= Burst.readings ||
      (this.#reusesLeft === -1 && this.#tick !== 0 && nowMs - this.nowMs <= 1);
    this.nowMs = nowMs;
    this.#tick = inBurst ? Atomics.load(this.words, Control.clockTick) : 0;
    this.#reusesLeft = this.#tick === 0 ? 0 : Burst.reuses;
    if (inBurst && this.words[Control.clockWanted] === 0) Atomics.store(this.words, Control.clockWanted, 1);
  }
}

/** The sender's side: ticks only while some thread is in a burst, so an idle producer has no timer. */
export class ClockTicker {
  #ticks = 0;
  #dueAtMs = Infinity;

  constructor(private readonly words: Int32Array) {}

  /** Returns when it must be called again at the latest. */
  poll(nowMs: number): number {
    if (nowMs < this.#dueAtMs && this.#dueAtMs !== Infinity) return this.#dueAtMs;
    const wanted = Atomics.exchange(this.words, Control.clockWanted, 0) !== 0;
    if (!wanted && this.#dueAtMs === Infinity) return Infinity;
    this.#ticks = (this.#ticks % 0x3fff_ffff) + 1;
    Atomics.store(this.words, Control.clockTick, wanted ? this.#ticks : 0);
    this.#dueAtMs = wanted ? nowMs + CLOCK_TICK_MS : Infinity;
    return this.#dueAtMs;
  }
}
