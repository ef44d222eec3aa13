import { type BigIntStats, closeSync, constants, fstatSync, openSync, readSync, writeSync } from 'node:fs';
import { LF } from '../../format/lines';
import { type Blocks, PAUSE, TextChanged } from '../../text/blocks';
import { isStoredAsText, SAMPLE_BYTES } from '../../text/decode';
import { isPacked } from '../../text/unpack';
import { type FileVersion, followLink, versionOf } from './folder';

const MARK_BYTES = 1024;

/** Memory is reused throughout, because V8 frees a long-lived buffer only at a full collection. */
const scratch = Buffer.allocUnsafeSlow(SAMPLE_BYTES);

const startsWith = (bytes: Buffer, start: Buffer) =>
  start.equals(bytes.length > start.length ? bytes.subarray(0, start.length) : bytes);

/** A line that spans two blocks must be copied together. It is quicker to read its beginning again. */
function withoutShortRest(block: Buffer): Buffer {
  const end = block.lastIndexOf(LF) + 1;
  return end > block.length / 2 ? block.subarray(0, end) : block;
}

/**
 * A regular file, held open so that renaming or deleting it loses nothing. Reads are synchronous:
 * this thread has nothing else to do meanwhile, and a check for truncation cannot come between them.
 */
export class LogFile {
  /** As of the last look. */
  stats!: BigIntStats;
  version!: FileVersion;
  position = 0;
  /** Whether the blocks pause at the end of the file, or end there. */
  isFollowed = false;
  isCompressed = false;
  /** Whether an offset in the text is a position in the file. */
  isPlain = true;

  private fd: number;
  private isUnchecked = false;
  private foundPath?: string;
  /** The first bytes and those last read. If the file no longer has them, it was truncated. */
  head = PAUSE;
  private readonly recent = Buffer.allocUnsafe(MARK_BYTES);

  constructor(
    private readonly path: string,
    /** As given by `--encoding`. */
    readonly encoding: string | undefined,
  ) {
    // A pipe may have taken the file's name, and opening that would otherwise wait for a writer.
    this.fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      this.see(this.stat());
      this.keepHead(this.readAt(0, MARK_BYTES));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  get size(): number {
    return this.version.size;
  }

  /** Where the path that it was opened by led, when this was first asked. */
  get realPath(): string {
    this.foundPath ??= followLink(this.path);
    return this.foundPath;
  }

  stat(): BigIntStats {
    return fstatSync(this.fd, { bigint: true });
  }

  /** Takes larger stats on trust. The next read or look checks them. */
  expect(stats: BigIntStats): void {
    this.see(stats);
    this.isUnchecked = true;
  }

  /** For a file that was truncated: whether the size that it had on trust may be that of its new text. */
  get mayHaveRegrown(): boolean {
    return this.isUnchecked && this.stat().size >= this.stats.size;
  }

  private see(stats: BigIntStats): void {
    this.stats = stats;
    this.version = versionOf(stats);
  }

  get isClosed(): boolean {
    return this.fd < 0;
  }

  close(): void {
    if (!this.isClosed) closeSync(this.fd);
    this.fd = -1;
  }

  /** At most `SAMPLE_BYTES`. The result is valid until the next call on any file. */
  readAt(position: number, length: number): Buffer {
    return this.readInto(scratch, position, length);
  }

  /**
   * The first bytes as they are now. A file that was empty when it was opened may have turned out to be compressed,
   * so its kind is judged again from these very bytes.
   */
  readHead(length: number): Buffer {
    const head = this.readAt(0, length);
    if (head.length > this.head.length && startsWith(head, this.head))
      this.keepHead(head.subarray(0, MARK_BYTES));
    return head;
  }

  /** Whether it has been written to since the last look. */
  get hasChanged(): boolean {
    const { size, mtimeNs } = this.stat();
    return size !== this.stats.size || mtimeNs !== this.stats.mtimeNs;
  }

  /** The caller must have checked that the file reaches this far. */
  seek(position: number): void {
    this.position = position;
    this.recent.set(this.readAt(position - this.markBytes, this.markBytes));
  }

  /** Whether no folder has it any longer. */
  get isDeleted(): boolean {
    return fstatSync(this.fd).nlink === 0;
  }

  /** Writes a range of the file to the same positions of another. */
  copyTo(fd: number, start: number, end = Number.POSITIVE_INFINITY): void {
    for (let at = start; at < end; ) {
      const block = this.readAt(at, Math.min(SAMPLE_BYTES, end - at));
      if (block.length === 0) return;
      at += writeSync(fd, block, 0, block.length, at);
    }
  }

  /** Updates `stats`. Returns false, and leaves them, if the file has been truncated or rewritten. */
  look(): boolean {
    if (this.isClosed) return false;
    const stats = this.stat();
    const { markBytes } = this;
    return this.isIntact(this.readAt(this.position - markBytes, markBytes), stats);
  }

  /** From `position` on. `borrow` gives the memory for each block. Throws `TextChanged` at a truncation. */
  async *blocks(borrow: () => Buffer): Blocks {
    let own: Buffer | undefined;
    for (;;) {
      const isLast = !this.isFollowed;
      // The inflater keeps a block while other files take their turns, so it cannot have borrowed memory.
      if (this.isCompressed) own ??= Buffer.allocUnsafeSlow(SAMPLE_BYTES);
      // The decoder copies the first block, and needs no more than its sample.
      const memory = own ?? (this.position === 0 ? borrow().subarray(0, SAMPLE_BYTES) : borrow());
      const block = this.readNext(memory);
      if (block.length > 0) yield block;
      if (this.position < this.size && block.length > 0) continue;
      if (!isLast) yield PAUSE;
      else if (block.length === 0) return;
    }
  }

  /** From the start to the present end, in memory of its own, and without moving `position`. */
  async *allBlocks(): Blocks {
    const memory = Buffer.allocUnsafe(Math.min(this.size + 1, SAMPLE_BYTES));
    for (let position = 0; ; ) {
      const block = this.readInto(memory, position);
      if (block.length === 0) return;
      position += block.length;
      yield block;
    }
  }

  private get markBytes(): number {
    return Math.min(this.position, MARK_BYTES);
  }

  /** `bytes` begins with what the file now has just before `position`. The stats are kept if it still has its text. */
  private isIntact(bytes: Buffer, stats: BigIntStats): boolean {
    const { markBytes } = this;
    if (stats.size < this.stats.size || bytes.length < markBytes) return false;
    if (this.recent.compare(bytes, 0, markBytes, 0, markBytes) !== 0) return false;
    const head = this.readAt(0, MARK_BYTES);
    if (!startsWith(head, this.head)) return false;
    if (head.length > this.head.length) this.keepHead(head);
    if (stats !== this.stats) this.see(stats);
    this.isUnchecked = false;
    return true;
  }

  private keepHead(head: Buffer): void {
    this.head = Buffer.from(head);
    this.isCompressed = isPacked(head);
    this.isPlain = isStoredAsText(head, this.encoding);
  }

  private readNext(memory: Buffer): Buffer {
    const { markBytes } = this;
    const start = this.position - markBytes;
    // One read takes the last bytes again, so if those are as they were, the rest follows them.
    const read = this.readInto(memory, start);
    const isFull = read.length === memory.length;
    const bytes = isFull && this.position > 0 ? withoutShortRest(read) : read;
    const end = start + bytes.length;
    const endsAsSeen = end > this.position && end === this.size && !isFull;
    if (!this.isIntact(bytes, endsAsSeen ? this.stats : this.stat())) throw new TextChanged();
    this.position = end;
    bytes.copy(this.recent, 0, bytes.length - this.markBytes);
    return bytes.subarray(markBytes);
  }

  private readInto(memory: Buffer, position: number, length = memory.length): Buffer {
    if (this.isClosed) throw new TextChanged();
    return memory.subarray(0, readSync(this.fd, memory, 0, length, position));
  }
}
