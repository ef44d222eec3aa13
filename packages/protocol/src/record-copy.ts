import { Reader } from './reader';

/** Up to this length, a loop copies faster than a call into the runtime. */
const SHORT_COPY_BYTES = 48;

const zigzagOf = (value: number): number => (value < 0 ? -2 * value - 1 : 2 * value);

function varlongBytes(value: number): number {
  let bytes = 1;
  for (let rest = zigzagOf(value); rest >= 128; rest = Math.floor(rest / 128)) bytes++;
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
  #keyStart = 0;
  #keyLength = 0;
  readonly #reader: Reader;

  constructor(
    readonly bytes: Buffer,
    private readonly baseTimestamp: number,
  ) {
    this.#reader = new Reader(bytes);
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

/**
 * Makes the body of a new batch from the records of others. All records are first passed to `reserve`,
 * and then in the same order to `copy`, so that the body is allocated once and at its exact size.
 */
export class RecordCopier {
  recordCount = 0;
  byteLength = 0;
  baseTimestamp = 0;
  maxTimestamp = 0;
  #bytes: Buffer | null = null;
  #copiedRecords = 0;
  #copiedBytes = 0;

  get bytes(): Buffer {
    this.#bytes ??= Buffer.allocUnsafeSlow(this.byteLength);
    return this.#bytes;
  }

  /** Returns false, and reserves nothing, if a record other than the first would exceed `maxBytes`. */
  reserve(record: RecordCursor, maxBytes = Infinity): boolean {
    if (this.recordCount === 0) this.baseTimestamp = this.maxTimestamp = record.timestamp;
    const length = this.#lengthOf(record, this.recordCount);
    const byteLength = this.byteLength + varlongBytes(length) + length;
    if (byteLength > maxBytes && this.recordCount > 0) return false;
    this.byteLength = byteLength;
    this.maxTimestamp = Math.max(this.maxTimestamp, record.timestamp);
    this.recordCount++;
    return true;
  }

  copy(record: RecordCursor): void {
    const { bytes } = this;
    const { bodyStart, bodyEnd, bytes: source } = record;
    let at = writeVarlong(bytes, this.#copiedBytes, this.#lengthOf(record, this.#copiedRecords));
    bytes[at++] = 0; // attributes
    at = writeVarlong(bytes, at, record.timestamp - this.baseTimestamp);
    at = writeVarlong(bytes, at, this.#copiedRecords++);
    if (bodyEnd - bodyStart > SHORT_COPY_BYTES) at += source.copy(bytes, at, bodyStart, bodyEnd);
    else for (let from = bodyStart; from < bodyEnd; ) bytes[at++] = source[from++];
    this.#copiedBytes = at;
  }

  #lengthOf({ timestamp, bodyStart, bodyEnd }: RecordCursor, offsetDelta: number): number {
    return 1 + varlongBytes(timestamp - this.baseTimestamp) + varlongBytes(offsetDelta) + bodyEnd - bodyStart;
  }
}
