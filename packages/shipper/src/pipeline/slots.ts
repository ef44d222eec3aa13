/** Sizes are rounded up, so that a slot serves many chunks. Pages that are never written cost nothing. */
const STEP_BYTES = 128 * 1024;

export function copyParts(
  parts: readonly Buffer[],
  text: Buffer<SharedArrayBuffer>,
): Buffer<SharedArrayBuffer> {
  let at = 0;
  for (const part of parts) {
    // Into shared memory, `fill` is several times as fast as `copy` or `set`.
    if (part.length > 0) text.fill(part, at, at + part.length);
    at += part.length;
  }
  return text;
}

/** The shared memory in which chunks reach the pool. */
export class Slots {
  private readonly free: SharedArrayBuffer[] = [];

  /** Copies the parts into a slot. Give that back with `release`. */
  share(parts: readonly Buffer[], length: number): Buffer<SharedArrayBuffer> {
    const free = this.free.pop();
    const slot =
      free && free.byteLength >= length
        ? free
        : new SharedArrayBuffer(STEP_BYTES * 2 ** Math.ceil(Math.log2(1 + length / STEP_BYTES)));
    return copyParts(parts, Buffer.from(slot, 0, length));
  }

  release(text: Buffer<SharedArrayBuffer>): void {
    this.free.push(text.buffer);
  }
}
