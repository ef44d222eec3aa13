/** Sizes are rounded up, so that a slot serves many chunks. Pages that are never written cost nothing. */
const STEP_BYTES = 128 * 1024;

export function copyParts(parts: readonly Buffer[], text: Buffer): Buffer {
  let at = 0;
  for (const part of parts) {
    // Into shared memory, `fill` is several times as fast as `copy` or `set`.
    if (part.length > 0) text.fill(part, at, at + part.length);
    at += part.length;
  }
  return text;
}

/** Memory for chunks' texts, which is used again and again. */
export class Slots {
  private readonly free: ArrayBufferLike[] = [];

  /** Only other threads need shared memory. Copying a line out of that is slow. */
  constructor(private readonly Memory: new (bytes: number) => ArrayBufferLike = ArrayBuffer) {}

  /** Copies the parts into a slot. Give that back with `release`. */
  keep(parts: readonly Buffer[], length: number): Buffer {
    const free = this.free.pop();
    const slot =
      free && free.byteLength >= length
        ? free
        : new this.Memory(STEP_BYTES * 2 ** Math.ceil(Math.log2(1 + length / STEP_BYTES)));
    return copyParts(parts, Buffer.from(slot, 0, length));
  }

  release(text: Buffer): void {
    this.free.push(text.buffer);
  }
}
