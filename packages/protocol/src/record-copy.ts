import { Reader } from './reader';

/** Up to this length, a loop copies faster than a call into the runtime. */
const SHORT_COPY_BYTES = 400;
/** A finished copy keeps memory of up to this multiple of its size. */
const KEPT_GROWTH = 1.25;
const NO_BYTES: Buffer = Buffer.alloc(0);

const viewOf = (bytes: Buffer): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

const zigzagOf = (value: number): number => (value < 0 ? -2 * value - 1 : 2 * value);

function varlongBytes(value: number): number {
  const zigzag = zigzagOf(value);
  let bytes = 1;
  for (let limit = 128; zigzag >= limit; limit *= 128) bytes++;
  return bytes;
}

/** The sign is kept apart from the magnitude, so that the result is exact for every safe integer. */
function writeVarlong(bytes: Buffer, start: number, value: number): number {
  const magnitude = value < 0 ? -value - 1 : value;
  let at = start;
  let byte = (magnitude % 64) * 2 + (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
    bytes[at++] = byte | 0x80;
    byte = rest % 128;
  }
  bytes[at] = byte;
  return at + 1;
}

/** Steps through the records of an uncompressed batch, and makes no object for any of them. */
export class RecordCursor {
  timestamp = 0;
  /** The current record's key, value and headers lie between these two positions. */
  bodyStart = 0;
  bodyEnd = 0;
  readonly view: DataView;
  #keyStart = 0;
  #keyLength = 0;
  readonly #reader: Reader;

  constructor(
    readonly bytes: Buffer,
    private readonly baseTimestamp: number,
  ) {
    this.#reader = new Reader(bytes);
    this.view = viewOf(bytes);
  }

  get key(): Buffer | null {
    return this.#keyLength < 0 ? null : this.bytes.subarray(this.#keyStart, this.#keyStart + this.#keyLength);
  }

  /** Moves to the next record, which must exist. */
  next(): void {
    const reader = this.#reader;
    const length = reader.varint();
    this.bodyEnd = reader.skip(1) + length;
    this.timestamp = this.baseTimestamp + reader.varlong();
    reader.varint();
    this.bodyStart = reader.skip(0);
    this.#keyLength = reader.varint();
    this.#keyStart = reader.skip(0);
    reader.skip(this.bodyEnd - this.#keyStart);
  }
}

/** Makes the body of a new batch from the records of others. */
export class RecordCopier {
  recordCount = 0;
  plainBytes = 0;
  baseTimestamp = 0;
  maxTimestamp = 0;
  #memory: Buffer;
  #view: DataView;

  /** A caller that knows about how large the body will be spares it growing. */
  constructor(memory = NO_BYTES) {
    this.#memory = memory;
    this.#view = viewOf(memory);
  }

  /** Read this once all records are in. It gives up the room for more, so that the memory is what it seems. */
  get bytes(): Buffer {
    const { plainBytes } = this;
    if (this.#memory.length > KEPT_GROWTH * plainBytes) this.#resize(plainBytes);
    return this.#memory.subarray(0, plainBytes);
  }

  /** Returns false, and copies nothing, if a record other than the first would exceed `maxBytes`. */
  copy({ timestamp, bodyStart, bodyEnd, bytes: source, view }: RecordCursor, maxBytes = Infinity): boolean {
    if (this.recordCount === 0) this.baseTimestamp = this.maxTimestamp = timestamp;
    const delta = timestamp - this.baseTimestamp;
    const length = 1 + varlongBytes(delta) + varlongBytes(this.recordCount) + bodyEnd - bodyStart;
    const end = this.plainBytes + varlongBytes(length) + length;
    if (end > maxBytes && this.recordCount > 0) return false;
    if (end > this.#memory.length) this.#resize(Math.max(end, Math.min(maxBytes, 2 * this.plainBytes)));
    const bytes = this.#memory;
    let at = writeVarlong(bytes, this.plainBytes, length);
    bytes[at++] = 0; // attributes
    at = writeVarlong(bytes, at, delta);
    at = writeVarlong(bytes, at, this.recordCount++);
    if (bodyEnd - bodyStart > SHORT_COPY_BYTES) source.copy(bytes, at, bodyStart, bodyEnd);
    else {
      const target = this.#view;
      let from = bodyStart;
      // Four words at a turn take half the time of one.
      for (; from + 16 <= bodyEnd; from += 16, at += 16) {
        target.setInt32(at, view.getInt32(from, true), true);
        target.setInt32(at + 4, view.getInt32(from + 4, true), true);
        target.setInt32(at + 8, view.getInt32(from + 8, true), true);
        target.setInt32(at + 12, view.getInt32(from + 12, true), true);
      }
      while (from < bodyEnd) bytes[at++] = source[from++];
    }
    this.plainBytes = end;
    this.maxTimestamp = Math.max(this.maxTimestamp, timestamp);
    return true;
  }

  #resize(capacity: number): void {
    const memory = Buffer.allocUnsafe(capacity);
    if (this.plainBytes > 0) this.#memory.copy(memory, 0, 0, this.plainBytes);
    this.#memory = memory;
    this.#view = viewOf(memory);
  }
}
