// `fs.promises` loads at its first use, so a producer without a spool does not pay for it.
import { constants, promises as fs, fstatSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { holderOf, lock } from '@millrace/file-lock';
import { byteLengthOf } from '@millrace/protocol';
import { codeOf, type Disk, type FileEntry } from './disk';
import { appendRefused } from './refused-file';
import { awaiting, type Task } from './task';

const PRIVATE_FILE = 0o600;
const PRIVATE_DIRECTORY = 0o700;

/** Keeps the file that was last used open. */
class OpenFile {
  #path: string | null = null;
  #handle: FileHandle | null = null;

  constructor(private readonly flags: number) {}

  async use(path: string): Promise<FileHandle> {
    if (this.#handle && this.#path === path) return this.#handle;
    await this.close();
    this.#handle = await fs.open(path, this.flags, PRIVATE_FILE);
    this.#path = path;
    return this.#handle;
  }

  async close(onlyPath = this.#path): Promise<void> {
    const handle = this.#handle;
    if (!handle || onlyPath !== this.#path) return;
    this.#handle = null;
    await handle.close();
  }
}

/** A disk that fills up takes part of a write with no error. Writing the rest then gives the error. */
async function writeAll(file: FileHandle, parts: Uint8Array[], position: number): Promise<void> {
  const { bytesWritten } = await file.writev(parts, position);
  if (bytesWritten < byteLengthOf(parts))
    await writeAll(file, [Buffer.concat(parts).subarray(bytesWritten)], position + bytesWritten);
}

/** A directory on the real file system. With `syncs` off, nothing waits for the device. */
export class NodeDisk implements Disk {
  readonly #reading = new OpenFile(constants.O_RDONLY);
  readonly #writing = new OpenFile(constants.O_WRONLY | constants.O_CREAT);
  #unlock: (() => void) | undefined;

  constructor(
    private readonly directory: string,
    private readonly syncs: boolean,
  ) {}

  *lock(): Task<string | null> {
    const { directory } = this;
    const firstCreated = yield* awaiting(fs.mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY }));
    for (let path = directory; firstCreated && path.length >= firstCreated.length; path = dirname(path))
      yield* this.#syncFolder(dirname(path));
    this.#unlock ??= yield* awaiting(lock(this.#pathOf('spool')));
    return this.#unlock ? null : yield* awaiting(holderOf(this.#pathOf('spool')));
  }

  *close(): Task<void> {
    yield* awaiting(Promise.allSettled([this.#reading.close(), this.#writing.close()]));
    this.#unlock?.();
    this.#unlock = undefined;
  }

  *list(): Task<FileEntry[]> {
    const entries: FileEntry[] = [];
    for (const name of yield* awaiting(fs.readdir(this.directory))) {
      try {
        entries.push({ name, size: (yield* awaiting(fs.stat(this.#pathOf(name)))).size });
      } catch (error) {
        // `millrace spool status` looks at a directory that is in use.
        if (codeOf(error) !== 'ENOENT') throw error;
      }
    }
    return entries;
  }

  *freeBytes(): Task<number> {
    const { blocks, bavail, bsize } = yield* awaiting(fs.statfs(this.directory));
    // A file system with no fixed size reports no blocks.
    return blocks === 0 ? Infinity : bavail * bsize;
  }

  *read(name: string, position: number, into: Buffer): Task<number> {
    const file = yield* awaiting(this.#reading.use(this.#pathOf(name)));
    let filled = 0;
    for (let last = -1; last < filled && filled < into.length; ) {
      last = filled;
      filled += (yield* awaiting(file.read(into, filled, into.length - filled, position + filled))).bytesRead;
    }
    return filled;
  }

  *append(name: string, position: number, parts: Uint8Array[]): Task<void> {
    const file = yield* this.#forWriting(name);
    yield* awaiting(writeAll(file, parts, position));
    // An open file that somebody has removed still takes writes. Its link count is in memory, so this does not wait.
    if (fstatSync(file.fd).nlink > 0) return;
    yield* awaiting(this.#writing.close());
    yield* awaiting(fs.stat(this.#pathOf(name)));
  }

  *truncate(name: string, size: number): Task<void> {
    yield* awaiting((yield* this.#forWriting(name)).truncate(size));
  }

  *sync(name: string): Task<void> {
    if (this.syncs) yield* awaiting((yield* this.#forWriting(name)).datasync());
  }

  *writeFile(name: string, parts: Uint8Array[]): Task<void> {
    const file = yield* awaiting(fs.open(this.#pathOf(name), 'w', PRIVATE_FILE));
    try {
      yield* awaiting(writeAll(file, parts, 0));
      if (this.syncs) yield* awaiting(file.datasync());
    } finally {
      yield* awaiting(file.close());
    }
  }

  *rename(from: string, to: string): Task<void> {
    yield* this.#closeFile(to);
    yield* awaiting(fs.rename(this.#pathOf(from), this.#pathOf(to)));
  }

  *remove(name: string): Task<void> {
    yield* this.#closeFile(name);
    yield* awaiting(fs.rm(this.#pathOf(name), { force: true }));
  }

  *syncDirectory(): Task<void> {
    yield* this.#syncFolder(this.directory);
  }

  *keepRefused(lines: string, maxBytes: number): Task<boolean> {
    const isKept = yield* awaiting(appendRefused(this.directory, Buffer.from(lines), maxBytes));
    if (isKept) yield* this.syncDirectory();
    return isKept;
  }

  /** Windows cannot open a folder, and records its changes without being asked. */
  *#syncFolder(path: string): Task<void> {
    if (!this.syncs || process.platform === 'win32') return;
    const folder = yield* awaiting(fs.open(path, 'r'));
    yield* awaiting(folder.sync().finally(() => folder.close()));
  }

  *#closeFile(name: string): Task<void> {
    const path = this.#pathOf(name);
    yield* awaiting(Promise.all([this.#reading.close(path), this.#writing.close(path)]));
  }

  #forWriting(name: string): Task<FileHandle> {
    return awaiting(this.#writing.use(this.#pathOf(name)));
  }

  #pathOf(name: string): string {
    return join(this.directory, name);
  }
}
