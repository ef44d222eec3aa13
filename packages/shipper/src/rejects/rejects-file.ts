import {
  type BigIntStats,
  closeSync,
  fdatasync,
  fstatSync,
  ftruncateSync,
  openSync,
  writeFileSync,
} from 'node:fs';
import { promisify } from 'node:util';
import { UsageError } from '@millrace/contract';
import { sleep } from '../clock';
import { size } from '../figures';
import { sameFile, statOf } from '../inputs/files/folder';
import type { Run } from '../run';
import { formatEntry, type Rejected } from './entry';

const RETRY_MS = 1000;

export interface RejectsOptions {
  path: string;
  /** The checkpoint's file has entries, and is made when it is first needed. One that the user names has bare lines. */
  form: 'entries' | 'lines';
  mode: number;
  maxBytes: number;
  /** Whether a write that fails is tried again. Otherwise it throws. */
  retries: boolean;
}

/** Bad lines as they were, so that they can be mended and shipped. The file may be moved away at any time. */
export class RejectsFile {
  private open?: { fd: number; stats: BigIntStats };
  private sizeBytes = 0;
  private isDirty = false;
  private syncing: Promise<unknown> = Promise.resolve();
  /** What could not be written yet, and why. No checkpoint may pass these lines. */
  private unwritten: Uint8Array[] = [];
  private failure?: string;
  private roomMade?: Promise<void>;

  constructor(
    private readonly options: RejectsOptions,
    private readonly run: Run,
  ) {
    this.sizeBytes = Number(statOf(options.path)?.size ?? 0);
    if (options.form === 'lines') this.reopenIfMoved();
  }

  get isFull(): boolean {
    return this.hasUnwritten || this.sizeBytes >= this.options.maxBytes;
  }

  get hasUnwritten(): boolean {
    return this.unwritten.length > 0;
  }

  /** Takes the lines even if the file is full. Their reader must then wait for `room`. */
  add(lines: readonly Rejected[]): void {
    const hadFailed = this.hasUnwritten;
    const isBare = this.options.form === 'lines';
    this.unwritten.push(Buffer.concat(lines.map((line) => (isBare ? line.bytes : formatEntry(line)))));
    if (!hadFailed) this.write();
    if (this.failure && !this.options.retries) throw new Error(this.failure);
  }

  /** Resolves once the file is not full, or the run stops. `file` is named as the one that waits. */
  room(file: string): Promise<void> {
    this.roomMade ??= this.awaitRoom(file).finally(() => {
      this.roomMade = undefined;
    });
    return this.roomMade;
  }

  /** Resolves to true once all lines are written, or to false if the run stops before that. */
  async written(): Promise<boolean> {
    // A stop has one more try, since room may just have been made.
    for (let goesOn = true; goesOn && this.hasUnwritten; this.write())
      goesOn = await sleep(this.run.clock, RETRY_MS, this.run.stopped);
    return !this.hasUnwritten;
  }

  /** A checkpoint may pass a bad line only once it is safe here. */
  sync(): Promise<unknown> {
    const { open } = this;
    if (this.isDirty && open?.stats.isFile()) {
      const sync = () => promisify(fdatasync)(open.fd);
      this.syncing = this.syncing.then(sync, sync);
    }
    this.isDirty = false;
    return this.syncing;
  }

  /** Lets go of a file that has been rotated away. */
  reopen(): void {
    try {
      if (this.open) this.reopenIfMoved();
    } catch (error) {
      this.run.warn((error as Error).message);
    }
  }

  /** Throws if no file can be opened at the path. */
  private reopenIfMoved(): void {
    const { path, form, mode } = this.options;
    if (this.open && sameFile(statOf(path), this.open.stats)) return;
    let fd: number;
    try {
      fd = openSync(path, 'a', mode);
    } catch (error) {
      throw new UsageError(`The rejects file ${path} cannot be opened: ${(error as Error).message}`);
    }
    void this.close();
    this.open = { fd, stats: fstatSync(fd, { bigint: true }) };
    // A kill may have cut the last entry short, and a blank line does no harm.
    if (form === 'entries' && this.open.stats.size > 0n) this.unwritten.unshift(Buffer.from('\n'));
  }

  async close(): Promise<void> {
    const { open } = this;
    const synced = this.sync();
    this.open = undefined;
    await synced.catch(() => {});
    if (open) closeSync(open.fd);
  }

  private write(): void {
    try {
      this.reopenIfMoved();
      const { fd, stats } = this.open as NonNullable<typeof this.open>;
      const bytes = Buffer.concat(this.unwritten);
      this.sizeBytes = fstatSync(fd).size;
      try {
        writeFileSync(fd, bytes);
      } catch (error) {
        // A part of a line must not stay before the whole.
        if (stats.isFile()) ftruncateSync(fd, this.sizeBytes);
        throw error;
      }
      this.sizeBytes += bytes.length;
      this.unwritten = [];
      this.isDirty = true;
      this.failure = undefined;
    } catch (error) {
      const { message } = error as Error;
      this.failure =
        error instanceof UsageError
          ? message
          : `The rejects file ${this.options.path} cannot be written: ${message}`;
    }
  }

  private async awaitRoom(file: string): Promise<void> {
    const { path, maxBytes } = this.options;
    const { clock, problems, stopped, warn } = this.run;
    const cause = this.failure
      ? `${this.failure}.`
      : `The rejects file ${path} has reached ${size(maxBytes)}. Mend the cause and run the agent with --ship-rejects, or move the file away.`;
    const problem = `${file} waits at a bad line, and so does any other file that has one. ${cause}`;
    problems.set(this, problem);
    warn(problem);
    while (this.isFull && (await sleep(clock, RETRY_MS, stopped))) {
      if (this.hasUnwritten) this.write();
      else this.sizeBytes = Number(statOf(path)?.size ?? 0);
    }
    problems.delete(this);
  }
}
