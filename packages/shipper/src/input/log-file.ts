import { type BigIntStats, closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { BLOCK_BYTES, type Blocks, InputError, PAUSE } from './blocks';
import { decode, SAMPLE_BYTES } from './decode';
import { possibleCopies, sameFile } from './folder';
import { checkGzip, isGzip } from './gunzip';

const MARK_BYTES = 1024;

/** Memory is reused throughout, because V8 frees a long-lived buffer only at a full collection. */
let spareBlock: Buffer | undefined;
const mark = Buffer.allocUnsafeSlow(MARK_BYTES);

/**
 * A large allocation begins 16 bytes into a page. On some AMD processors the kernel's copy from a file's
 * pages to just that place is five times as slow, so a block begins at the next cache line.
 */
const SKIPPED_BYTES = 48;

function takeBlock(bytes: number): Buffer {
  if (bytes < BLOCK_BYTES || !spareBlock)
    return Buffer.allocUnsafeSlow(SKIPPED_BYTES + bytes).subarray(SKIPPED_BYTES);
  const block = spareBlock;
  spareBlock = undefined;
  return block;
}

/** The result is valid until the next call. */
function readAt(fd: number, position: number, length: number): Buffer {
  return mark.subarray(0, readSync(fd, mark, 0, length, position));
}

/**
 * A regular file, held open so that renaming or deleting it loses nothing. Reads are synchronous:
 * this thread has nothing else to do meanwhile, and a check for truncation cannot come between them.
 */
export class LogFile {
  /** As of the last look. */
  stats: BigIntStats;
  position = 0;
  /** Whether the blocks pause at the end of the file, or end there. */
  isFollowed = false;
  /** Makes blocks small: hundreds of resumed files may each hold one until their turn comes. */
  isResuming = false;
  /** Set once the file has been truncated. With `'copied'`, reading goes on in the copy. */
  truncation?: 'copied' | 'lost';
  onTruncated = () => {};

  private fd: number;
  /** The first bytes and those last read. If the file no longer has them, it was truncated. */
  private head: Buffer;
  private readonly recent = Buffer.alloc(MARK_BYTES);

  constructor(readonly path: string) {
    this.fd = openSync(path, 'r');
    this.stats = fstatSync(this.fd, { bigint: true });
    this.head = Buffer.from(readAt(this.fd, 0, MARK_BYTES));
  }

  get isCompressed(): boolean {
    return isGzip(this.head);
  }

  close(): void {
    if (this.fd >= 0) closeSync(this.fd);
    this.fd = -1;
  }

  /** From the start, each time it is called. */
  async *text(encoding: string | undefined): Blocks {
    if (this.isCompressed) await checkGzip(this.blocks());
    yield* decode(this.blocks(), encoding);
  }

  beginsLike(other: LogFile): boolean {
    const length = Math.min(this.head.length, other.head.length);
    return length > 0 && this.head.compare(other.head, 0, length, 0, length) === 0;
  }

  /** Updates `stats`. If the file was truncated, moves to the copy that rotation made of it. */
  look(): void {
    if (this.truncation || this.fd < 0) return;
    const stats = fstatSync(this.fd, { bigint: true });
    const head = readAt(this.fd, 0, MARK_BYTES);
    const grown = head.length > this.head.length ? Buffer.from(head) : this.head;
    if (this.startsWithHead(head) && this.hasRecent(this.fd)) {
      this.stats = stats;
      this.head = grown;
    } else if (stats.size > 0n || this.stats.size > 0n) {
      this.truncation = this.moveToCopy() ? 'copied' : 'lost';
      this.onTruncated();
    }
  }

  private startsWithHead(bytes: Buffer): boolean {
    return bytes.subarray(0, this.head.length).equals(this.head);
  }

  private hasRecent(fd: number): boolean {
    const length = Math.min(this.position, MARK_BYTES);
    return readAt(fd, this.position - length, length).equals(this.recent.subarray(MARK_BYTES - length));
  }

  private moveToCopy(): boolean {
    for (const { path, stats } of possibleCopies(this.path, this.stats.mtimeNs)) {
      if (sameFile(stats, this.stats) || stats.size === 0n) continue;
      let copy: LogFile;
      try {
        copy = new LogFile(path);
      } catch {
        continue;
      }
      // The copy is the shorter if lines that were written after it have been read.
      if (this.beginsLike(copy) && (stats.size < this.position || this.hasRecent(copy.fd))) {
        this.close();
        this.fd = copy.fd;
        this.stats = copy.stats;
        return true;
      }
      copy.close();
    }
    return false;
  }

  private async *blocks(): Blocks {
    this.position = 0;
    for (;;) {
      const isLast = !this.isFollowed || this.truncation !== undefined;
      this.look();
      yield* this.burst(isLast ? Number.POSITIVE_INFINITY : Number(this.stats.size));
      if (this.truncation === 'lost' && !this.isFollowed) {
        throw new InputError('it was truncated while it was being read, and no copy of it was found.');
      }
      if (isLast) return;
      if (!this.truncation) yield PAUSE;
    }
  }

  /** Stops at `endPosition`, so that one busy file cannot keep the others waiting. */
  private async *burst(endPosition: number): Blocks {
    let block = PAUSE;
    while (this.position < endPosition && this.truncation !== 'lost') {
      // The decoder keeps a copy of the first block for as long as the file is followed.
      const wanted = this.position === 0 || this.isResuming ? SAMPLE_BYTES : BLOCK_BYTES;
      if (block.length < wanted) block = takeBlock(wanted);
      const { truncation, stats } = this;
      const length = readSync(this.fd, block, 0, block.length, this.position);
      // After the read: if the earlier bytes are still there, these follow them.
      this.look();
      if (this.truncation !== truncation) continue;
      if (length === 0) {
        // `stats` must not describe bytes that came after the read.
        if (this.stats.size > stats.size) continue;
        break;
      }
      this.position += length;
      const last = block.subarray(Math.max(0, length - MARK_BYTES), length);
      this.recent.copyWithin(0, last.length).set(last, MARK_BYTES - last.length);
      yield block.subarray(0, length);
      // Lets timers and signals in, also when the consumer never waits.
      await nextTurn();
    }
    if (block.length === BLOCK_BYTES) spareBlock = block;
  }
}
