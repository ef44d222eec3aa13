/** Values of the pulse word that are no count of beats. */
const PROTECTED = -1;
const TERMINATING = -2;

/** Which line a transform was called for. */
export interface CallId {
  input: number;
  sequence: number;
  index: number;
}

/** The cells that describe the latest call. The watchdog reads them only when the thread stands still. */
const Cell = { input: 0, sequence: 1, index: 2, isSuspect: 3, calls: 4 } as const;

/**
 * Shared memory in which a pool thread shows that it is alive, and what it is doing. A transform that never
 * returns control stops the beats, and the main thread then ends the pool thread.
 */
export class Heartbeat {
  private readonly pulse: Int32Array;
  private readonly cells: Float64Array;
  private beats = 0;

  constructor(readonly memory = new SharedArrayBuffer(48)) {
    this.pulse = new Int32Array(memory, 0, 1);
    this.cells = new Float64Array(memory, 8);
  }

  /** On the pool thread. */
  beat(): void {
    const next = (this.beats + 1) & 0x3fffffff;
    this.replacePulse(next);
    this.beats = next;
  }

  /** On the pool thread, which is never ended during `work`. */
  protect<T>(work: () => T): T {
    this.replacePulse(PROTECTED);
    try {
      return work();
    } finally {
      Atomics.store(this.pulse, 0, this.beats);
      this.beat();
    }
  }

  /** On the pool thread, just before a call, which is to blame if the thread now stands still. */
  enter(input: number, sequence: number, index: number): void {
    this.beat();
    this.cells[Cell.input] = input;
    this.cells[Cell.sequence] = sequence;
    this.cells[Cell.index] = index;
    this.cells[Cell.isSuspect] = 1;
  }

  /** On the pool thread, when a call has returned or settled. A call that waits is to blame only if no other does. */
  leave(waitingCalls: number, isLatestWaiting: boolean): void {
    this.cells[Cell.calls] = waitingCalls;
    this.cells[Cell.isSuspect] = Number(waitingCalls === 1 && isLatestWaiting);
  }

  /** On the main thread. */
  read(): { pulse: number; latest: CallId; isSuspect: boolean; hasCalls: boolean } {
    const [input, sequence, index, isSuspect, calls] = this.cells;
    const pulse = Atomics.load(this.pulse, 0);
    return {
      pulse,
      latest: { input, sequence, index },
      isSuspect: isSuspect === 1,
      hasCalls: isSuspect + calls > 0,
    };
  }

  /** On the main thread. If true, the thread has not moved since `pulse` was read, and will append nothing more. */
  markTerminating(pulse: number): boolean {
    return pulse >= 0 && Atomics.compareExchange(this.pulse, 0, pulse, TERMINATING) === pulse;
  }

  private replacePulse(next: number): void {
    if (Atomics.compareExchange(this.pulse, 0, this.beats, next) === TERMINATING)
      Atomics.wait(this.pulse, 0, TERMINATING);
  }
}

/** How often a thread beats when it has nothing else to do, and how often the watchdog looks. */
export function beatIntervalMs(timeoutsMs: readonly number[]): number {
  return Math.max(10, Math.min(1000, ...timeoutsMs.map((ms) => ms / 4)));
}
