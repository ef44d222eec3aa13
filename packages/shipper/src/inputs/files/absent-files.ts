import { type Dir, opendirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Position } from '../../checkpoint/positions';
import type { Context } from './context';
import { wasSaved } from './deleted-folder';
import { ListMap } from './file-index';
import { findByIdentity, Listings, statOf } from './folder';
import type { TrackedFile } from './tracked-file';

/** Volumes that never come back must not make the checkpoint grow for ever. */
const MAX_ABSENT = 10_000;

/** A folder may only seem to be back, as when a program writes to a bare mount point. So its files are awaited this long. */
const AWAIT_MS = 24 * 3_600_000;

interface Absence {
  tracked: TrackedFile;
  /** The path under which `byPath` has it. Claiming the position may change its own. */
  path: string;
  /** When, by the wall clock, its folder was last seen to be away. */
  awayMs: number;
}

/** Keeps the positions of files that have left with their volume, or with the folder in which the input's search begins. */
export class AbsentFiles {
  private readonly all = new Map<Position, Absence>();
  private readonly byPath = new ListMap<Absence>();

  constructor(
    private readonly context: Context,
    private readonly onBack: (position: Position) => void,
  ) {}

  /** Returns whether the file, which is gone, may come back. Its position is then left unclaimed. */
  keep(tracked: TrackedFile): boolean {
    if (!this.isAway(tracked)) return false;
    const { position } = tracked;
    const earlier = this.all.get(position);
    if (earlier) this.take(earlier);
    const absence = { tracked, path: position.path, awayMs: this.context.run.clock.wallMs() };
    this.context.unclaimed.add(position);
    this.all.set(position, absence);
    this.byPath.add(absence.path, absence);
    if (this.all.size > MAX_ABSENT) this.forget(this.all.values().next().value as Absence);
    return true;
  }

  /** Call when an unknown file is at this path. One that had the path before may be back under a rotated name. */
  lookBeside(path: string, listings: Listings): void {
    for (const absence of this.byPath.get(path) ?? []) this.look(absence, listings);
    // Each search lists the whole folder, so any further one is left to `review`.
    this.byPath.delete(path);
  }

  /** Looks for one file at each step. */
  *review(): Generator<void> {
    const listings = new Listings();
    for (const absence of this.all.values()) yield this.look(absence, listings);
  }

  private look(absence: Absence, listings: Listings): void {
    const { position, lastPath } = absence.tracked;
    const nowMs = this.context.run.clock.wallMs();
    if (!this.context.unclaimed.all.has(position)) this.take(absence);
    else if (this.isAway(absence.tracked)) absence.awayMs = nowMs;
    else if (findByIdentity(lastPath, position.identity, listings)) {
      this.take(absence);
      this.onBack(position);
    } else if (nowMs - absence.awayMs > AWAIT_MS) this.forget(absence);
  }

  /** Returns false if an input has claimed the position already. */
  private take(absence: Absence): boolean {
    this.all.delete(absence.tracked.position);
    this.byPath.remove(absence.path, absence);
    return this.context.unclaimed.all.delete(absence.tracked.position);
  }

  private forget(absence: Absence): void {
    if (this.take(absence)) this.context.positions.remove(absence.tracked.position);
  }

  /** The device is unknown if this run has not seen the file, as when its volume is mounted after the start. */
  isAway({ lastPath, device }: TrackedFile): boolean {
    if (device === undefined && !this.context.plan.follow) return false;
    if (wasSaved(lastPath, this.context.deletedFolder)) return false;
    for (let folder = dirname(lastPath); ; folder = dirname(folder)) {
      const stats = statOf(folder);
      // On an overlay a file's device can differ from its folder's, but only a bare mount point is empty too.
      if (stats) return stats.dev !== device && isEmpty(folder);
      if (this.context.input.operands.bases.has(folder) || folder === dirname(folder)) return true;
    }
  }
}

function isEmpty(folder: string): boolean {
  let entries: Dir | undefined;
  try {
    entries = opendirSync(folder);
    return entries.readSync() === null;
  } catch {
    return true;
  } finally {
    entries?.closeSync();
  }
}
