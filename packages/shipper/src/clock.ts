/** The main thread's time and timers. They are passed in, so that a simulation can run hours in a moment. */
export interface Clock {
  /** Milliseconds that never go back. */
  now(): number;
  /** Milliseconds since 1970, as the times of files count them. */
  wallMs(): number;
  /** Returns the function that cancels the call. A `background` timer does not keep the process alive. */
  after(ms: number, call: () => void, kind?: 'background'): Cancel;
  /** Resolves once timers, signals and notifications have had their turn. */
  nextTurn(): Promise<void>;
}

export type Cancel = () => void;

export const systemClock: Clock = {
  now: () => performance.now(),
  wallMs: () => Date.now(),
  after(ms, call, kind) {
    const timer = setTimeout(call, ms);
    if (kind === 'background') timer.unref();
    return () => clearTimeout(timer);
  },
  nextTurn: () => new Promise((resolve) => setImmediate(resolve)),
};

/** Lets timers, signals and notifications in now and then, during work that never has to wait. */
export class Yielder {
  private yieldedMs = 0;
  private yielding?: Promise<void>;

  constructor(
    private readonly clock: Clock,
    private readonly everyMs: number,
  ) {}

  /** What to await, if it is time. All who ask meanwhile go on together. */
  due(): Promise<void> | undefined {
    if (this.clock.now() - this.yieldedMs < this.everyMs) return undefined;
    this.yielding ??= this.clock.nextTurn().then(() => {
      this.yielding = undefined;
      this.yieldedMs = this.clock.now();
    });
    return this.yielding;
  }
}

/** Calls again and again, in the background. */
export function every(clock: Clock, ms: number, call: () => void): Cancel {
  let cancel = clock.after(ms, tick, 'background');
  function tick(): void {
    cancel = clock.after(ms, tick, 'background');
    call();
  }
  return () => cancel();
}

/** Resolves to true after the time, or to false as soon as `stop` aborts. */
export function sleep(clock: Clock, ms: number, stop: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    if (stop.aborted) return resolve(false);
    const cancel = clock.after(ms, end);
    function end(): void {
      cancel();
      stop.removeEventListener('abort', end);
      resolve(!stop.aborted);
    }
    stop.addEventListener('abort', end);
  });
}
