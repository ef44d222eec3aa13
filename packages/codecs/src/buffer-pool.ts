/** From this size `fill` beats `set`, which copies unaligned shared memory a byte at a time. */
const FILL_FROM_BYTES = 200;
/** Node.js has a pool of its own for less. */
const RECYCLE_FROM_BYTES = 4096;

/** Rounds up by less than a quarter, so that few sizes are in use. */
function capacityFor(length: number): number {
  const step = 2 ** (29 - Math.clz32(length));
  return Math.ceil(length / step) * step;
}

/** Makes private copies in recycled memory. Fresh memory for each would cost page faults and garbage collections. */
export class BufferPool {
  readonly #idleByCapacity = new Map<number, ArrayBufferLike[]>();
  readonly #lent = new WeakSet<ArrayBufferLike>();
  #idleBytes = 0;

  constructor(private readonly maxIdleBytes: number) {}

  /** Joins the chunks. A copy that is never given back is simply collected. */
  copy(chunks: readonly Uint8Array[]): Buffer {
    const copy = this.take(chunks.reduce((total, chunk) => total + chunk.length, 0));
    let end = 0;
    for (const chunk of chunks) {
      if (chunk.length < FILL_FROM_BYTES) copy.set(chunk, end);
      else copy.fill(chunk, end, end + chunk.length);
      end += chunk.length;
    }
    return copy;
  }

  /** Nothing may read these bytes any more. Bytes that this pool did not lend are ignored. */
  giveBack({ buffer: memory }: Uint8Array): void {
    const capacity = memory.byteLength;
    if (!this.#lent.delete(memory) || capacity > this.maxIdleBytes) return;
    // A full pool starts afresh, so that sizes no longer in use cannot keep out those that are.
    if (this.#idleBytes + capacity > this.maxIdleBytes) {
      this.#idleByCapacity.clear();
      this.#idleBytes = 0;
    }
    const idle = this.#idleByCapacity.get(capacity);
    if (idle) idle.push(memory);
    else this.#idleByCapacity.set(capacity, [memory]);
    this.#idleBytes += capacity;
  }

  /** The bytes are what an earlier use has left. */
  take(length: number): Buffer {
    if (length < RECYCLE_FROM_BYTES) return Buffer.allocUnsafe(length);
    const capacity = capacityFor(length);
    const idle = this.#idleByCapacity.get(capacity)?.pop();
    if (idle) this.#idleBytes -= capacity;
    const memory = idle ?? Buffer.allocUnsafeSlow(capacity).buffer;
    this.#lent.add(memory);
    return Buffer.from(memory, 0, length);
  }
}
