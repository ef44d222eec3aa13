import { readFileSync } from 'node:fs';
import { open, rename } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { UsageError } from '@millrace/contract';
import { followLink } from '../input/folder';
import { formatCheckpoint, parseCheckpoint, type SavedFile } from './format';
import { lock } from './lock';

export const draftOf = (path: string) => `${path}.tmp`;

/** Empty if there is no checkpoint yet. */
export function readCheckpoint(path: string, topic: string | undefined): SavedFile[] {
  let text: string;
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw new Error(`The checkpoint ${path} cannot be read: ${(error as Error).message}`);
  }
  const saved = parseCheckpoint(text, path);
  if (topic !== undefined && saved.topic !== topic) {
    throw new UsageError(
      `The checkpoint ${path} is for the topic "${saved.topic}", not "${topic}". Give each topic its own.`,
    );
  }
  return saved.files;
}

/** The checkpoint file, locked for writing. */
export class CheckpointStore {
  private lastWrite: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly path: string,
    private readonly topic: string,
    private readonly unlock: () => void,
  ) {}

  static async open(givenPath: string, topic: string): Promise<CheckpointStore> {
    const path = followLink(resolve(givenPath));
    const unlock = await lock(path).catch((error) => {
      throw new Error(
        `The checkpoint ${givenPath} cannot be locked (${error.code ?? error.message}). ` +
          'Its folder must exist, be writable, and be able to hold a Unix socket.',
      );
    });
    if (unlock) return new CheckpointStore(path, topic, unlock);
    throw new Error(`Another shipper is using the checkpoint ${givenPath}. Stop it, or name another file.`);
  }

  /** `files` is asked when the write begins, so a later write never holds an earlier state. */
  save(files: () => SavedFile[]): Promise<void> {
    const write = this.lastWrite.then(() =>
      this.write(formatCheckpoint({ topic: this.topic, files: files() })),
    );
    this.lastWrite = write.catch(() => {});
    return write.catch((error) => {
      throw new Error(`The checkpoint ${this.path} cannot be written: ${error.message}`);
    });
  }

  async close(): Promise<void> {
    await this.lastWrite;
    this.unlock();
  }

  /** After a crash or a power cut at any point, the file is wholly the old one or wholly the new. */
  private async write(text: string): Promise<void> {
    await synced(draftOf(this.path), text);
    await rename(draftOf(this.path), this.path);
    if (process.platform !== 'win32') await synced(dirname(this.path));
  }
}

async function synced(path: string, text?: string): Promise<void> {
  const handle = await open(path, text === undefined ? 'r' : 'w');
  try {
    if (text !== undefined) await handle.writeFile(text);
    await handle.sync();
  } finally {
    await handle.close();
  }
}
