import { basename, dirname } from 'node:path';
import { isFileOf } from './file-index';
import { type Found, followLink, type Listings } from './folder';
import { continuesName, stemOf } from './rotated-names';
import type { TrackedFile } from './tracked-file';

export type Search = 'any name' | 'rotated name';

/** Looks for a file that has lost its names, in the folders where it was. */
export function searchFor(tracked: TrackedFile, listings: Listings, search: Search): Found | undefined {
  const { identity, path } = tracked.position;
  if (!identity) return undefined;
  for (const known of new Set([tracked.lastPath, followLink(path)])) {
    const [folder, name] = [dirname(known), basename(known)];
    const stem = stemOf(name);
    const candidates =
      search === 'any name'
        ? [listings.withInode(folder, identity.inode)]
        : listings.files(folder, (other) => other === name || continuesName(other, stem));
    const found = candidates.find((candidate) => candidate && isFileOf(tracked, candidate.stats));
    if (found) return found;
  }
  return undefined;
}

/** What `FileLocation.movedTo` is for a file that was found at `path`, and that `name` leads to now. */
export function movedTo(path: string, name: string): string | null {
  const real = followLink(name);
  return real === path ? null : real;
}
