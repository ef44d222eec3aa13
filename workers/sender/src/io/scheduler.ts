import { MAX_TIMER_MS } from '@millrace/contract';

/** Runs the sender's one step: soon on request, and else by a deadline. With nothing due it has no timer. */
export class Scheduler {
  #isRequested = false;
  #timer: NodeJS.Timeout | undefined;
  #timerAtMs = Infinity;

  constructor(private readonly step: () => void) {}

  readonly soon = (): void => {
    if (this.#isRequested) return;
    this.#isRequested = true;
    setImmediate(this.#run);
  };

  /** An earlier timer is left to fire: a needless step costs less than moving the timer each time. */
  by(atMs: number, nowMs: number): void {
    if (atMs >= this.#timerAtMs) return;
    clearTimeout(this.#timer);
    this.#timerAtMs = atMs;
    // Node.js prints a warning for a delay that is negative or too long.
    this.#timer = setTimeout(this.#onTimer, Math.min(MAX_TIMER_MS, Math.max(1, Math.ceil(atMs - nowMs))));
  }

  readonly #run = (): void => {
    this.#isRequested = false;
    this.step();
  };

  /** Waits for the loop's next turn, so that replies which have arrived are read before anything times out. */
  readonly #onTimer = (): void => {
    this.#timerAtMs = Infinity;
    this.soon();
  };
}
