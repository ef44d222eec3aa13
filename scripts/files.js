import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** The private packages that lie outside `packages/`, by their names after `@millrace/`. */
export const OUTSIDE_PACKAGES = new Map([['shared-memory', 'shared-memory']]);

export const folderOfPackage = (name) => OUTSIDE_PACKAGES.get(name) ?? `packages/${name}`;

const isGenerated = (name) => ['.git', '.cache', 'dist', 'node_modules'].includes(name);

/** The project's own files, as paths from its root. A source archive has no git to ask. */
export function projectFiles(base = root, prefix = '') {
  return readdirSync(join(base, prefix), { withFileTypes: true })
    .filter(({ name }) => !isGenerated(name))
    .flatMap((entry) =>
      entry.isDirectory() ? projectFiles(base, `${prefix}${entry.name}/`) : prefix + entry.name,
    );
}

/** The directory is inside the checkout, so that files in it find our dependencies. */
export async function inScratchDirectory(work) {
  mkdirSync(join(root, '.cache'), { recursive: true });
  const directory = mkdtempSync(join(root, '.cache/scratch-'));
  try {
    return await work(directory);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
