import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';

/** Holds a file's first text back until the generation before it has been read to its end. */
export class GenerationOrder {
  /** A file waits only for one of a lower rank, so no two can wait for each other. */
  private readonly ranks = new WeakMap<TrackedFile, number>();
  private readonly states = new WeakMap<TrackedFile, 'waiting' | 'free'>();

  constructor(
    private readonly tracker: Tracker,
    /** Resolves when no unknown or lost file could still turn out to come before this one. */
    private readonly sortedOut: (tracked: TrackedFile) => Promise<void> | undefined,
    private readonly onFree: (tracked: TrackedFile) => void,
  ) {}

  /** Calls `onFree` now, or as soon as the file may be read. */
  request(tracked: TrackedFile): void {
    const state = this.states.get(tracked);
    if (state === 'free' || (!state && !tracked.seen?.size)) this.onFree(tracked);
    else if (!state) void this.wait(tracked);
  }

  private async wait(tracked: TrackedFile): Promise<void> {
    this.states.set(tracked, 'waiting');
    // The caller may have more to report, which must count too.
    await undefined;
    await this.sortedOut(tracked);
    // Refreshing an earlier file can show that it is lost, and then its copy must be found first.
    const earlier = this.earlierThan(tracked);
    for (const other of earlier.slice(0, 2)) if (other.file) this.tracker.refresh(other);
    await earlier.find((other) => other.isBehind && this.tracker.isRotated(other))?.caughtUp();
    this.states.set(tracked, 'free');
    this.onFree(tracked);
  }

  /** The latest first. */
  private earlierThan(tracked: TrackedFile): TrackedFile[] {
    const generations = this.tracker.files.generationsOf(tracked);
    if (generations.length === 1) return [];
    const rankOf = (file: TrackedFile) => this.ranks.get(file) ?? file.index;
    // A live file is the latest, even if it was found while empty and an older one after it.
    if (!this.tracker.isRotated(tracked)) {
      this.ranks.set(tracked, generations.reduce((top, other) => Math.max(top, rankOf(other)), 0) + 0.5);
    }
    return generations
      .filter((other) => rankOf(other) < rankOf(tracked))
      .sort((a, b) => rankOf(b) - rankOf(a));
  }
}
