import { InputError } from '../../text/blocks';
import type { FeedResult } from '../feeder';
import type { Input } from '../input';
import type { Context } from './context';
import { sameStamp, stampOf } from './folder';
import type { LogFile } from './log-file';
import { Timers } from './timers';
import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';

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
interface Reading {
  /** Resolves when all that was submitted has been appended. */
  appended?: Promise<void>;
  /** When the chunker gives up what it holds, and the file's size when it began to wait. */
  release?: { atMs: number; size: number };
}

/** Reads the followed files of one input, a little of each in turn. */
export class Turns {
  /** Files whose writes were not notified, as on a network file system. They are polled while they are busy. */
  readonly polled = new WeakSet<TrackedFile>();
  private readonly recent = new Set<TrackedFile>();
  private readonly backlogs = new Set<TrackedFile>();
  /** Read one at a time, because each needs an inflater and cannot be closed without starting again. */
  private readonly compressed = new Set<TrackedFile>();
  private readonly readings = new WeakMap<TrackedFile, Reading>();
  private readonly timers = new Timers<TrackedFile>((tracked) => this.add(tracked));
  private wake = () => {};

  constructor(
    private readonly context: Context,
    private readonly tracker: Tracker,
  ) {}

  add(tracked: TrackedFile): void {
    if (this.recent.has(tracked) || this.backlogs.has(tracked) || this.compressed.has(tracked)) return;
    if (tracked.isCompressed) this.compressed.add(tracked);
    else (tracked.unreadBytes > BACKLOG_BYTES ? this.backlogs : this.recent).add(tracked);
    this.wake();
  }

  /** Resolves when the run stops. */
  async read(): Promise<void> {
    const { stopped } = this.context.run;
    stopped.addEventListener('abort', () => this.wake());
    try {
      while (!stopped.aborted) await this.round();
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
    for (const [queue, files] of [
      [recent, [...recent]],
      [backlogs, first(backlogs)],
    ] as const) {
      for (const tracked of files) {
        queue.delete(tracked);
        if (await this.turn(tracked)) this.add(tracked);
      }
    }
    for (const tracked of first(compressed)) {
      const { seen } = tracked;
      const hasMore = await this.turn(tracked);
      const hasChanged = tracked.seen !== undefined && !sameStamp(tracked.seen, seen);
      if (!hasMore && !hasChanged) compressed.delete(tracked);
    }
  }

  /** Resolves to whether the file has more to read at once. */
  private async turn(tracked: TrackedFile): Promise<boolean> {
    const { run, openFiles, feeder } = this.context;
    if (run.stopped.aborted) return false;
    const reading = this.readings.get(tracked) ?? {};
    this.readings.set(tracked, reading);
    this.timers.clear(tracked);
    await this.sendLeftover(tracked, reading);
    if (!tracked.input) await reading.appended;
    if (tracked.loss || !this.tracker.files.all.has(tracked)) {
      if (tracked.loss?.isSearched && !tracked.leftover) tracked.catchUp();
      return false;
    }
    if (!tracked.file && tracked.isFinished) {
      tracked.catchUp();
      return false;
    }
    tracked.users++;
    try {
      const input = this.tracker.read(tracked);
      openFiles.trim();
      if (input) return await this.readFrom(tracked, input, reading);
      this.timers.set(tracked, RETRY_MS);
    } catch (error) {
      this.fail(tracked, error as Error);
    } finally {
      tracked.users--;
      reading.appended = feeder.pipeline.drained();
    }
    return false;
  }

  /** What a lost file's chunker holds is sent if no copy has it, unless the rest of its last line is lost. */
  private async sendLeftover(tracked: TrackedFile, reading: Reading): Promise<void> {
    const { feeder } = this.context;
    const { leftover, loss } = tracked;
    if (!leftover || (loss && !loss.isSearched)) return;
    tracked.leftover = undefined;
    await (loss?.unreadBytes ? feeder.release(leftover) : feeder.end(leftover));
    reading.appended = feeder.pipeline.drained();
  }

  private async readFrom(tracked: TrackedFile, input: Input, reading: Reading): Promise<boolean> {
    const { feeder, run } = this.context;
    const file = tracked.file as LogFile;
    const startedMs = performance.now();
    const { readOffset, cutOffset } = input;
    // A long line is read to its end, because closing the file between turns would lose what was read of it.
    const isInsideRecord = () => input.readOffset > readOffset && input.cutOffset === cutOffset;
    const isAtEnd = () => file.isPlain && file.position >= file.size;
    let result: FeedResult;
    do result = await feeder.feed(input);
    while (
      result === 'more' &&
      !run.stopped.aborted &&
      (performance.now() - startedMs < TURN_MS || isInsideRecord() || isAtEnd())
    );
    tracked.wasRead ||= input.readOffset > readOffset;
    // The file was lost during the turn, and whoever noticed has taken over.
    if (tracked.input !== input) return false;
    tracked.readBytes = file.position;
    if (result === 'more') return true;
    if (result === 'changed') this.tracker.lose(tracked, 'truncated');
    else if (result instanceof Error) this.fail(tracked, result);
    else if (result === 'ended') return this.end(tracked, input, file);
    else return this.pause(tracked, input, file, reading);
    return false;
  }

  private async end(tracked: TrackedFile, input: Input, file: LogFile): Promise<boolean> {
    const { feeder } = this.context;
    const finish = input.noteEnd();
    await feeder.end(input);
    void feeder.pipeline.after(finish);
    if (tracked.input !== input) return false;
    const hasGrown = this.catchUp(tracked, file);
    this.tracker.close(tracked);
    return hasGrown;
  }

  private async pause(tracked: TrackedFile, input: Input, file: LogFile, reading: Reading): Promise<boolean> {
    const { feeder } = this.context;
    const { chunker } = input;
    const finish = input.noteEnd();
    if (this.catchUp(tracked, file)) return true;
    const quietMs = Date.now() - tracked.changedMs;
    const isRotated = this.tracker.isRotated(tracked);
    // A chunker that was made anew, because the file was closed, does not begin its wait again.
    const earlier = reading.release?.size === file.size ? reading.release.atMs : Infinity;
    const releaseAtMs = Math.min(earlier, chunker.releaseAtMs ?? Infinity);
    const releases = isRotated || performance.now() >= releaseAtMs;
    if (isRotated && quietMs >= LAST_LINE_AFTER_MS) await feeder.end(input);
    else if (isRotated) await feeder.release(input);
    else if (releases) await feeder.release(input, Math.max(performance.now(), chunker.releaseAtMs ?? 0));
    void feeder.pipeline.after(finish);

    const nextMs = releases ? (chunker.releaseAtMs ?? Infinity) : releaseAtMs;
    reading.release = nextMs < Infinity ? { atMs: nextMs, size: file.size } : undefined;
    if (isRotated && quietMs >= LEAVE_AFTER_MS) {
      file.isFollowed = false;
      return true;
    }
    const polls = isRotated || (this.polled.has(tracked) && quietMs < LEAVE_AFTER_MS);
    const waitMs = Math.min(polls ? POLL_MS : Infinity, nextMs - performance.now());
    if (waitMs < Infinity) this.timers.set(tracked, waitMs);
    return false;
  }

  /** Returns true instead, if the file has grown since it was read. */
  private catchUp(tracked: TrackedFile, file: LogFile): boolean {
    if (file.position < file.size) return true;
    if (tracked.seen?.size !== file.size) tracked.changedMs = Date.now();
    if (!tracked.isCompressed) tracked.seen = stampOf(file.stats);
    tracked.failure = undefined;
    tracked.catchUp();
    return false;
  }

  /** The file is named once, and tried again when it changes. */
  private fail(tracked: TrackedFile, error: Error): void {
    const { run } = this.context;
    if (tracked.failure === undefined) run.totals.failedFiles++;
    if (tracked.failure !== error.message) run.warn(`${tracked.name}: ${error.message}`);
    tracked.failure = error.message;
    tracked.catchUp();
    this.tracker.close(tracked);
    if (!(error instanceof InputError)) this.timers.set(tracked, RETRY_MS);
  }
}

function first<T>(queue: Set<T>): T[] {
  for (const item of queue) return [item];
  return [];
}
