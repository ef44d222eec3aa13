import { dirname } from 'node:path';
import type { Position, Positions } from '../../checkpoint/positions';
import { isJournal } from '../../checkpoint/saved';
import { type Identity, Listings, sameIdentity } from './folder';
import { possibleCopies } from './rotated-names';

/** A dry run has no topic, and takes the positions of any. */
const isFor = (position: Position, topic: string | undefined) =>
  topic === undefined || position.topic === topic;

/** The checkpoint's positions that no input of this run has taken. An earlier run may have named other files. */
export class UnclaimedPositions {
  readonly all: Set<Position>;
  private byInode?: Map<string | undefined, Position[]>;

  constructor(private readonly positions: Positions) {
    this.all = new Set([...positions.all].filter((position) => !isJournal(position)));
  }

  get size(): number {
    return this.all.size;
  }

  add(position: Position): void {
    this.all.add(position);
    this.byInode = undefined;
  }

  takeCovered(topic: string | undefined, covers: (path: string) => boolean): Position[] {
    const taken = [...this.all].filter((position) => isFor(position, topic) && covers(position.path));
    for (const position of taken) this.all.delete(position);
    return taken;
  }

  /** For a file that was shipped under a name that this run does not have. */
  takeByIdentity(topic: string | undefined, identity: Identity): Position | undefined {
    if (!this.byInode) {
      this.byInode = new Map();
      for (const position of this.all) {
        const inode = position.identity?.inode;
        this.byInode.set(inode, [...(this.byInode.get(inode) ?? []), position]);
      }
    }
    return this.byInode
      .get(identity.inode)
      ?.find(
        (position) =>
          isFor(position, topic) &&
          sameIdentity(position.identity as Identity, identity) &&
          this.all.delete(position),
      );
  }

  /** Removes those whose files are gone and have left no possible copy, or a checkpoint would grow for ever. */
  forgetGone(warn: (message: string) => void): void {
    const listings = new Listings();
    for (const position of this.all) {
      const { path, movedTo, identity, seenNs, appended } = position;
      const folder = dirname(movedTo ?? path);
      if (!listings.names(folder) || (identity && listings.withInode(folder, identity.inode))) continue;
      if (possibleCopies([path, movedTo ?? path], BigInt(seenNs), listings).length > 0) continue;
      this.all.delete(position);
      this.positions.remove(position);
      if (!appended.finished) warn(goneMessage(path, appended.lines));
    }
  }
}

export const goneMessage = (name: string, lines: number) =>
  `The earlier ${name} is gone. If it had lines after line ${lines}, they were not shipped.`;
