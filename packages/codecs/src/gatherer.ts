/** From this size `fill` beats `set`, which copies unaligned shared memory a byte at a time. */
const FILL_FROM_BYTES = 200;
/** Idle buffers are kept up to this total. Fresh ones cost page faults and garbage collections. */
const MAX_IDLE_BYTES = 8 * 1024 * 1024;
const MIN_BUFFER_BYTES = 4096;

/** Joins chunks in private, recycled buffers: the libraries need one run of bytes that holds still. */
export class Gatherer {
  /** Indexed by the base-2 logarithm of the buffers' size. */
  private readonly idle: Buffer[][] = [];
  private idleBytes = 0;

  /** Copies `chunks` at once. `use` may read the copy until its promise settles. */
  async lend<Result>(
    chunks: readonly Uint8Array[],
    use: (bytes: Buffer) => Promise<Result>,
  ): Promise<Result> {
    const length = chunks.reduce((total, chunk) => total + chunk.length, 0);
    const sizeClass = 32 - Math.clz32(Math.max(length, MIN_BUFFER_BYTES) - 1);
    const buffer = this.take(sizeClass);
    let end = 0;
    for (const chunk of chunks) {
      if (chunk.length < FILL_FROM_BYTES) buffer.set(chunk, end);
      else buffer.fill(chunk, end, end + chunk.length);
      end += chunk.length;
    }
    const result = await use(buffer.subarray(0, length));
    this.giveBack(sizeClass, buffer);
    return result;
  }

  private take(sizeClass: number): Buffer {
    const buffer = this.idle[sizeClass]?.pop();
    if (!buffer) return Buffer.allocUnsafeSlow(2 ** sizeClass);
    this.idleBytes -= buffer.length;
    return buffer;
  }

  private giveBack(sizeClass: number, buffer: Buffer): void {
    if (buffer.length > MAX_IDLE_BYTES) return;
    // When full, start afresh, so that sizes no longer in use cannot keep out those that are.
    if (this.idleBytes + buffer.length > MAX_IDLE_BYTES) {
      this.idle.length = 0;
      this.idleBytes = 0;
    }
    this.idle[sizeClass] ??= [];
    this.idle[sizeClass].push(buffer);
    this.idleBytes += buffer.length;
  }
}
