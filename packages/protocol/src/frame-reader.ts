import { MalformedError } from './reader';

export const SIZE_PREFIX_BYTES = 4;
const NOTHING = Buffer.alloc(0);

/** Splits a byte stream into size-prefixed frames. */
export class FrameReader {
  /** The start of a frame, prefix included, that the last chunk left unfinished. */
  private partial = NOTHING;
  private partialBytes = 0;

  constructor(private readonly maxFrameBytes: number) {}

  /** Bytes held of an unfinished frame. Above zero at the end of the stream, the frame was cut short. */
  get bufferedBytes(): number {
    return this.partialBytes;
  }

  /**
   * Returns the frames that `chunk` completes, without their prefixes. They may be views of `chunk`.
   * Throws `MalformedError` on a size beyond the cap, after which the stream is useless.
   */
  push(chunk: Buffer): Buffer[] {
    const frames: Buffer[] = [];
    let position = 0;
    while (position < chunk.length) {
      const end = this.partialBytes === 0 ? this.frameEnd(chunk, position, chunk.length) : Infinity;
      if (end <= chunk.length) {
        frames.push(chunk.subarray(position + SIZE_PREFIX_BYTES, end));
        position = end;
        continue;
      }
      position += this.keep(chunk, position);
      if (this.partialBytes === this.partialEnd()) {
        frames.push(this.partial.subarray(SIZE_PREFIX_BYTES, this.partialBytes));
        this.partial = NOTHING;
        this.partialBytes = 0;
      }
    }
    return frames;
  }

  /** Where the frame at `start` ends or, while its prefix is incomplete, where the prefix does. */
  private frameEnd(bytes: Buffer, start: number, available: number): number {
    const bodyStart = start + SIZE_PREFIX_BYTES;
    if (bodyStart > available) return bodyStart;
    const size = bytes.readUInt32BE(start);
    if (size > this.maxFrameBytes) {
      throw new MalformedError(`A frame claims ${size} bytes; the limit is ${this.maxFrameBytes}.`);
    }
    return bodyStart + size;
  }

  private partialEnd(): number {
    return this.frameEnd(this.partial, 0, this.partialBytes);
  }

  /** Room grows with the bytes received, not the size claimed, and geometrically, so copying is linear. */
  private keep(chunk: Buffer, position: number): number {
    const end = this.partialEnd();
    const taken = Math.min(end - this.partialBytes, chunk.length - position);
    const needed = this.partialBytes + taken;
    if (needed > this.partial.length) {
      const grown = Buffer.allocUnsafe(Math.min(end, needed * 4));
      this.partial.copy(grown, 0, 0, this.partialBytes);
      this.partial = grown;
    }
    chunk.copy(this.partial, this.partialBytes, position, position + taken);
    this.partialBytes = needed;
    return taken;
  }
}
