import type { Clock } from '../clock';

/** The most text that may be on its way but not in the checkpoint: what a crash can make the next run repeat. */
export const WINDOW_BYTES = 8 * 1024 * 1024;

/** Admissions are timed this finely. */
const STEP_MS = 200;

/** Counts text from its admission until it is saved. Each count only grows. */
export class Window {
  admittedBytes = 0;
  committedBytes = 0;
  savedBytes = 0;
  /** When the text that is not committed was admitted. */
  private readonly admissions: { atMs: number; endBytes: number }[] = [];
  private readonly waiters: (() => void)[] = [];

  constructor(
    readonly capacityBytes: number,
    private readonly clock: Clock,
  ) {}

  /** Text that has been admitted and is not committed, and how long the oldest has waited. */
  get pending(): { bytes: number; ms: number } {
    const oldest = this.admissions[0];
    return {
      bytes: this.admittedBytes - this.committedBytes,
      ms: oldest ? this.clock.now() - oldest.atMs : 0,
    };
  }

  tryAdmit(bytes: number): boolean {
    const unsavedBytes = this.admittedBytes - this.savedBytes;
    if (unsavedBytes > 0 && unsavedBytes + bytes > this.capacityBytes) return false;
    this.admittedBytes += bytes;
    const last = this.admissions.at(-1);
    const atMs = this.clock.now();
    if (last && atMs - last.atMs < STEP_MS) last.endBytes = this.admittedBytes;
    else this.admissions.push({ atMs, endBytes: this.admittedBytes });
    return true;
  }

  commitUpTo(bytes: number): void {
    this.committedBytes = bytes;
    while (this.admissions[0]?.endBytes <= bytes) this.admissions.shift();
  }

  /** Resolves at the next `wake`. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  wake(): void {
    if (this.waiters.length > 0) for (const wake of this.waiters.splice(0)) wake();
  }
}
