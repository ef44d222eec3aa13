import { closeSync, constants, fdatasync, openSync, writeFileSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/** On Windows a virus scanner or an indexer holds a new file for a moment, and a rename fails meanwhile. */
const BUSY_CODES = ['EPERM', 'EACCES', 'EBUSY'];
const RETRY_DELAYS_MS = [10, 20, 50, 100, 200, 400, 800, 1600];

/** After a crash or a power cut at any point, the file is wholly the old one or wholly the new. */
export async function replaceDurably(path: string, draft: string, text: Buffer): Promise<void> {
  try {
    await synced(draft, 'w', text);
    await whenNotBusy(() => rename(draft, path));
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    throw error;
  }
  if (process.platform !== 'win32') await synced(dirname(path), 'r');
}

/**
 * Fails with ENOENT if the file is gone, unless it is to be created. Only its owner may then read it.
 * Only the wait for the disk is asynchronous: while a backlog is read, each such step takes as long as a block.
 */
export async function appendDurably(path: string, text: Buffer, ifGone?: 'create'): Promise<void> {
  const flags = ifGone ? 'a' : constants.O_WRONLY | constants.O_APPEND;
  const fd = await whenNotBusy(() => openSync(path, flags, 0o600));
  try {
    writeFileSync(fd, text);
    await promisify(fdatasync)(fd);
  } finally {
    closeSync(fd);
  }
}

async function synced(path: string, flags: string, text?: Buffer): Promise<void> {
  const handle = await whenNotBusy(() => open(path, flags));
  try {
    if (text !== undefined) await handle.writeFile(text);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

async function whenNotBusy<T>(attempt: () => T | Promise<T>): Promise<T> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await attempt();
    } catch (error) {
      if (!BUSY_CODES.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
      await sleep(delayMs);
    }
  }
  return attempt();
}
