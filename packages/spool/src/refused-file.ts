import { createReadStream, promises as fs } from 'node:fs';
import { join } from 'node:path';
import { lock } from '@millrace/file-lock';
import { codeOf } from './disk';

export const REFUSED_FILE = 'refused.jsonl';
/** A drain renames the file like this before it reads, so that a running producer starts a new one. */
const CLAIMED_FILE = /^refused\.\d+\.jsonl$/;
const LINE_FEED = 10;
const LOCK_ATTEMPTS = 100;
const LOCK_PAUSE_MS = 20;

/** The lock is held only for one append or one rename, so no line can go into a file that has been claimed. */
async function whileLocked<T>(path: string, action: () => Promise<T>): Promise<T> {
  for (let attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
    const unlock = await lock(path);
    if (unlock) return action().finally(unlock);
    await new Promise((resolve) => setTimeout(resolve, Math.random() * LOCK_PAUSE_MS));
  }
  throw Object.assign(new Error(`another process keeps "${path}" locked`), { code: 'EBUSY' });
}

/** Returns false if the file has `maxBytes` already. */
export function appendRefused(directory: string, lines: Buffer, maxBytes: number): Promise<boolean> {
  const path = join(directory, REFUSED_FILE);
  return whileLocked(path, async () => {
    const file = await fs.open(path, 'a+', 0o600);
    try {
      const { size } = await file.stat();
      if (size >= maxBytes) return false;
      // A kill, or an editor, may have left the last line without its end.
      const isEnded =
        size === 0 || (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer[0] === LINE_FEED;
      await file
        .appendFile(isEnded ? lines : Buffer.concat([Buffer.of(LINE_FEED), lines]))
        .then(() => file.datasync())
        .catch(async (error) => {
          await file.truncate(size);
          throw error;
        });
      return true;
    } finally {
      await file.close();
    }
  });
}

async function claimedFilesIn(directory: string): Promise<string[]> {
  const names = (await fs.readdir(directory)).filter((name) => CLAIMED_FILE.test(name));
  return names.sort((one, other) => one.length - other.length || (one < other ? -1 : 1));
}

/** Two drains must not send the same claimed files. */
export const lockForResending = (directory: string): ReturnType<typeof lock> =>
  lock(join(directory, 'resending'));

/** Returns the files to send again, oldest first. They include those that an interrupted drain has left. */
export async function claimRefused(directory: string): Promise<string[]> {
  const path = join(directory, REFUSED_FILE);
  const last = Number((await claimedFilesIn(directory)).at(-1)?.split('.')[1] ?? 0);
  await whileLocked(path, () => fs.rename(path, join(directory, `refused.${last + 1}.jsonl`))).catch(
    ignoreMissing,
  );
  return (await claimedFilesIn(directory)).map((name) => join(directory, name));
}

/** How many lines wait to be sent again. */
export async function countRefused(directory: string): Promise<number> {
  let lines = 0;
  async function count(name: string): Promise<void> {
    for await (const chunk of createReadStream(join(directory, name)))
      for (let at = chunk.indexOf(LINE_FEED); at >= 0; at = chunk.indexOf(LINE_FEED, at + 1)) lines++;
  }
  for (const name of [REFUSED_FILE, ...(await claimedFilesIn(directory))])
    await count(name).catch(ignoreMissing);
  return lines;
}

function ignoreMissing(error: unknown): void {
  if (codeOf(error) !== 'ENOENT') throw error;
}
