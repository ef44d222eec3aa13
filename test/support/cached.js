import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';

/** Fills a cached directory once. The rename makes that safe for processes that race. */
export async function cached(directory, fill) {
  if (existsSync(directory)) return directory;
  mkdirSync(dirname(directory), { recursive: true });
  const draft = mkdtempSync(`${directory}.draft-`);
  try {
    await fill(draft);
    renameSync(draft, directory);
  } catch (error) {
    if (!existsSync(directory))
      throw new Error(`Could not prepare ${directory}: ${error.message}${error.stdout ?? ''}`);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return directory;
}
