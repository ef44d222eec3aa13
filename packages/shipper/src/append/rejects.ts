import { closeSync, fdatasync, fstatSync, openSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { UsageError } from '@millrace/contract';

/** Bad lines as they were, so that they can be mended and shipped. Added to, never overwritten. */
export class Rejects {
  private fd: number;
  private isDirty = false;
  private syncing: Promise<unknown> = Promise.resolve();

  constructor(private readonly path: string) {
    this.fd = this.open();
  }

  /** For a file that has been rotated. If the new one cannot be opened, this throws and the old one stays in use. */
  reopen(): void {
    const old = this.fd;
    const fresh = this.open();
    // The checkpoint may not pass the old file's last lines before they are safe, so later syncs wait for them.
    void this.sync()
      .catch(() => {})
      .finally(() => closeSync(old));
    this.fd = fresh;
  }

  write(bytes: Uint8Array | string): void {
    try {
      writeFileSync(this.fd, bytes);
    } catch (error) {
      throw new Error(`The rejects file ${this.path} cannot be written: ${(error as Error).message}`);
    }
    this.isDirty = true;
  }

  /** A checkpoint may pass a bad line only once it is safe here. */
  async sync(): Promise<void> {
    const { fd } = this;
    if (this.isDirty && fstatSync(fd).isFile())
      this.syncing = this.syncing.then(() => promisify(fdatasync)(fd));
    this.isDirty = false;
    await this.syncing;
  }

  close(): void {
    closeSync(this.fd);
  }

  private open(): number {
    try {
      return openSync(this.path, 'a');
    } catch (error) {
      throw new UsageError(`The rejects file ${this.path} cannot be opened: ${(error as Error).message}`);
    }
  }
}

/** The run's rejects files. Inputs that name the same one share it. */
export class RejectsFiles {
  private readonly byPath = new Map<string, Rejects>();

  open(path: string): Rejects {
    const rejects = this.byPath.get(resolve(path)) ?? new Rejects(path);
    this.byPath.set(resolve(path), rejects);
    return rejects;
  }

  reopen(warn: (message: string) => void): void {
    for (const rejects of this.byPath.values()) {
      try {
        rejects.reopen();
      } catch (error) {
        warn(`${(error as Error).message}. The one that was open stays in use.`);
      }
    }
  }

  async sync(): Promise<void> {
    await Promise.all([...this.byPath.values()].map((rejects) => rejects.sync()));
  }

  close(): void {
    for (const rejects of this.byPath.values()) rejects.close();
    this.byPath.clear();
  }
}
