// The encodings that Avro and Protobuf share. Each function writes at `at` and returns its end, even if that
// lies beyond the slab. Those that take an unknown value check it first.
import type { WriteBody } from './framing';
import { Misfit, refuse } from './misfit';

export type Write = WriteBody<unknown>;
export type WriteLength = WriteBody<number>;

/** Up to here, a number's zigzag form is exact as a double. */
const LARGEST_SMALL_LONG = 2 ** 52;
/** Up to here, the length of ASCII text takes one byte, and a loop is quicker than a call into Node. */
const LONGEST_SHORT_TEXT = 32;
const LOW_BITS = 2 ** 28 - 1;
/** Where a number is written first. Buffer's own methods for numbers spend most of their time on checks. */
const SCRATCH = Buffer.alloc(8);
const SCRATCH_VIEW = new DataView(SCRATCH.buffer);

/** Writes the low 32 bits as an unsigned varint. */
export function writeVarint32(number: number, slab: Buffer, at: number): number {
  let rest = number;
  for (; rest >>> 7 !== 0; rest >>>= 7) slab[at++] = rest | 0x80;
  slab[at] = rest;
  return at + 1;
}

/** Writes the varint of `high` × 2^28 + `low`. Both parts are small integers, which V8 passes without allocating. */
function writeParts(low: number, high: number, slab: Buffer, at: number): number {
  if (high === 0) return writeVarint32(low, slab, at);
  for (let shift = 0; shift < 28; shift += 7) slab[at++] = (low >> shift) | 0x80;
  return writeVarint32(high, slab, at);
}

/** Writes a whole number from 0 to 2^53, or a bigint from 0 to 2^64 - 1. */
export function writeVarint64(number: number | bigint, slab: Buffer, at: number): number {
  if (typeof number === 'bigint') return writeBigVarint(number, slab, at);
  return writeParts(number & LOW_BITS, (number / 2 ** 28) | 0, slab, at);
}

function writeBigVarint(number: bigint, slab: Buffer, at: number): number {
  let rest = number;
  for (; rest > 0xffffffffn; rest >>= 7n) slab[at++] = Number(rest & 0x7fn) | 0x80;
  return writeVarint32(Number(rest), slab, at);
}

export const writeZigzag32 = (number: number, slab: Buffer, at: number): number =>
  writeVarint32((number << 1) ^ (number >> 31), slab, at);

export function writeZigzag64(number: number | bigint, slab: Buffer, at: number): number {
  if (typeof number === 'bigint' || Math.abs(number) > LARGEST_SMALL_LONG)
    return writeBigZigzag(BigInt(number), slab, at);
  const zigzag = number < 0 ? -2 * number - 1 : 2 * number;
  return writeParts(zigzag & LOW_BITS, (zigzag / 2 ** 28) | 0, slab, at);
}

const writeBigZigzag = (number: bigint, slab: Buffer, at: number): number =>
  writeBigVarint((number << 1n) ^ (number >> 63n), slab, at);

export const int32 = (value: unknown): number =>
  typeof value === 'number' && (value | 0) === value ? value : refuse('a signed 32-bit integer', value);

export function writeBoolean(value: unknown, slab: Buffer, at: number): number {
  if (typeof value !== 'boolean') refuse('a boolean', value);
  slab[at] = value ? 1 : 0;
  return at + 1;
}

function writeScratch(bytes: number, slab: Buffer, at: number): number {
  for (let index = 0; index < bytes; index++) slab[at + index] = SCRATCH[index];
  return at + bytes;
}

export function writeFixed32(bits: number, slab: Buffer, at: number): number {
  SCRATCH_VIEW.setInt32(0, bits, true);
  return writeScratch(4, slab, at);
}

export function writeFixed64(bits: bigint, slab: Buffer, at: number): number {
  SCRATCH_VIEW.setBigInt64(0, bits, true);
  return writeScratch(8, slab, at);
}

export function writeFloat(value: unknown, slab: Buffer, at: number): number {
  if (typeof value !== 'number') refuse('a number', value);
  if (Number.isFinite(value) && !Number.isFinite(Math.fround(value))) {
    throw new Misfit('is too large for a float, and would be stored as infinity');
  }
  SCRATCH_VIEW.setFloat32(0, value, true);
  return writeScratch(4, slab, at);
}

export function writeDouble(value: unknown, slab: Buffer, at: number): number {
  if (typeof value !== 'number') refuse('a number', value);
  SCRATCH_VIEW.setFloat64(0, value, true);
  return writeScratch(8, slab, at);
}

export function writeText(value: unknown, slab: Buffer, at: number, writeLength: WriteLength): number {
  if (typeof value !== 'string') refuse('a string', value);
  const { length } = value;
  if (length <= LONGEST_SHORT_TEXT) {
    let allBits = 0;
    for (let index = 0; index < length; index++) {
      const code = value.charCodeAt(index);
      allBits |= code;
      slab[at + 1 + index] = code;
    }
    if (allBits < 0x80) return writeLength(length, slab, at) + length;
  }
  return writeLongText(value, slab, at, writeLength);
}

/** Takes the text to be ASCII, which spares counting its bytes first, and moves it if its length then needs more room. */
function writeLongText(text: string, slab: Buffer, at: number, writeLength: WriteLength): number {
  const guessedStart = writeLength(text.length, slab, at);
  const bytes = writeUtf8(text, slab, guessedStart) - guessedStart;
  if (bytes === text.length) return guessedStart + bytes;
  if (!text.isWellFormed()) {
    throw new Misfit('holds half of a surrogate pair, which UTF-8 cannot store. Call toWellFormed() on it');
  }
  const start = at + writeLength(bytes, SCRATCH, 0);
  if (start > guessedStart) slab.copyWithin(start, guessedStart, guessedStart + bytes);
  return writeLength(bytes, slab, at) + bytes;
}

/** Writes no length. A character takes at most three bytes, so only near the slab's end are they counted first. */
export function writeUtf8(text: string, slab: Buffer, at: number): number {
  if (at + 3 * text.length < slab.length) return at + slab.write(text, at);
  const end = at + Buffer.byteLength(text);
  if (end <= slab.length) slab.write(text, at);
  return end;
}

export const bytesOf = (value: unknown): Uint8Array =>
  value instanceof Uint8Array ? value : refuse('a Uint8Array', value);

/** Writes no length. */
export function writeRaw(bytes: Uint8Array, slab: Buffer, at: number): number {
  if (at + bytes.length <= slab.length) slab.set(bytes, at);
  return at + bytes.length;
}

/** Returns what `write` writes, for the parts that are the same in every record. */
export function encoded<T>(write: WriteBody<T>, value: T): Buffer {
  const bytes = Buffer.alloc(write(value, Buffer.alloc(0), 0));
  write(value, bytes, 0);
  return bytes;
}
