import type { Reading } from '../reading';
import type { Context } from './context';
import { precedes } from './generation-order';
import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';
import { wasCopiedAndTruncated } from './truncations';

/** Lets a line, its pieces or a multi-line event begin in one file of a log and end in the next. */
export class RotationJoins {
  /** By log: the file that was last read to an end that lies inside a record. */
  private readonly unfinished = new Map<string, TrackedFile>();
  /** For a file whose last text has been taken over: the next file, and its reading. */
  private readonly takenBy = new WeakMap<TrackedFile, { next: TrackedFile; reading: Reading }>();
  private readonly takenFrom = new WeakMap<TrackedFile, TrackedFile>();

  constructor(
    private readonly context: Context,
    private readonly tracker: Tracker,
  ) {}

  /** Call when a file has been read to its end, and its reading still holds text. */
  note(tracked: TrackedFile): void {
    this.unfinished.set(tracked.log, tracked);
    if (this.unfinished.size <= 2 * this.tracker.files.all.size) return;
    for (const [log, { input }] of this.unfinished) if (!input) this.unfinished.delete(log);
  }

  /** Whether a rotated file's unfinished record should wait for the next file. */
  awaitsNext(tracked: TrackedFile, reading: Reading): boolean {
    if (!this.canJoin(tracked, reading)) return false;
    const later = this.tracker.files.originalsOf(tracked).filter((other) => precedes(tracked, other));
    if (later.some((other) => other.input || other.position.appended.offset > 0)) return false;
    const isDue = this.context.run.clock.now() >= (reading.chunker.releaseAtMs ?? 0);
    return reading.isInsideLine || !isDue || later.some(({ unreadBytes }) => unreadBytes > 0);
  }

  /** Call with a new reading of a file's start. What its predecessor holds is taken over, or else sent first. */
  async begin(next: TrackedFile, reading: Reading): Promise<void> {
    if (this.unfinished.size === 0) return;
    const earlier = this.unfinished.get(next.log);
    const held = earlier?.input;
    if (!earlier || !held?.heldBytes || !precedes(earlier, next) || !earlier.isRotated) return;
    if (earlier.isBehind || !this.canJoin(earlier, held)) return this.context.feeder.release(held);
    // The earlier file's own chunks come first, and may turn out to wait.
    earlier.users++;
    await this.context.feeder.pipeline.drained();
    earlier.users--;
    if (earlier.input !== held) return;
    earlier.input = undefined;
    reading.continueFrom(held);
    this.takenBy.set(earlier, { next, reading });
    this.takenFrom.set(next, earlier);
  }

  /**
   * For a file that is about to be read from its start: the one whose last text must be read again first. Either an
   * earlier reading had taken that text over, or its file was closed to make room.
   */
  giveBack(next: TrackedFile): TrackedFile | undefined {
    const taken = this.takenFrom.get(next);
    this.takenFrom.delete(next);
    if (next.position.appended.offset > 0) return undefined;
    const closed = this.unfinished.get(next.log);
    if (taken || !closed || closed.input || !precedes(closed, next)) return taken;
    this.unfinished.delete(next.log);
    return closed;
  }

  /** Whether the file's last text is in the next one's reading. Otherwise it can be read from its position again. */
  isTakenOver(tracked: TrackedFile): boolean {
    const taken = this.takenBy.get(tracked);
    if (!taken) return false;
    const { next, reading } = taken;
    const isInUse = next.input === reading || next.leftover === reading || this.isTakenOver(next);
    if (reading.continuesEarlier && isInUse) return true;
    this.takenBy.delete(tracked);
    return false;
  }

  private canJoin(tracked: TrackedFile, { heldBytes, isInsideLine }: Reading): boolean {
    return heldBytes > 0 && (!isInsideLine || wasCopiedAndTruncated(tracked, this.tracker.files));
  }
}
