import { MAX_TIMER_MS } from '@millrace/contract';

const SHORT_MS = 20;
/** A reaction to this costs a fraction of `process.nextTick` or `queueMicrotask`, which track async contexts. */
const RESOLVED = Promise.resolve();

/** Runs the sender's one step: on request, and else by a deadline. With nothing due it has no timer. */
export class Scheduler {
  #state: 'idle' | 'requested' | 'stepping' = 'idle';
  #timer: NodeJS.Timeout | undefined;
  #timerAtMs = Infinity;
  #delayMs = Infinity;

  /** The step returns its next deadline. */
  constructor(private readonly step: () => number) {}

  /** Steps after the events that are already pending, so that they share the step. */
  readonly soon = (): void => {
    if (this.#state === 'requested') return;
    this.#state = 'requested';
    setImmediate(this.#run);
  };

  /**
   * Steps as soon as the present event has been handled. A step that asks for another lets other events in first,
   * and so does one that has a deadline to act on: replies that have arrived are read before anything times out.
   */
  readonly now = (): void => {
    if (this.#state !== 'idle' || performance.now() >= this.#timerAtMs) this.soon();
    else {
      this.#state = 'requested';
      void RESOLVED.then(this.#run);
    }
  };

  readonly #run = (): void => {
    this.#state = 'stepping';
    const atMs = this.step();
    if (this.#state === 'stepping') this.#state = 'idle';
    // A timer that is too early is left to fire, unless it is that of a linger which has been cut short.
    const isNeedless = this.#delayMs <= SHORT_MS && atMs > this.#timerAtMs + SHORT_MS;
    if (atMs >= this.#timerAtMs && !isNeedless) return;
    clearTimeout(this.#timer);
    this.#timerAtMs = atMs;
    // Node.js prints a warning for a delay that is negative or too long.
    this.#delayMs = Math.min(MAX_TIMER_MS, Math.max(1, Math.ceil(atMs - performance.now())));
    if (atMs < Infinity) this.#timer = setTimeout(this.#onTimer, this.#delayMs);
  };

  readonly #onTimer = (): void => {
    this.#timerAtMs = Infinity;
    this.soon();
  };
}
