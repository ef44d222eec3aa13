import { type Cancel, sleep } from '../clock';
import type { Run } from '../run';
import type { Checkpoint } from './open';

/**
 * Progress is gathered for longer the more files make some, since a save costs as much for a line as for a block.
 * What a crash can repeat is bounded by the window, and not by this.
 */
const GATHER = { minMs: 200, msPerFile: 40, maxMs: 4000 };

/** Where a file is must be saved sooner, because a kill in between would leave its next rotation untraceable. */
const SAVE_POSITIONS_AFTER_MS = 200;

const RETRY_MS = 2000;

/** Saves the checkpoint for all inputs. A run that follows outlasts a disk that cannot be written. */
export class Saver {
  private timer?: { atMs: number; cancel: Cancel };
  private readonly listeners: (() => () => void)[] = [];
  private gatherMs = GATHER.minMs;
  private failedAtMs = -Infinity;
  private isClosed = false;

  constructor(
    private readonly checkpoint: Checkpoint,
    private readonly follow: boolean,
    private readonly run: Run,
  ) {
    checkpoint.positions.onChange = (kind) =>
      this.saveSoon(
        kind === 'preview' ? this.gatherMs : Math.max(SAVE_POSITIONS_AFTER_MS, this.gatherMs / 4),
      );
    if (checkpoint.failure) this.fail(checkpoint.failure);
  }

  /** The listener is called as a save begins, and its result once that is over. */
  onSave(listener: () => () => void): void {
    this.listeners.push(listener);
  }

  saveSoon(ms = this.gatherMs): void {
    const { clock } = this.run;
    const atMs = clock.now() + ms;
    if (this.isClosed || (this.timer && this.timer.atMs <= atMs)) return;
    this.timer?.cancel();
    this.timer = { atMs, cancel: clock.after(ms, () => void this.save()) };
  }

  /** Resolves to whether all is saved. A failure has been reported. */
  async save(): Promise<boolean> {
    const { store, positions } = this.checkpoint;
    const { clock, problems, warn } = this.run;
    this.timer?.cancel();
    this.timer = undefined;
    this.gatherMs = Math.min(GATHER.maxMs, GATHER.minMs + GATHER.msPerFile * positions.changeCount);
    const ends = this.listeners.map((listener) => listener());
    try {
      if (clock.now() - this.failedAtMs < RETRY_MS && !this.isClosed) {
        this.saveSoon(RETRY_MS);
        return false;
      }
      if (store) await store.save();
      else positions.forgetChanges();
      if (problems.delete(this)) warn('The checkpoint is being written again.');
      return true;
    } catch (error) {
      this.fail(error as Error);
      return false;
    } finally {
      // Also after a failure. Lines that wait for the disk would be lost to rotation, which is worse than repeats.
      for (const end of ends) end();
    }
  }

  /** For a state that must be on the disk before the run goes on. Throws if the run stops first. */
  async saveSurely(): Promise<void> {
    while (!(await this.save())) {
      if (!(await sleep(this.run.clock, RETRY_MS, this.run.stopped))) return this.checkpoint.store?.save();
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.save();
  }

  private fail({ message }: Error): void {
    const { run } = this;
    if (!this.follow || this.isClosed) {
      run.fail(message);
      return;
    }
    const problem = `${message}. That is tried again, and a restart meanwhile would go on from the last save.`;
    if (!run.problems.has(this)) run.warn(problem);
    run.problems.set(this, problem);
    this.failedAtMs = run.clock.now();
    this.saveSoon(RETRY_MS);
  }
}
