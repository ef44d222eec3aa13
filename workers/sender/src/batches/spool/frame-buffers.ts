const SIZE_STEP_BYTES = 32 * 1024;

/**
 * Memory for the large frames that are read back. A new buffer for each would cost page faults and full garbage
 * collections. One that is never given back is simply collected.
 */
export class FrameBuffers {
  readonly #freeBySize = new Map<number, ArrayBufferLike[]>();
  readonly #lent = new WeakSet<ArrayBufferLike>();
  #freeBytes = 0;

  constructor(private readonly maxFreeBytes: number) {}

  copy(bytes: Buffer): Buffer {
    if (bytes.length < 2 * SIZE_STEP_BYTES) return Buffer.from(bytes);
    const size = Math.ceil(bytes.length / SIZE_STEP_BYTES) * SIZE_STEP_BYTES;
    const free = this.#freeBySize.get(size)?.pop();
    const memory = free ?? Buffer.allocUnsafeSlow(size).buffer;
    if (free) this.#freeBytes -= size;
    this.#lent.add(memory);
    const copy = Buffer.from(memory, 0, bytes.length);
    copy.set(bytes);
    return copy;
  }

  /** Nothing may read these bytes any more. Bytes that did not come from `copy` are ignored. */
  giveBack({ buffer: memory }: Buffer): void {
    if (!this.#lent.delete(memory)) return;
    const size = memory.byteLength;
    // The sizes in use may have changed, so a full store starts afresh.
    if (this.#freeBytes + size > this.maxFreeBytes) {
      this.#freeBySize.clear();
      this.#freeBytes = 0;
    }
    if (!this.#freeBySize.get(size)?.push(memory)) this.#freeBySize.set(size, [memory]);
    this.#freeBytes += size;
  }
}
