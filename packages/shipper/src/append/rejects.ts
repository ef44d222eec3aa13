import { closeSync, fdatasync, fstatSync, openSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { UsageError } from '@millrace/contract';

/** Bad lines as they were, so that they can be mended and shipped. Added to, never overwritten. */
export class Rejects {
  private readonly fd: number;
  private isDirty = false;

  constructor(private readonly path: string) {
    try {
      this.fd = openSync(path, 'a');
    } catch (error) {
      throw new UsageError(`The rejects file ${path} cannot be opened: ${(error as Error).message}`);
    }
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
    if (!this.isDirty) return;
    this.isDirty = false;
    if (fstatSync(this.fd).isFile()) await promisify(fdatasync)(this.fd);
  }

  close(): void {
    closeSync(this.fd);
  }
}
