import { readFileSync } from 'node:fs';
import { isFileOf } from './file-index';
import { isMissing } from './folder';
import { LogFile } from './log-file';
import type { TrackedFile } from './tracked-file';

const DEFAULT_LIMIT = 1024;

/** Descriptors that are left for sockets, threads, the checkpoint and files that are open for a moment. */
const RESERVED = 64;

/** Node raises the process's limit as far as it may when it starts. Only Linux tells the result cheaply. */
function processLimit(): number {
  try {
    return Number(
      /^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1] ?? Infinity,
    );
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}

/** What is risked by closing a file. One that is deleted and has unacknowledged text is never closed to make room. */
function costOfClosing({ users, names, isBehind, isNeeded, input, file }: TrackedFile): number {
  if (users > 0) return Number.POSITIVE_INFINITY;
  if (names.length === 0) return isNeeded ? Number.POSITIVE_INFINITY : 1;
  // Text that is not plain must be decoded again from its start.
  if (input && !file?.isPlain) return 4;
  if (!isBehind) return input?.heldBytes ? 1 : 0;
  return input ? 3 : 2;
}

/** Bounds the files that all inputs together keep open. */
export class OpenFiles {
  /** The least recently used first, each with the function that closes it. */
  readonly all = new Map<TrackedFile, (tracked: TrackedFile) => void>();
  limit: number;

  constructor(
    wanted: number | undefined,
    private readonly warn: (message: string) => void,
  ) {
    const allowed = processLimit();
    const fitting = Math.max(
      1,
      wanted === undefined ? Math.min(allowed - RESERVED, allowed / 2) : allowed - RESERVED,
    );
    this.limit = Math.floor(Math.min(wanted ?? DEFAULT_LIMIT, fitting));
    if (wanted !== undefined && this.limit < wanted) {
      warn(
        `--max-open-files is lowered to ${this.limit}, because the process may open only ${allowed} (ulimit -n).`,
      );
    }
  }

  /** If the process has no descriptor left, fewer files are kept open from now on. */
  open(path: string, encoding: string | undefined): LogFile {
    try {
      return new LogFile(path, encoding);
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (!['EMFILE', 'ENFILE'].includes(code) || this.all.size === 0) throw error;
      const limit = Math.ceil(this.all.size / 2);
      if (limit < this.limit)
        this.warn(`No more files can be opened (${code}), so at most ${limit} are kept open.`);
      this.limit = Math.min(limit, this.limit);
      this.trim();
      return new LogFile(path, encoding);
    }
  }

  /** Undefined if none of its names leads to it. */
  openByName(tracked: TrackedFile, encoding: string | undefined): LogFile | undefined {
    for (const name of tracked.names) {
      try {
        const file = this.open(name, encoding);
        if (isFileOf(tracked, file.stats)) return file;
        file.close();
      } catch (error) {
        if (!isMissing(error)) throw error;
      }
    }
    return undefined;
  }

  /** Keeps it open as the most recently used, until `trim` calls `close`. */
  keep(tracked: TrackedFile, file: LogFile, close: (tracked: TrackedFile) => void): LogFile {
    tracked.file = file;
    tracked.isCompressed = file.isCompressed;
    this.all.delete(tracked);
    this.all.set(tracked, close);
    return file;
  }

  release(tracked: TrackedFile): void {
    tracked.file?.close();
    tracked.file = undefined;
    tracked.input = undefined;
    this.all.delete(tracked);
  }

  /** Closes the files that matter least, until the rest are within the limit. */
  trim(): void {
    while (this.all.size > this.limit) {
      let victim: TrackedFile | undefined;
      let lowest = Number.MAX_VALUE;
      for (const tracked of this.all.keys()) {
        const cost = costOfClosing(tracked);
        // Of those that wait for their turn, the latest will be needed last.
        if (cost > lowest) continue;
        victim = tracked;
        lowest = cost;
        if (cost === 0) break;
      }
      if (!victim) return;
      this.all.get(victim)?.(victim);
    }
  }
}
