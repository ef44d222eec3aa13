import { BLOCK_BYTES } from '../input/blocks';

/** A block, and the beginning of a line from the block before. */
const SLOT_BYTES = BLOCK_BYTES + 64 * 1024;

/** The shared memory in which chunks reach the pool. */
export class Slots {
  private readonly free: SharedArrayBuffer[] = [];

  /** Copies the parts into a slot. Give that back with `release`. */
  share(parts: readonly Buffer[], length: number): Buffer<SharedArrayBuffer> {
    const free = this.free.pop();
    const slot =
      free && free.byteLength >= length
        ? free
        : new SharedArrayBuffer(Math.ceil(length / SLOT_BYTES) * SLOT_BYTES);
    const text = Buffer.from(slot, 0, length);
    let at = 0;
    for (const part of parts) {
      // Into shared memory, `fill` is several times as fast as `copy` or `set`.
      if (part.length > 0) text.fill(part, at, at + part.length);
      at += part.length;
    }
    return text;
  }

  release(text: Buffer<SharedArrayBuffer>): void {
    this.free.push(text.buffer);
  }
}
