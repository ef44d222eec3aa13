import { type BigIntStats, readdirSync, realpathSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, parse } from 'node:path';

export interface Found {
  path: string;
  stats: BigIntStats;
}

/** What tells a file from all others, whatever its name. Device numbers change at a restart, so none is kept. */
export interface Identity {
  inode: string;
  /** When the file was created: a reused inode has another. Null if the file system does not say. */
  bornNs: string | null;
}

/** A file's size and time of change. While they stay, so has its content. */
export interface Stamp {
  size: number;
  modifiedNs: string;
}

export function statOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true });
  } catch {
    return undefined;
  }
}

/** Without `statx`, Node gives every file's time of change as its time of birth. */
const systemKnowsBirths = ['/', '/dev', tmpdir(), '.']
  .map(statOf)
  .some((stats) => stats && stats.birthtimeNs !== stats.ctimeNs);

export function identityOf({ ino, birthtimeNs }: BigIntStats): Identity {
  return { inode: String(ino), bornNs: systemKnowsBirths && birthtimeNs > 0n ? String(birthtimeNs) : null };
}

export function sameIdentity(a: Identity, b: Identity): boolean {
  return a.inode === b.inode && (a.bornNs === null || b.bornNs === null || a.bornNs === b.bornNs);
}

export function sameFile(a: BigIntStats | undefined, b: BigIntStats): boolean {
  return a?.ino === b.ino && a.dev === b.dev;
}

export function stampOf({ size, mtimeNs }: BigIntStats): Stamp {
  return { size: Number(size), modifiedNs: String(mtimeNs) };
}

export function oldestFirst(a: Found, b: Found): number {
  return Number(a.stats.mtimeNs - b.stats.mtimeNs) || Number(a.stats.birthtimeNs - b.stats.birthtimeNs);
}

/** Rotation happens where a link points. */
export function followLink(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}

/** Undefined if the folder cannot be read. */
export function filesIn(folder: string, accept = (_name: string) => true): Found[] | undefined {
  try {
    return readdirSync(folder)
      .filter(accept)
      .map((name) => ({ path: join(folder, name), stats: statOf(join(folder, name)) }))
      .filter((found): found is Found => found.stats?.isFile() === true);
  } catch {
    return undefined;
  }
}

/** True of `app.log.1`, `app.log-20260101.gz` and `app-1.log`, for `app.log`. */
export function isRotatedName(name: string, original: string): boolean {
  const stem = parse(original).name;
  return name !== original && name.startsWith(stem) && /[._-]/.test(name.charAt(stem.length));
}

/** A copy is made after most writes to its original, but not after all, and some tools round its time. */
const COPY_SLACK_NS = 2_000_000_000n;

/** Files that rotation may have made from the one at `path` since it last changed, newest first. */
export function possibleCopies(path: string, modifiedNs: bigint): Found[] {
  const original = followLink(path);
  return (filesIn(dirname(original), (name) => isRotatedName(name, basename(original))) ?? [])
    .filter(({ stats }) => stats.mtimeNs >= modifiedNs - COPY_SLACK_NS)
    .sort(oldestFirst)
    .reverse();
}
