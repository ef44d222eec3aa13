// The encodings that the formats share. Those that take an unknown value check it first.
import { Mismatch, refuse } from './mismatch';
import type { Slab } from './slab';

/** Up to here, a number's zigzag form is exact as a double. */
const LARGEST_SMALL_LONG = 2 ** 52;
/** Up to here, the length of ASCII text takes one byte, and a loop is quicker than a call into Node. */
const LONGEST_SHORT_TEXT = 32;
const LOW_BITS = 2 ** 28 - 1;

/** Writes the low 32 bits as an unsigned varint, and nothing beyond its end. */
export function writeVarint32(number: number, slab: Slab, at: number): number {
  const bytes = slab.upTo(at + 5);
  let rest = number;
  for (; rest >>> 7 !== 0; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

/** Writes the varint of `high` × 2^28 + `low`. Both parts are small integers, which V8 passes without allocating. */
function writeParts(low: number, high: number, slab: Slab, at: number): number {
  if (high === 0) return writeVarint32(low, slab, at);
  const bytes = slab.upTo(at + 4);
  for (let shift = 0; shift < 28; shift += 7) bytes[at++] = (low >> shift) | 0x80;
  return writeVarint32(high, slab, at);
}

/** Writes a whole number from 0 to 2^53, or a bigint from 0 to 2^64 - 1. */
export function writeVarint64(number: number | bigint, slab: Slab, at: number): number {
  if (typeof number === 'bigint') return writeBigVarint(number, slab, at);
  return writeParts(number & LOW_BITS, (number / 2 ** 28) | 0, slab, at);
}

function writeBigVarint(number: bigint, slab: Slab, at: number): number {
  const bytes = slab.upTo(at + 5);
  let rest = number;
  for (; rest > 0xffffffffn; rest >>= 7n) bytes[at++] = Number(rest & 0x7fn) | 0x80;
  return writeVarint32(Number(rest), slab, at);
}

export const writeZigzag32 = (number: number, slab: Slab, at: number): number =>
  writeVarint32((number << 1) ^ (number >> 31), slab, at);

export function writeZigzag64(number: number | bigint, slab: Slab, at: number): number {
  if (typeof number === 'bigint' || Math.abs(number) > LARGEST_SMALL_LONG)
    return writeBigZigzag(BigInt(number), slab, at);
  const zigzag = number < 0 ? -2 * number - 1 : 2 * number;
  return writeParts(zigzag & LOW_BITS, (zigzag / 2 ** 28) | 0, slab, at);
}

const writeBigZigzag = (number: bigint, slab: Slab, at: number): number =>
  writeBigVarint((number << 1n) ^ (number >> 63n), slab, at);

export const int32 = (value: unknown): number =>
  typeof value === 'number' && (value | 0) === value ? value : refuse('a signed 32-bit integer', value);

export function writeByte(byte: number, slab: Slab, at: number): number {
  slab.upTo(at + 1)[at] = byte;
  return at + 1;
}

export function writeBoolean(value: unknown, slab: Slab, at: number): number {
  if (typeof value !== 'boolean') refuse('a boolean', value);
  return writeByte(value ? 1 : 0, slab, at);
}

export function writeFloat(value: unknown, slab: Slab, at: number): number {
  if (typeof value !== 'number') refuse('a number', value);
  if (Number.isFinite(value) && !Number.isFinite(Math.fround(value))) {
    throw new Mismatch('is too large for a float, and would be stored as infinity');
  }
  slab.viewUpTo(at + 4).setFloat32(at, value, true);
  return at + 4;
}

export function writeDouble(value: unknown, slab: Slab, at: number): number {
  if (typeof value !== 'number') refuse('a number', value);
  slab.viewUpTo(at + 8).setFloat64(at, value, true);
  return at + 8;
}

/** The four characters from `index` on, with the first in the lowest byte, or -1 unless all are ASCII. */
export function asciiWord(text: string, index: number): number {
  const even = text.charCodeAt(index) | (text.charCodeAt(index + 2) << 16);
  const odd = text.charCodeAt(index + 1) | (text.charCodeAt(index + 3) << 16);
  return ((even | odd) & ~0x007f007f) === 0 ? even | (odd << 8) : -1;
}

/** Writes a varint of the length in bytes times `lengthFactor`, and then the text. */
export function writeText(value: unknown, slab: Slab, at: number, lengthFactor: number): number {
  if (typeof value !== 'string') refuse('a string', value);
  const { length } = value;
  if (length > LONGEST_SHORT_TEXT) return writeLongText(value, slab, at, lengthFactor);
  const view = slab.viewUpTo(at + 1 + length);
  let index = 0;
  for (; index + 4 <= length; index += 4) {
    const word = asciiWord(value, index);
    if (word < 0) break;
    view.setInt32(at + 1 + index, word, true);
  }
  for (; index < length; index++) {
    const code = value.charCodeAt(index);
    if (code >= 0x80) return writeLongText(value, slab, at, lengthFactor);
    view.setUint8(at + 1 + index, code);
  }
  view.setUint8(at, length * lengthFactor);
  return at + 1 + length;
}

/** Leaves room for the length of ASCII text, which spares counting the bytes first. */
function writeLongText(text: string, slab: Slab, at: number, lengthFactor: number): number {
  const start = at + varintBytes(text.length * lengthFactor);
  const end = writeUtf8(text, slab, start);
  if (end - start !== text.length && !text.isWellFormed()) {
    throw new Mismatch('holds half of a surrogate pair, which UTF-8 cannot store. Call toWellFormed() on it');
  }
  return writeLengthBefore((end - start) * lengthFactor, slab, at, start, end);
}

const varintBytes = (number: number): number => Math.ceil((32 - Math.clz32(number | 1)) / 7);

/** Writes a varint at `at`, before a body that lies from `start` to `end`. Moves the body if the gap is too small. */
export function writeLengthBefore(
  length: number,
  slab: Slab,
  at: number,
  start: number,
  end: number,
): number {
  const shift = at + varintBytes(length) - start;
  if (shift > 0) slab.upTo(end + shift).copyWithin(start + shift, start, end);
  writeVarint32(length, slab, at);
  return end + shift;
}

/** Writes no length. A character takes at most three bytes, so only near the slab's end are they counted first. */
export function writeUtf8(text: string, slab: Slab, at: number): number {
  const mostBytes = at + 3 * text.length <= slab.size ? 3 * text.length : Buffer.byteLength(text);
  return at + slab.upTo(at + mostBytes).write(text, at);
}

export const bytesOf = (value: unknown): Uint8Array =>
  value instanceof Uint8Array ? value : refuse('a Uint8Array', value);

/** Writes no length. */
export function writeRaw(bytes: Uint8Array, slab: Slab, at: number): number {
  slab.upTo(at + bytes.length).set(bytes, at);
  return at + bytes.length;
}
