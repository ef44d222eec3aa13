import { type Dir, opendirSync } from 'node:fs';
import { dirname } from 'node:path';
import { statOf } from './folder';
import type { TrackedFile } from './tracked-file';

/** Whether a file's volume, or the folder in which its input's search begins, has left during this run. It may come back. */
export function isAway({ lastPath, device }: TrackedFile, bases: ReadonlySet<string>): boolean {
  if (device === undefined) return false;
  for (let folder = dirname(lastPath); ; folder = dirname(folder)) {
    const stats = statOf(folder);
    // On an overlay a file's device can differ from its folder's, but only a bare mount point is empty too.
    if (stats) return stats.dev !== device && isEmpty(folder);
    if (bases.has(folder) || folder === dirname(folder)) return true;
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
