const SLAB_BYTES = 64 * 1024;
/** A socket takes longer over one more chunk than we take to copy this many bytes. */
const REFER_FROM_BYTES = 2048;
/** From this size `fill` beats `set`, which copies unaligned shared memory a byte at a time. */
const FILL_FROM_BYTES = 512;

function copyBytes(source: Uint8Array, target: Buffer, at: number): void {
  if (source.length < FILL_FROM_BYTES) target.set(source, at);
  else target.fill(source, at, at + source.length);
}

export function byteLengthOf(chunks: readonly Uint8Array[]): number {
  let total = 0;
  for (let i = 0; i < chunks.length; i++) total += chunks[i].length;
  return total;
}

/** Memory that writers fill from front to back. No byte is written twice, so a finished chunk never changes. */
class Slab {
  readonly bytes: Buffer;
  readonly view: DataView;
  end = 0;

  constructor(readonly length: number) {
    this.bytes = Buffer.allocUnsafeSlow(length);
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, length);
  }
}

const NO_SLAB = new Slab(0);
/** What the last writer left unused. The next goes on in it, so that a small message allocates nothing. */
let spare = NO_SLAB;

/** Builds a list of chunks: small fields and chunks are packed into slabs, and large chunks join by reference. */
export class Writer {
  private readonly chunks: Uint8Array[] = [];
  private slab = spare;
  /** The slab's bytes from here to its `end` are written, but not yet in `chunks`. */
  private start = spare.end;

  constructor() {
    spare = NO_SLAB;
  }

  int8(value: number): void {
    if (value < -0x80 || value > 0x7f) throw outOfRange(value, 'int8');
    const at = this.claim(1);
    this.slab.bytes[at] = value;
  }

  int16(value: number): void {
    if (value < -0x8000 || value > 0x7fff) throw outOfRange(value, 'int16');
    const at = this.claim(2);
    this.slab.view.setInt16(at, value);
  }

  int32(value: number): void {
    if (value < -0x8000_0000 || value > 0x7fff_ffff) throw outOfRange(value, 'int32');
    const at = this.claim(4);
    this.slab.view.setInt32(at, value);
  }

  int64(value: number): void {
    const at = this.claim(8);
    writeInt64(this.slab.bytes, value, at);
  }

  bigInt64(value: bigint): void {
    const at = this.claim(8);
    this.slab.bytes.writeBigInt64BE(value, at);
  }

  unsignedVarint(value: number): void {
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) this.byte(rest | 0x80);
    this.byte(rest);
  }

  /** Zigzag, for any safe integer. Varints and varlongs differ only in their range. */
  varint(value: number): void {
    const magnitude = value < 0 ? -value - 1 : value;
    let group = (magnitude % 64) * 2 + (value < 0 ? 1 : 0);
    for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
      this.byte(group | 0x80);
      group = rest % 128;
    }
    this.byte(group);
  }

  text(value: string, byteLength: number, encoding: 'utf8' | 'hex' = 'utf8'): void {
    const at = this.claim(byteLength);
    if (this.slab.bytes.write(value, at, byteLength, encoding) !== byteLength) {
      throw new RangeError(`Expected ${byteLength} bytes of ${encoding} text.`);
    }
  }

  copy(bytes: Uint8Array): void {
    const at = this.claim(bytes.length);
    copyBytes(bytes, this.slab.bytes, at);
  }

  /** The caller must leave these bytes unchanged for as long as the result is in use. */
  refer(chunks: readonly Uint8Array[]): void {
    for (let i = 0; i < chunks.length; i++) {
      if (chunks[i].length < REFER_FROM_BYTES) this.copy(chunks[i]);
      else {
        this.cut();
        this.chunks.push(chunks[i]);
      }
    }
  }

  finish(): Uint8Array[] {
    this.cut();
    spare = this.slab;
    this.slab = NO_SLAB;
    this.start = 0;
    return this.chunks;
  }

  private byte(value: number): void {
    const at = this.claim(1);
    this.slab.bytes[at] = value;
  }

  private cut(): void {
    const { bytes, end } = this.slab;
    if (end > this.start) this.chunks.push(bytes.subarray(this.start, end));
    this.start = end;
  }

  /** Returns where to write these bytes. It may replace the slab, so read `slab` afterwards. */
  private claim(bytes: number): number {
    if (this.slab.end + bytes > this.slab.length) {
      this.cut();
      this.slab = new Slab(Math.max(bytes, SLAB_BYTES));
      this.start = 0;
    }
    const at = this.slab.end;
    this.slab.end = at + bytes;
    return at;
  }
}

const outOfRange = (value: number, type: string): RangeError => new RangeError(`${value} is not an ${type}.`);

/** Writes a safe integer without making a BigInt, and returns the position after it. */
export function writeInt64(target: Buffer, value: number, position: number): number {
  target.writeInt32BE(Math.floor(value / 2 ** 32), position);
  return target.writeUInt32BE(value >>> 0, position + 4);
}
