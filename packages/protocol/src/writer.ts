const FIRST_SLAB_BYTES = 512;
const LARGEST_SLAB_BYTES = 64 * 1024;
/** A socket takes longer over one more chunk than we take to copy this many bytes. */
const REFER_FROM_BYTES = 2048;
/** From this size `fill` beats `set`, which copies unaligned shared memory a byte at a time. */
const FILL_FROM_BYTES = 200;

export function byteLengthOf(chunks: readonly Uint8Array[]): number {
  let total = 0;
  for (let i = 0; i < chunks.length; i++) total += chunks[i].length;
  return total;
}

/** Builds a list of chunks: small fields and chunks are packed into slabs, and large chunks join by reference. */
export class Writer {
  private readonly chunks: Uint8Array[] = [];
  private slab = Buffer.allocUnsafe(FIRST_SLAB_BYTES);
  /** The slab's bytes from `start` to `end` are written, but not yet in `chunks`. */
  private start = 0;
  private end = 0;

  int8(value: number): void {
    this.makeRoom(1);
    this.end = this.slab.writeInt8(value, this.end);
  }

  int16(value: number): void {
    this.makeRoom(2);
    this.end = this.slab.writeInt16BE(value, this.end);
  }

  int32(value: number): void {
    this.makeRoom(4);
    this.end = this.slab.writeInt32BE(value, this.end);
  }

  int64(value: number): void {
    this.makeRoom(8);
    this.end = writeInt64(this.slab, value, this.end);
  }

  bigInt64(value: bigint): void {
    this.makeRoom(8);
    this.end = this.slab.writeBigInt64BE(value, this.end);
  }

  unsignedVarint(value: number): void {
    this.makeRoom(5);
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) this.slab[this.end++] = rest | 0x80;
    this.slab[this.end++] = rest;
  }

  /** Zigzag, for any safe integer. Varints and varlongs differ only in their range. */
  varint(value: number): void {
    const magnitude = value < 0 ? -value - 1 : value;
    let group = (magnitude % 64) * 2 + (value < 0 ? 1 : 0);
    this.makeRoom(10);
    for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
      this.slab[this.end++] = group | 0x80;
      group = rest % 128;
    }
    this.slab[this.end++] = group;
  }

  text(value: string, byteLength: number, encoding: 'utf8' | 'hex' = 'utf8'): void {
    this.makeRoom(byteLength);
    if (this.slab.write(value, this.end, byteLength, encoding) !== byteLength) {
      throw new RangeError(`Expected ${byteLength} bytes of ${encoding} text.`);
    }
    this.end += byteLength;
  }

  copy(bytes: Uint8Array): void {
    this.makeRoom(bytes.length);
    if (bytes.length < FILL_FROM_BYTES) this.slab.set(bytes, this.end);
    else this.slab.fill(bytes, this.end, this.end + bytes.length);
    this.end += bytes.length;
  }

  /** The caller must leave these bytes unchanged for as long as the result is in use. */
  refer(chunks: readonly Uint8Array[]): void {
    for (const chunk of chunks) {
      if (chunk.length < REFER_FROM_BYTES) this.copy(chunk);
      else {
        this.cut();
        this.chunks.push(chunk);
      }
    }
  }

  finish(): Uint8Array[] {
    this.cut();
    return this.chunks;
  }

  private cut(): void {
    if (this.end > this.start) this.chunks.push(this.slab.subarray(this.start, this.end));
    this.start = this.end;
  }

  private makeRoom(bytes: number): void {
    if (this.end + bytes <= this.slab.length) return;
    this.cut();
    this.slab = Buffer.allocUnsafe(Math.max(bytes, Math.min(this.slab.length * 4, LARGEST_SLAB_BYTES)));
    this.start = 0;
    this.end = 0;
  }
}

/** Writes a safe integer without making a BigInt, and returns the position after it. */
export function writeInt64(target: Buffer, value: number, position: number): number {
  target.writeInt32BE(Math.floor(value / 2 ** 32), position);
  return target.writeUInt32BE(value >>> 0, position + 4);
}
