import type { Position } from '../../checkpoint/positions';
import type { Sample } from '../../checkpoint/progress';
import type { Reading } from '../reading';
import { type FileVersion, sameVersion, statOf } from './folder';
import type { LogFile } from './log-file';
import { hasRotatedName, livePathOf } from './rotated-names';

/** How a text came to be without a file. */
export interface Loss {
  cause: 'truncated' | 'gone' | 'given up';
  /** Set if it happened before this run began. */
  isFromBefore: boolean;
  /** Bytes that were seen in the file and not read. */
  unreadBytes: number;
  /** Set if the file may have had lines that were never seen. */
  mayHaveGrown: boolean;
  /** How the search for a copy stands. Once it has failed, what was read is sent, and later generations go on. */
  search: 'due' | 'repeated' | 'failed';
}

/** Growth is timed this finely, for the age of unread text. */
const GROWTH_STEP_MS = 1000;
const MAX_GROWTH_STEPS = 32;

/** What one run knows about a position and the file that holds its text. An idle file needs no more memory than this. */
export class TrackedFile {
  /** The absolute paths that lead to the file. None if it is deleted, or was moved out of sight. */
  names: string[] = [];
  /** Where `FileIndex` has it. */
  stems: [stem: string, folder: string][] = [];
  /** Whether it was first found under a name that rotation gives. */
  readonly wasFoundRotated: boolean;
  /** The live path of its log, which all generations share. */
  readonly log: string;
  device?: bigint;
  /** The file as it was last seen. */
  seen?: FileVersion;
  /** When, by the wall clock, it was last written to or renamed. */
  changedMs = 0;
  /** How much of the file, as stored, has been read. */
  readBytes = 0;
  isCompressed = false;
  /** Set for a copy that has taken over from its original, and so will not grow. */
  isComplete = false;
  /** Whether this run has seen the file hold its text. */
  wasIntact = false;
  /** Whether this run has read any of it. */
  wasRead = false;
  /** The last reason for which it could not be read. */
  failure?: string;

  /** Set while it is open. */
  file?: LogFile;
  input?: Reading;
  /** How many tasks need it to stay open. */
  users = 0;

  loss?: Loss;
  /** The reading that a loss cut short. Its chunker may hold text that exists nowhere else. */
  leftover?: Reading;

  /** While it may have unread text: its sizes, each with the time at which it began to grow to that. */
  private growth?: { size: number; atMs: number }[];
  private waiters?: (() => void)[];

  constructor(
    readonly position: Position,
    /** As messages and records show it. */
    readonly name: string,
    readonly index: number,
    /** Its own first path, unless that does not show which log it was rotated from. */
    readonly logPath: string,
  ) {
    this.wasFoundRotated = hasRotatedName(position.path);
    this.log = livePathOf(logPath);
    this.seen = position.appended.finished ?? undefined;
    this.readBytes = this.seen?.size ?? 0;
  }

  /** The real path at which it was last seen. */
  get lastPath(): string {
    return this.position.movedTo ?? this.position.path;
  }

  /** All that is known of its text. */
  get samples(): Sample[] {
    return [...this.position.preview, ...this.position.appended.samples];
  }

  get isFinished(): boolean {
    return sameVersion(this.position.appended.finished, this.seen);
  }

  /** Whether the log's writer has a newer file than this, or soon will. */
  get isRotated(): boolean {
    const { path } = this.position;
    if (!this.names.includes(path) || this.logPath !== path) return true;
    return this.wasFoundRotated && statOf(this.log) !== undefined;
  }

  /** Whether lines have been appended that a restart would have to read again. */
  get hasUnacknowledged(): boolean {
    return this.position.acknowledged.offset < this.position.appended.offset;
  }

  /** Whether closing it for good could lose lines. */
  get isNeeded(): boolean {
    return (
      this.isBehind ||
      this.position.acknowledged.offset < (this.input?.readOffset ?? this.position.appended.offset)
    );
  }

  get isBehind(): boolean {
    return this.growth !== undefined;
  }

  get unreadBytes(): number {
    return this.isBehind ? Math.max(0, (this.seen?.size ?? 0) - this.readBytes) : 0;
  }

  /** When, by the wall clock, the oldest unread text was there. */
  get unreadSinceMs(): number | undefined {
    return this.growth?.find(({ size }) => size > this.readBytes)?.atMs;
  }

  /** Notes that the file may have unread text, and now has this version. */
  fallBehind(version: FileVersion | undefined, nowMs: number): void {
    // At first sight the file's own time tells how long it has been quiet.
    this.changedMs =
      this.changedMs === 0 && version ? Math.min(nowMs, Number(version.modifiedNs) / 1e6) : nowMs;
    this.seen = version;
    const size = version?.size ?? 0;
    this.growth ??= [];
    while (this.growth[0]?.size <= this.readBytes) this.growth.shift();
    const last = this.growth.at(-1);
    if (last && (nowMs - last.atMs < GROWTH_STEP_MS || this.growth.length === MAX_GROWTH_STEPS))
      last.size = size;
    else this.growth.push({ size, atMs: nowMs });
  }

  /** Drops what was read beyond the last appended line. The file stays open, since it may have been deleted. */
  rewind(nowMs: number): void {
    const { file, position } = this;
    this.input = undefined;
    file?.seek(0);
    this.readBytes = file?.isPlain === false ? 0 : Math.min(this.readBytes, position.appended.offset);
    this.fallBehind(this.seen, nowMs);
  }

  catchUp(): void {
    this.growth = undefined;
    for (const wake of this.waiters ?? []) wake();
    this.waiters = undefined;
  }

  /** Resolves at the next `catchUp`. */
  caughtUp(): Promise<void> {
    return new Promise((resolve) => {
      this.waiters ??= [];
      this.waiters.push(resolve);
    });
  }
}
