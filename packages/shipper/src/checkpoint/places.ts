import type { BigIntStats } from 'node:fs';
import { resolve } from 'node:path';
import { type Identity, identityOf, sameIdentity, stampOf } from '../input/folder';
import { NO_PROGRESS, type Progress, type SavedFile } from './format';

/** Where the shipper stands in one file. */
export interface Place {
  path: string;
  identity: Identity;
  seenNs: string;
  /** Handed to the producer. Replaced, never changed, so that it can be kept as a snapshot. */
  appended: Progress;
  /** Only this is saved. */
  acknowledged: Progress;
  /** The device on which this run has the file open. */
  openOn?: bigint;
}

/** Every known file's place, in the order in which they were found. */
export class Places {
  readonly all = new Set<Place>();
  private readonly byInode = new Map<string, Place[]>();

  constructor(saved: readonly SavedFile[]) {
    for (const { path, inode, bornNs, seenNs, offset, lines, crc32, finished } of saved) {
      this.insert(path, { inode, bornNs }, seenNs, { offset, lines, crc32, finished });
    }
  }

  add(path: string, stats: BigIntStats): Place {
    return this.insert(resolve(path), identityOf(stats), String(stats.mtimeNs), NO_PROGRESS);
  }

  remove(place: Place): void {
    this.all.delete(place);
    this.unindex(place);
  }

  /** The place now belongs to a copy of its file. */
  move(place: Place, stats: BigIntStats): void {
    this.unindex(place);
    place.identity = identityOf(stats);
    this.index(place);
  }

  /** More than one only if file systems share inode numbers and give no times of birth. */
  of(stats: BigIntStats): Place[] {
    const identity = identityOf(stats);
    return (this.byInode.get(identity.inode) ?? []).filter((place) => sameIdentity(place.identity, identity));
  }

  /** Whether this run has opened the file, under whatever name. */
  isOpen(stats: BigIntStats): boolean {
    return this.of(stats).some((place) => place.openOn === stats.dev);
  }

  /** Whether the file was read to its end, and has not changed since. */
  isFinished(stats: BigIntStats): boolean {
    const { size, modifiedNs } = stampOf(stats);
    return this.of(stats).some(
      ({ appended: { finished } }) => finished?.size === size && finished.modifiedNs === modifiedNs,
    );
  }

  /** Call the result once everything appended before now has been acknowledged. */
  snapshot(): () => void {
    const snapshot = [...this.all].map((place) => ({ place, progress: place.appended }));
    return () => {
      for (const { place, progress } of snapshot) place.acknowledged = progress;
    };
  }

  toSaved(): SavedFile[] {
    return [...this.all].map(({ path, identity, seenNs, acknowledged }) => ({
      path,
      ...identity,
      seenNs,
      ...acknowledged,
    }));
  }

  private insert(path: string, identity: Identity, seenNs: string, progress: Progress): Place {
    const place = { path, identity, seenNs, appended: progress, acknowledged: progress };
    this.all.add(place);
    this.index(place);
    return place;
  }

  private index(place: Place): void {
    this.byInode.set(place.identity.inode, [...(this.byInode.get(place.identity.inode) ?? []), place]);
  }

  private unindex(place: Place): void {
    const others = this.byInode.get(place.identity.inode)?.filter((other) => other !== place) ?? [];
    if (others.length > 0) this.byInode.set(place.identity.inode, others);
    else this.byInode.delete(place.identity.inode);
  }
}
