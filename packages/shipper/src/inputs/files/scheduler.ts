import type { Clock } from '../../clock';
import { InputError } from '../../text/blocks';
import { type FeedResult, SHARES } from '../feeder';
import type { Reading } from '../reading';
import type { Context } from './context';
import { readingOf } from './file-reading';
import { sameVersion } from './folder';
import { isHeld } from './held-files';
import type { LogFile } from './log-file';
import { RotationJoins } from './rotation-joins';
import { Timers } from './timers';
import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';
import { groupsOf } from './turn-groups';

/** A file with more unread bytes than this is a backlog, and waits for the files that have fewer. */
const BACKLOG_BYTES = 256 * 1024;

/** A turn ends with the block during which this much time has passed. */
const TURN_MS = 2;

/** A renamed or deleted file is closed when its writer has been silent for this long. */
const LEAVE_AFTER_MS = 30_000;

/** Long before that, its last line is taken to be whole. */
const LAST_LINE_AFTER_MS = 2000;

/** How often a file is read whose writes may not be notified. */
const POLL_MS = 200;

/** How soon a file is tried again after an error that can pass. */
const RETRY_MS = 2000;

/** What the reader remembers of a file between its turns, also if it has been closed meanwhile. */
interface Schedule {
  /** Set once anything of it may have been submitted. */
  isBegun?: boolean;
  /** When the chunker gives up what it holds, and the file's size when it began to wait. */
  release?: { atMs: number; size: number };
  /** How many things it waits for: a topic, or room in the rejects file. */
  waits: number;
}

/** Reads the followed files of one input, a little of each in turn. */
export class Scheduler {
  /** Files whose writes were not notified, as on a network file system. They are polled while they are busy. */
  readonly polled = new WeakSet<TrackedFile>();
  private readonly recent = new Set<TrackedFile>();
  private readonly backlogs = new Set<TrackedFile>();
  /** Read one at a time, because each needs an inflater and cannot be closed without starting again. */
  private readonly compressed = new Set<TrackedFile>();
  private readonly schedules = new WeakMap<TrackedFile, Schedule>();
  private readonly timers: Timers<TrackedFile>;
  private readonly joins: RotationJoins;
  private readonly clock: Clock;
  private wake = () => {};

  constructor(
    private readonly context: Context,
    private readonly tracker: Tracker,
  ) {
    this.clock = context.run.clock;
    this.timers = new Timers(this.clock, (tracked) => this.add(tracked));
    this.joins = new RotationJoins(context, tracker);
  }

  add(tracked: TrackedFile): void {
    if (this.recent.has(tracked) || this.backlogs.has(tracked) || this.compressed.has(tracked)) return;
    if (tracked.isCompressed) this.compressed.add(tracked);
    else (tracked.unreadBytes > BACKLOG_BYTES ? this.backlogs : this.recent).add(tracked);
    this.wake();
  }

  /** Resolves when the run stops. */
  async read(): Promise<void> {
    const { run } = this.context;
    run.stopped.addEventListener('abort', () => this.wake());
    try {
      while (!run.isStopped) await this.round();
    } finally {
      this.timers.close();
    }
  }

  /** Every file with a few new lines has a turn, and then one backlog and one compressed file. */
  private async round(): Promise<void> {
    const { recent, backlogs, compressed } = this;
    if (recent.size + backlogs.size + compressed.size === 0) {
      return new Promise((resolve) => {
        this.wake = resolve;
      });
    }
    // A file cannot be closed during its turn, and all inputs share one limit.
    const most = Math.min(SHARES, this.context.openFiles.limit / 4 / this.context.plan.inputs.length);
    for (const group of groupsOf([...recent], most))
      await Promise.all(
        group.map((tracked, share) => this.takeTurn(recent, tracked, group.length > 1 ? share : undefined)),
      );
    for (const tracked of first(backlogs)) await this.takeTurn(backlogs, tracked);
    for (const tracked of first(compressed)) {
      const { seen } = tracked;
      const hasMore = await this.turn(tracked);
      const hasChanged = tracked.seen !== undefined && !sameVersion(tracked.seen, seen);
      if (!hasMore && !hasChanged) compressed.delete(tracked);
    }
  }

  private takeTurn(queue: Set<TrackedFile>, tracked: TrackedFile, share?: number): Promise<void> {
    queue.delete(tracked);
    return this.turn(tracked, share).then((hasMore) => (hasMore ? this.add(tracked) : undefined));
  }

  /** Resolves to whether the file has more to read at once. */
  private async turn(tracked: TrackedFile, share?: number): Promise<boolean> {
    const { run, openFiles, feeder } = this.context;
    if (run.isStopped) return false;
    const schedule = this.schedules.get(tracked) ?? { waits: 0 };
    this.schedules.set(tracked, schedule);
    this.timers.clear(tracked);
    if (tracked.leftover) await this.sendLeftover(tracked);
    if (!tracked.input) {
      if (this.joins.isTakenOver(tracked)) return this.poll(tracked);
      // That includes text of this file which the next one has taken over.
      if (schedule.isBegun) await feeder.pipeline.drained();
    }
    if (tracked.loss || !this.tracker.files.all.has(tracked)) {
      if (tracked.loss?.search === 'failed' && !tracked.leftover) tracked.catchUp();
      return false;
    }
    if (schedule.waits > 0) return false;
    if (!tracked.file && tracked.isFinished) {
      tracked.catchUp();
      return false;
    }
    const earlier = tracked.input ? undefined : this.joins.giveBack(tracked);
    if (earlier) return this.turnAfter(earlier, tracked, share);
    tracked.users++;
    try {
      const file = this.tracker.open(tracked);
      const input = file && readingOf(this.context, this.tracker.files, tracked, file);
      if (input && !input.wait) {
        input.wait = (until, isCutShort) => this.wait(tracked, input, schedule, until, isCutShort);
        if (input.readOffset === 0) await this.joins.begin(tracked, input);
      }
      // Only now, since the file that it continues might be the one to close.
      openFiles.trim();
      if (file && input) {
        const { readOffset } = input;
        const result = await feeder.feed(input, this.turnLasts(tracked, input, file, schedule), share);
        tracked.wasRead ||= input.readOffset > readOffset;
        const hasMore = this.endTurn(tracked, input, file, schedule, result);
        return hasMore instanceof Promise ? await hasMore : hasMore;
      }
      this.timers.set(tracked, RETRY_MS);
    } catch (error) {
      this.fail(tracked, error as Error);
    } finally {
      tracked.users--;
      schedule.isBegun = true;
    }
    return false;
  }

  /** The earlier file stays open, so that the next can take over its last text. */
  private async turnAfter(earlier: TrackedFile, next: TrackedFile, share?: number): Promise<boolean> {
    earlier.users++;
    try {
      while (await this.turn(earlier, share));
      return await this.turn(next, share);
    } finally {
      earlier.users--;
    }
  }

  private poll(tracked: TrackedFile): false {
    this.timers.set(tracked, POLL_MS);
    return false;
  }

  /** Gives the file no turn until the promise resolves. Its later generations wait behind it, and no other file does. */
  private wait(
    tracked: TrackedFile,
    input: Reading,
    schedule: Schedule,
    until: Promise<void>,
    isCutShort: boolean,
  ): void {
    const { loss, position } = tracked;
    if (isCutShort && loss) {
      loss.unreadBytes += input.readOffset - position.appended.offset;
      tracked.readBytes = Math.min(tracked.readBytes, position.appended.offset);
      tracked.leftover = undefined;
    } else if (isCutShort) tracked.rewind(this.clock.wallMs());
    schedule.waits++;
    void until.then(() => {
      schedule.waits--;
      this.add(tracked);
    });
  }

  /** What a lost file's chunker holds is sent if no copy has it, unless the rest of its last line is lost. */
  private async sendLeftover(tracked: TrackedFile): Promise<void> {
    const { feeder } = this.context;
    const { leftover, loss } = tracked;
    if (!leftover || (loss && loss.search !== 'failed')) return;
    // No file has this text, so it cannot wait there.
    leftover.wait = undefined;
    await (loss?.unreadBytes ? feeder.release(leftover) : feeder.end(leftover));
    tracked.leftover = undefined;
  }

  private turnLasts(tracked: TrackedFile, input: Reading, file: LogFile, schedule: Schedule): () => boolean {
    const endMs = this.clock.now() + TURN_MS;
    const { readOffset, cutOffset } = input;
    return () => {
      if (this.context.run.isStopped || tracked.input !== input || schedule.waits > 0) return false;
      // A long line is read to its end, because closing the file between turns would lose what was read of it.
      const isInsideRecord = input.readOffset > readOffset && input.cutOffset === cutOffset;
      return isInsideRecord || (file.isPlain && file.position >= file.size) || this.clock.now() < endMs;
    };
  }

  private endTurn(
    tracked: TrackedFile,
    input: Reading,
    file: LogFile,
    schedule: Schedule,
    result: FeedResult,
  ): boolean | Promise<boolean> {
    // The file was lost or rewound during the turn, and whoever did that has taken over.
    if (tracked.input !== input) return false;
    tracked.readBytes = file.position;
    if (result === 'more') return true;
    if (result === 'changed') this.tracker.lose(tracked, 'truncated');
    else if (result instanceof Error) this.fail(tracked, result);
    else if (result === 'ended') return this.end(tracked, input, file);
    else return this.pause(tracked, input, file, schedule);
    return false;
  }

  private async end(tracked: TrackedFile, input: Reading, file: LogFile): Promise<boolean> {
    const { feeder } = this.context;
    if (this.awaitsNextFile(tracked, input)) return this.catchUp(tracked, file) || this.poll(tracked);
    const finish = input.noteEnd();
    await feeder.end(input);
    void feeder.pipeline.after(finish);
    if (tracked.input !== input) return false;
    const hasGrown = this.catchUp(tracked, file);
    // A deleted file stays open until nothing can make its lines needed again.
    if (!hasGrown && isHeld(tracked)) return this.poll(tracked);
    this.tracker.close(tracked);
    return hasGrown;
  }

  /** Call at the end of a file. */
  private awaitsNextFile(tracked: TrackedFile, input: Reading): boolean {
    if (input.heldBytes === 0) return false;
    this.joins.note(tracked);
    return tracked.isRotated && this.joins.awaitsNext(tracked, input);
  }

  private pause(
    tracked: TrackedFile,
    input: Reading,
    file: LogFile,
    schedule: Schedule,
  ): boolean | Promise<boolean> {
    const { feeder } = this.context;
    const { chunker } = input;
    const finish = input.noteEnd();
    if (this.catchUp(tracked, file)) return true;
    if (this.awaitsNextFile(tracked, input)) return this.poll(tracked);
    const quietMs = this.clock.wallMs() - tracked.changedMs;
    const { isRotated } = tracked;
    // A chunker that was made anew, because the file was closed, does not begin its wait again.
    const earlier = schedule.release?.size === file.size ? schedule.release.atMs : Infinity;
    const releaseAtMs = Math.min(earlier, chunker.releaseAtMs ?? Infinity);
    const nowMs = this.clock.now();
    const rest = (nextMs = Infinity): boolean => {
      void feeder.pipeline.after(finish);
      schedule.release = nextMs < Infinity ? { atMs: nextMs, size: file.size } : undefined;
      if (isRotated && quietMs >= LEAVE_AFTER_MS) {
        file.isFollowed = false;
        return true;
      }
      const polls = isRotated || (this.polled.has(tracked) && quietMs < LEAVE_AFTER_MS);
      const waitMs = Math.min(polls ? POLL_MS : Infinity, nextMs - nowMs);
      if (waitMs < Infinity) this.timers.set(tracked, waitMs);
      return false;
    };
    if (!isRotated && nowMs < releaseAtMs) return rest(releaseAtMs);
    const dueByMs = isRotated ? undefined : Math.max(nowMs, chunker.releaseAtMs ?? 0);
    const isOver = isRotated && quietMs >= LAST_LINE_AFTER_MS;
    return (isOver ? feeder.end(input) : feeder.release(input, dueByMs)).then(() =>
      rest(chunker.releaseAtMs),
    );
  }

  /** Returns true instead, if the file has grown since it was read. */
  private catchUp(tracked: TrackedFile, file: LogFile): boolean {
    if (file.position < file.size) return true;
    if (tracked.seen?.size !== file.size) tracked.changedMs = this.clock.wallMs();
    if (!tracked.isCompressed) tracked.seen = file.version;
    tracked.failure = undefined;
    tracked.catchUp();
    return false;
  }

  /** The file is named once, and tried again when it changes. */
  private fail(tracked: TrackedFile, error: Error): void {
    const { run } = this.context;
    if (tracked.failure === undefined) run.count(this.context.index, 'failedFiles');
    if (tracked.failure !== error.message) run.warn(`${tracked.name}: ${error.message}`);
    tracked.failure = error.message;
    this.context.forbidden.note(tracked.lastPath, error);
    tracked.catchUp();
    this.tracker.close(tracked);
    if (!(error instanceof InputError)) this.timers.set(tracked, RETRY_MS);
  }
}

function first<T>(queue: Set<T>): T[] {
  for (const item of queue) return [item];
  return [];
}
