import { type BigIntStats, type Dir, opendirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Position } from '../../checkpoint/positions';
import type { Context } from './context';
import { identityOf, Listings, sameIdentity, statOf } from './folder';
import type { TrackedFile } from './tracked-file';

/** Volumes that never come back must not make the checkpoint grow for ever. */
const MAX_ABSENT = 10_000;

/** Keeps the positions of files that have left with their volume, or with the folder in which the input's search begins. */
export class AbsentFiles {
  private readonly all = new Map<Position, TrackedFile>();

  constructor(private readonly context: Context) {}

  /** Returns whether the file, which is gone, may come back. Its position is then left unclaimed. */
  keep(tracked: TrackedFile): boolean {
    if (!this.isAway(tracked)) return false;
    this.context.unclaimed.add(tracked.position);
    this.all.delete(tracked.position);
    this.all.set(tracked.position, tracked);
    if (this.all.size > MAX_ABSENT) this.forget(this.all.keys().next().value as Position);
    return true;
  }

  /** Forgets those whose folder is back without them, one at each step. */
  *review(): Generator<void> {
    const listings = new Listings();
    for (const [position, tracked] of this.all) {
      if (!this.context.unclaimed.all.has(position) || (!this.isAway(tracked) && !isBack(tracked, listings)))
        this.forget(position);
      yield;
    }
  }

  private forget(position: Position): void {
    const { unclaimed, positions } = this.context;
    this.all.delete(position);
    if (unclaimed.all.delete(position)) positions.remove(position);
  }

  private isAway({ lastPath, device }: TrackedFile): boolean {
    if (device === undefined) return false;
    for (let folder = dirname(lastPath); ; folder = dirname(folder)) {
      const stats = statOf(folder);
      // On an overlay a file's device can differ from its folder's, but only a bare mount point is empty too.
      if (stats) return stats.dev !== device && isEmpty(folder);
      if (this.context.input.operands.bases.has(folder) || folder === dirname(folder)) return true;
    }
  }
}

/** Under any name. It is claimed when the watcher reports it. */
function isBack({ lastPath, position: { identity } }: TrackedFile, listings: Listings): boolean {
  const isIt = (stats: BigIntStats | undefined) =>
    !!stats && !!identity && sameIdentity(identity, identityOf(stats));
  return isIt(statOf(lastPath)) || isIt(listings.withInode(dirname(lastPath), identity?.inode ?? '')?.stats);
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
