/** Memory into which records are written one after another. */
export class Slab {
  memory: ArrayBuffer;
  bytes: Buffer;
  view: DataView;
  /** The length of `bytes`. A field is quicker to read than a buffer's length. */
  size: number;
  /** Where the record that is being written starts. The bytes before it belong to the callers that received them. */
  start = 0;

  constructor(size: number) {
    this.memory = new ArrayBuffer(size);
    this.bytes = Buffer.from(this.memory);
    this.view = new DataView(this.memory);
    this.size = size;
  }

  /** Returns bytes that reach to `end`. Any later write may replace them, so a writer must not keep them across one. */
  upTo(end: number): Buffer {
    return end > this.size ? this.grow(end).bytes : this.bytes;
  }

  /** As `upTo`, for numbers of several bytes. */
  viewUpTo(end: number): DataView {
    return end > this.size ? this.grow(end).view : this.view;
  }

  /** The record keeps its position, so its writers go on where they were and no value is read twice. */
  grow(end: number): this {
    const larger = new Slab(2 * end);
    this.bytes.copy(larger.bytes, this.start, this.start);
    return Object.assign(this, larger, { start: this.start });
  }
}

/** Writes a value at `at`, and returns where it ends. It may leave any bytes beyond that end. */
export type Write<T = unknown> = (value: T, slab: Slab, at: number) => number;

/** Returns what `write` writes, for the parts that are the same in every record. */
export function encoded<T>(write: Write<T>, value: T): Buffer {
  const slab = new Slab(0);
  const end = write(value, slab, 0);
  return slab.bytes.subarray(0, end);
}
