import { statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import { counted, size } from '../../figures';
import { statOf } from './folder';
import type { TrackedFile } from './tracked-file';

/** A deleted file is normally read to its end at once. One that has waited this long is reported. */
const REPORT_AFTER_MS = 3000;

/** One that has waited this long may be given up, if its disk is short of room. */
const GIVE_UP_AFTER_MS = 30_000;

/** Deleted, with text that is not acknowledged yet. It stays open, and so keeps its room on the disk. */
export const isHeld = (tracked: TrackedFile) =>
  tracked.names.length === 0 && !!tracked.file && tracked.isNeeded;

export const bytesOf = (files: TrackedFile[]) => files.reduce((sum, { file }) => sum + (file?.size ?? 0), 0);

/** Infinite if the disk cannot be asked. */
function freeBytesBeside({ lastPath, device }: TrackedFile): number {
  let folder = dirname(lastPath);
  while (!statOf(folder) && folder !== dirname(folder)) folder = dirname(folder);
  try {
    const { bavail, bsize } = statfsSync(folder);
    return statOf(folder)?.dev === device ? bavail * bsize : Number.POSITIVE_INFINITY;
  } catch {
    return Number.POSITIVE_INFINITY;
  }
}

/** Reports held files, and keeps them from filling a disk. */
export class HeldFiles {
  private reportedBytes = 0;

  constructor(private readonly warn: (message: string) => void) {}

  /** Returns those to give up: the oldest, until the rest take no more of their disk than is free on it. */
  check(held: TrackedFile[], nowMs: number): TrackedFile[] {
    const waited = (ms: number) => held.filter(({ changedMs }) => nowMs - changedMs >= ms);
    this.report(waited(REPORT_AFTER_MS));
    const excess: TrackedFile[] = [];
    const roomOn = new Map<bigint | undefined, number>();
    for (const tracked of waited(GIVE_UP_AFTER_MS).sort((a, b) => a.changedMs - b.changedMs)) {
      const { device } = tracked;
      const room =
        roomOn.get(device) ??
        freeBytesBeside(tracked) - bytesOf(held.filter((other) => other.device === device));
      if (room < 0) excess.push(tracked);
      // What is given up is no longer held, and is also free.
      roomOn.set(device, room < 0 ? room + 2 * bytesOf([tracked]) : room);
    }
    return excess;
  }

  /** Once, and again each time the room that they take has doubled. */
  private report(held: TrackedFile[]): void {
    const bytes = bytesOf(held);
    if (bytes === 0) this.reportedBytes = 0;
    if (bytes === 0 || bytes < 2 * this.reportedBytes) return;
    this.reportedBytes = bytes;
    this.warn(
      `Holding ${counted(held.length, 'deleted file')} of ${size(bytes)} open, beginning with ${held[0].name}. ` +
        'That disk space is freed once their lines are shipped.',
    );
  }
}
