import type { BigIntStats } from 'node:fs';
import { basename, dirname } from 'node:path';
import { identityOf, sameIdentity, statOf } from './folder';
import {
  hasRotatedName,
  liveNameOf,
  livePathOf,
  pathWithoutInnerNumber,
  possibleStems,
  stemOf,
} from './rotated-names';
import type { TrackedFile } from './tracked-file';

/** A map to short lists, which has no entry for an empty one. */
export class ListMap<T> extends Map<string, T[]> {
  add(key: string, item: T): void {
    const list = this.get(key);
    if (list) list.push(item);
    else this.set(key, [item]);
  }

  remove(key: string, item: T): void {
    const rest = this.get(key)?.filter((other) => other !== item) ?? [];
    if (rest.length > 0) this.set(key, rest);
    else this.delete(key);
  }
}

/** Finds tracked files by path, by identity and by the stem of their names, each without a search. */
export class FileIndex {
  /** In the order in which they were found. */
  readonly all = new Set<TrackedFile>();
  readonly byPath = new Map<string, TrackedFile>();
  private readonly byInode = new ListMap<TrackedFile>();
  private readonly byOriginal = new ListMap<TrackedFile>();
  /** By stem, and then by folder. */
  private readonly byStem = new Map<string, ListMap<TrackedFile>>();

  /** A file's position must not change its identity or its paths between `add` and `remove`. */
  add(tracked: TrackedFile): void {
    const { identity, copyOf } = tracked.position;
    if (identity) this.byInode.add(identity.inode, tracked);
    if (copyOf !== null) this.byOriginal.add(String(copyOf), tracked);
    tracked.stems = stemsOf(tracked);
    for (const [stem, folder] of tracked.stems) {
      const folders = this.byStem.get(stem) ?? new ListMap();
      this.byStem.set(stem, folders);
      folders.add(folder, tracked);
    }
  }

  remove(tracked: TrackedFile): void {
    const { identity, copyOf } = tracked.position;
    if (identity) this.byInode.remove(identity.inode, tracked);
    if (copyOf !== null) this.byOriginal.remove(String(copyOf), tracked);
    for (const [stem, folder] of tracked.stems) {
      this.byStem.get(stem)?.remove(folder, tracked);
      if (this.byStem.get(stem)?.size === 0) this.byStem.delete(stem);
    }
  }

  /** Puts the name first, as the one that was last seen to work. */
  name(tracked: TrackedFile, path: string): void {
    const before = this.byPath.get(path);
    if (before === tracked && tracked.names[0] === path) return;
    if (before) this.unname(before, path);
    tracked.names = [path, ...tracked.names];
    this.byPath.set(path, tracked);
  }

  unname(tracked: TrackedFile, path: string): void {
    tracked.names = tracked.names.filter((name) => name !== path);
    this.byPath.delete(path);
  }

  /** The path decides only if file systems share inode numbers and give no times of birth. */
  withIdentity(stats: BigIntStats, path: string): TrackedFile | undefined {
    const same = this.byInode.get(String(stats.ino))?.filter((tracked) => isFileOf(tracked, stats));
    return same?.find(({ position }) => position.path === path) ?? same?.[0];
  }

  /** Those in the path's folder from whose names rotation could have made its name. */
  relativesOf(path: string): TrackedFile[] {
    const folder = dirname(path);
    const relatives: TrackedFile[] = [];
    for (const stem of possibleStems(basename(path)))
      for (const tracked of this.byStem.get(stem)?.get(folder) ?? []) relatives.push(tracked);
    return relatives;
  }

  /** Rotation into another folder leaves no live file beside the rotated one. These have its live name elsewhere. */
  relativesElsewhere(path: string): TrackedFile[] {
    if (!hasRotatedName(path) || statOf(livePathOf(path))) return [];
    const liveName = liveNameOf(basename(path));
    const folders = this.byStem.get(stemOf(liveName))?.values() ?? [];
    return [...folders].flat().filter(({ position }) => basename(position.path) === liveName);
  }

  /** The path of the log that a file at this path is a generation of, if its name or folder hides that. Otherwise its own. */
  logPathOf(path: string): string {
    const live = pathWithoutInnerNumber(path);
    if (live !== path && statOf(live)) return live;
    const relatives = this.relativesElsewhere(path);
    if (relatives.length === 0) return path;
    const folder = dirname(path);
    const log =
      relatives.find(({ lastPath }) => dirname(lastPath) === folder) ??
      relatives.find(({ position }) => dirname(position.path) === dirname(folder)) ??
      (relatives.every(({ position }) => position.path === relatives[0].position.path)
        ? relatives[0]
        : undefined);
    return log?.position.path ?? path;
  }

  copiesOf({ position }: TrackedFile): TrackedFile[] {
    return this.byOriginal.get(String(position.id)) ?? [];
  }

  /** The generations of the same log, itself among them. */
  generationsOf(tracked: TrackedFile): readonly TrackedFile[] {
    const lists = tracked.stems.map(([stem, folder]) => this.byStem.get(stem)?.get(folder) ?? []);
    return lists.length === 1 ? lists[0] : [...new Set(lists.flat())];
  }

  /** Of those, the ones that are sure to be of its log, and are not skipped as copies. */
  originalsOf(tracked: TrackedFile): TrackedFile[] {
    return this.generationsOf(tracked).filter(
      ({ position, log }) => position.copyOf === null && log === tracked.log,
    );
  }
}

export function isFileOf({ position, device }: TrackedFile, stats: BigIntStats): boolean {
  return (
    !!position.identity &&
    (device ?? stats.dev) === stats.dev &&
    sameIdentity(position.identity, identityOf(stats))
  );
}

/** For the path under which it was found, the one that it has now, and its log's. */
function stemsOf({ position, lastPath, logPath }: TrackedFile): [stem: string, folder: string][] {
  const stems: [string, string][] = [];
  for (const path of new Set([position.path, lastPath, logPath])) {
    const [stem, folder] = [stemOf(basename(path)), dirname(path)];
    if (!stems.some(([a, b]) => a === stem && b === folder)) stems.push([stem, folder]);
  }
  return stems;
}
