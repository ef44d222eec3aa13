import { type BigIntStats, lstatSync, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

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

/** A file's size and time of modification. While they stay, so has its content. */
export interface FileVersion {
  size: number;
  modifiedNs: string;
}

export function statOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** What is at the path itself, also if that is a link. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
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

export function versionOf({ size, mtimeNs }: BigIntStats): FileVersion {
  return { size: Number(size), modifiedNs: String(mtimeNs) };
}

export function sameVersion(a: FileVersion | null | undefined, b: FileVersion | null | undefined): boolean {
  return !!a && a.size === b?.size && a.modifiedNs === b.modifiedNs;
}

/** Rotation happens where a link points. */
export function followLink(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/** Whether the error says that nothing is at a path, and not merely that it cannot be reached just now. */
export const isMissing = (error: unknown) =>
  ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '');

/** Why the path cannot be looked at, as for lack of permission. Undefined if it can, or if nothing is there. */
export function obstacleAt(path: string): Error | undefined {
  try {
    statSync(path, { throwIfNoEntry: false });
    return undefined;
  } catch (error) {
    return isMissing(error) ? undefined : (error as Error);
  }
}

/** Lists each folder once, for work that asks about many files. Make a new one for new work. */
export class Listings {
  private readonly namesIn = new Map<string, string[] | undefined>();
  private readonly inodesIn = new Map<string, Map<string, Found>>();

  /** Empty if the folder is gone, and undefined if it cannot be read. */
  names(folder: string): string[] | undefined {
    if (!this.namesIn.has(folder)) {
      try {
        this.namesIn.set(folder, readdirSync(folder));
      } catch (error) {
        this.namesIn.set(folder, isMissing(error) ? [] : undefined);
      }
    }
    return this.namesIn.get(folder);
  }

  files(folder: string, accept: (name: string) => boolean): Found[] {
    return (this.names(folder) ?? [])
      .filter(accept)
      .map((name) => ({ path: join(folder, name), stats: statOf(join(folder, name)) }))
      .filter((found): found is Found => found.stats?.isFile() === true);
  }

  withInode(folder: string, inode: string): Found | undefined {
    let files = this.inodesIn.get(folder);
    files ??= new Map(this.files(folder, () => true).map((found) => [String(found.stats.ino), found]));
    this.inodesIn.set(folder, files);
    return files.get(inode);
  }
}

/** The file that was at this path, under whatever name it has in that folder now. */
export function findByIdentity(
  path: string,
  identity: Identity | null,
  listings: Listings,
): Found | undefined {
  if (!identity) return undefined;
  const stats = statOf(path);
  if (stats && sameIdentity(identity, identityOf(stats))) return { path, stats };
  const found = listings.withInode(dirname(path), identity.inode);
  return found && sameIdentity(identity, identityOf(found.stats)) ? found : undefined;
}
