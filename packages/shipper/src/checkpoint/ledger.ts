import type { Places } from './places';
import type { CheckpointStore } from './store';

/** The most text that may be on its way but not in the checkpoint: what a crash can make the next run repeat. */
export const WINDOW_BYTES = 8 * 1024 * 1024;

const COMMIT_INTERVAL_MS = 200;

/** Turns what was appended into what is acknowledged, and saves only that. */
export class Ledger {
  private admittedBytes = 0;
  private appendedBytes = 0;
  private savedBytes = 0;
  private isDirty = false;
  private hasFailed = false;
  private timer?: NodeJS.Timeout;
  private committing?: Promise<void>;
  private wakeReader = () => {};

  constructor(
    private readonly places: Places,
    private readonly store: CheckpointStore | undefined,
    /** Resolves once everything appended so far is safe, and rejects if any of it never will be. */
    private readonly flush: () => Promise<void>,
    private readonly onFailure: (error: Error) => void,
    private readonly windowBytes = WINDOW_BYTES,
  ) {}

  /** Waits until this much more fits into the window. */
  async admit(bytes: number, stop: AbortSignal): Promise<void> {
    const isFull = () =>
      this.admittedBytes > this.savedBytes && this.admittedBytes + bytes - this.savedBytes > this.windowBytes;
    while (this.store && isFull() && !this.hasFailed && !stop.aborted) {
      await new Promise<void>((resolve) => {
        this.wakeReader = resolve;
      });
    }
    this.admittedBytes += bytes;
  }

  /** Call after changing a place's progress, with the bytes that had been admitted for it. */
  advanced(bytes = 0): void {
    this.appendedBytes += bytes;
    this.isDirty = true;
    this.schedule();
  }

  /** Saves which files are known without waiting for the brokers, which may be away. */
  async saveFiles(): Promise<void> {
    await this.store?.save(() => this.places.toSaved());
  }

  async close(): Promise<void> {
    while (this.committing) await this.committing;
    await this.commit();
    clearTimeout(this.timer);
  }

  private schedule(): void {
    if (this.committing || !this.isDirty) return;
    if (this.store && this.appendedBytes - this.savedBytes >= this.windowBytes / 4) void this.commit();
    else this.timer ??= setTimeout(() => this.commit(), COMMIT_INTERVAL_MS);
  }

  private commit(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.isDirty = false;
    this.committing = this.flushAndSave().finally(() => {
      this.committing = undefined;
      this.wakeReader();
      this.schedule();
    });
    return this.committing;
  }

  private async flushAndSave(): Promise<void> {
    // After one lost record, no later place is true.
    if (this.hasFailed) return;
    const { appendedBytes } = this;
    const acknowledge = this.store && this.places.snapshot();
    try {
      await this.flush();
      acknowledge?.();
      await this.saveFiles();
      this.savedBytes = appendedBytes;
    } catch (error) {
      this.hasFailed = true;
      this.onFailure(error as Error);
    }
  }
}
