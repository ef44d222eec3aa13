import { dirname } from 'node:path';
import type { Place, Places } from '../../checkpoint/places';
import { isJournal } from '../../checkpoint/saved';
import { type Identity, Listings, sameIdentity } from './folder';
import { possibleCopies } from './rotated-names';

/** A dry run has no topic, and takes the places of any. */
const isFor = (place: Place, topic: string | undefined) => topic === undefined || place.topic === topic;

/** The checkpoint's places that no input of this run has taken. An earlier run may have named other files. */
export class UnclaimedPlaces {
  private readonly all: Set<Place>;
  private byInode?: Map<string | undefined, Place[]>;

  constructor(private readonly places: Places) {
    this.all = new Set([...places.all].filter((place) => !isJournal(place)));
  }

  get size(): number {
    return this.all.size;
  }

  takeCovered(topic: string | undefined, covers: (path: string) => boolean): Place[] {
    const taken = [...this.all].filter((place) => isFor(place, topic) && covers(place.path));
    for (const place of taken) this.all.delete(place);
    return taken;
  }

  /** For a file that was shipped under a name that this run does not have. */
  takeByIdentity(topic: string | undefined, identity: Identity): Place | undefined {
    if (!this.byInode) {
      this.byInode = new Map();
      for (const place of this.all) {
        const inode = place.identity?.inode;
        this.byInode.set(inode, [...(this.byInode.get(inode) ?? []), place]);
      }
    }
    return this.byInode
      .get(identity.inode)
      ?.find(
        (place) =>
          isFor(place, topic) && sameIdentity(place.identity as Identity, identity) && this.all.delete(place),
      );
  }

  /** Removes those whose files are gone and have left no possible copy, or a checkpoint would grow for ever. */
  forgetGone(warn: (message: string) => void): void {
    const listings = new Listings();
    for (const place of this.all) {
      const { path, movedTo, identity, seenNs, appended } = place;
      const folder = dirname(movedTo ?? path);
      if (!listings.names(folder) || (identity && listings.withInode(folder, identity.inode))) continue;
      if (possibleCopies([path, movedTo ?? path], BigInt(seenNs), listings).length > 0) continue;
      this.all.delete(place);
      this.places.remove(place);
      if (!appended.finished) warn(goneMessage(path, appended.lines));
    }
  }
}

export const goneMessage = (name: string, lines: number) =>
  `The earlier ${name} is gone. If it had lines after line ${lines}, they were not shipped.`;
