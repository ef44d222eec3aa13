/** Bytes that do not follow Kafka's wire format. Decoding throws nothing else. */
export class MalformedError extends Error {
  override readonly name = 'MalformedError';
}

/**
 * Three bytes can decode to a hundred of heap, so a frame's size alone bounds memory too loosely.
 * Metadata for 100,000 partitions with three replicas each has 700,000 array elements.
 */
const MAX_ELEMENTS = 2_000_000;

/** A cursor that checks every read against the end of its bytes, once: Buffer's methods would check again. */
export class Reader {
  private position = 0;
  private elements = 0;

  constructor(private readonly source: Buffer) {}

  get remaining(): number {
    return this.source.length - this.position;
  }

  /** Steps over `length` bytes and returns where they start. */
  skip(length: number): number {
    const start = this.position;
    if (length < 0 || start + length > this.source.length) {
      throw new MalformedError(`A field at byte ${start} claims ${length} bytes; ${this.remaining} remain.`);
    }
    this.position = start + length;
    return start;
  }

  /** Call before allocating an array. */
  admitElements(count: number): void {
    this.elements += count;
    if (this.elements > MAX_ELEMENTS) {
      throw new MalformedError(`A message claims more than ${MAX_ELEMENTS} array elements.`);
    }
  }

  int8(): number {
    return (this.source[this.skip(1)] << 24) >> 24;
  }

  int16(): number {
    const { source } = this;
    const at = this.skip(2);
    return ((source[at] << 24) >> 16) | source[at + 1];
  }

  int32(): number {
    const { source } = this;
    const at = this.skip(4);
    return (source[at] << 24) | (source[at + 1] << 16) | (source[at + 2] << 8) | source[at + 3];
  }

  /** Exact up to 2^53, and rounded beyond. */
  int64(): number {
    return this.int32() * 2 ** 32 + (this.int32() >>> 0);
  }

  bigInt64(): bigint {
    return this.source.readBigInt64BE(this.skip(8));
  }

  unsignedVarint(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.source[this.skip(1)];
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value >>> 0;
    }
    throw new MalformedError(`The varint before byte ${this.position} is longer than 5 bytes.`);
  }

  varint(): number {
    const zigzag = this.unsignedVarint();
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  /** Takes the sign bit off first, so that the result is exact for every safe integer. */
  varlong(): number {
    let byte = this.source[this.skip(1)];
    const isNegative = (byte & 1) === 1;
    let magnitude = (byte & 0x7f) >>> 1;
    for (let weight = 2 ** 6; byte >= 0x80; weight *= 128) {
      if (weight > 2 ** 62) {
        throw new MalformedError(`The varlong before byte ${this.position} is longer than 10 bytes.`);
      }
      byte = this.source[this.skip(1)];
      magnitude += (byte & 0x7f) * weight;
    }
    return isNegative ? -magnitude - 1 : magnitude;
  }

  /** A view, not a copy. */
  bytes(length: number): Buffer {
    return this.source.subarray(this.skip(length), this.position);
  }

  text(length: number, encoding: 'utf8' | 'hex' = 'utf8'): string {
    return this.source.toString(encoding, this.skip(length), this.position);
  }
}
