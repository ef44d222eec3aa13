import { compareDates } from './rotated-names';
import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';

/** Among very many files with one stem, only those that were found at about the same time are put in order. */
const NEIGHBOURS = 64;

/** Whether a writer may still be using it as its current file. */
const isLive = ({ names, position, wasFoundRotated }: TrackedFile) =>
  names.includes(position.path) && !wasFoundRotated;

/** A file that was rotated before another was found under the live name is older, whatever time a slow copy gave it. */
const wasRotatedBefore = (a: TrackedFile, b: TrackedFile) =>
  a.wasFoundRotated && !b.wasFoundRotated && a.index < b.index;

/** Negative if `a` has the older text. */
function compareAges(a: TrackedFile, b: TrackedFile): number {
  return (
    compareDates(a.lastPath, b.lastPath) ||
    Number(wasRotatedBefore(b, a)) - Number(wasRotatedBefore(a, b)) ||
    Number(BigInt(a.position.seenNs) - BigInt(b.position.seenNs)) ||
    // A file system's clock is coarse, so a new log's first line can have the time of the rotated one's last.
    Number(b.wasFoundRotated) - Number(a.wasFoundRotated) ||
    a.index - b.index
  );
}

/** Whether `a` was the log's file before `b`. */
export const precedes = (a: TrackedFile, b: TrackedFile) =>
  a !== b && !isLive(a) && (isLive(b) || compareAges(a, b) < 0);

/** Holds a file's first text back until the generation before it has been read to its end. */
export class GenerationOrder {
  private readonly states = new WeakMap<TrackedFile, 'waiting' | 'free'>();
  private readonly waitsFor = new WeakMap<TrackedFile, TrackedFile>();

  constructor(
    private readonly tracker: Tracker,
    /** Resolves when no unknown or lost file could still turn out to come before this one. */
    private readonly sortedOut: (tracked: TrackedFile) => Promise<void>,
    private readonly onFree: (tracked: TrackedFile) => void,
  ) {}

  /** Calls `onFree` now, or as soon as the file may be read. */
  request(tracked: TrackedFile): void {
    const state = this.states.get(tracked);
    if (state === 'free') this.onFree(tracked);
    // An empty file gets no turn, because it could have text by then, which must not come first.
    else if (!state && tracked.seen?.size === 0 && isLive(tracked)) tracked.catchUp();
    else if (!state) void this.wait(tracked);
  }

  private async wait(tracked: TrackedFile): Promise<void> {
    this.states.set(tracked, 'waiting');
    await this.sortedOut(tracked);
    for (const other of this.earlierThan(tracked)) {
      if (other.file) this.tracker.refresh(other);
      if (!other.isBehind || this.isWaitingFor(other, tracked)) continue;
      this.waitsFor.set(tracked, other);
      await other.caughtUp();
      this.waitsFor.delete(tracked);
    }
    this.states.set(tracked, 'free');
    this.onFree(tracked);
  }

  private earlierThan(tracked: TrackedFile): TrackedFile[] {
    const generations = this.tracker.files.generationsOf(tracked);
    const at = generations.indexOf(tracked);
    return generations
      .slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS)
      .filter((other) => precedes(other, tracked));
  }

  /** Names and times can disagree about the order, and files must not wait for each other. */
  private isWaitingFor(waiter: TrackedFile, tracked: TrackedFile): boolean {
    let next = this.waitsFor.get(waiter);
    while (next && next !== tracked) next = this.waitsFor.get(next);
    return next !== undefined;
  }
}
