// The encodings that Avro and Protobuf share. Each function writes at `at` and returns its end, even if that
// lies beyond the slab. Those that take an unknown value check it first.
import type { WriteBody } from './framing';
import { Misfit, refuse } from './misfit';

export type Write = WriteBody<unknown>;
export type WriteLength = WriteBody<number>;

/** Up to here, a number's zigzag form is exact as a double. */
const LARGEST_SMALL_LONG = 2 ** 52;
/** Up to here, the length of ASCII text takes one byte, and a loop is quicker than a call into Node. */
const LONGEST_SHORT_TEXT = 63;

/** Writes the low 32 bits as an unsigned varint. */
export function writeVarint32(number: number, slab: Buffer, at: number): number {
  let rest = number;
  for (; rest >>> 7 !== 0; rest >>>= 7) slab[at++] = rest | 0x80;
  slab[at] = rest;
  return at + 1;
}

/** Writes a whole number from 0 to 2^53, or a bigint from 0 to 2^64 - 1. */
export function writeVarint64(number: number | bigint, slab: Buffer, at: number): number {
  let rest = number;
  if (typeof rest === 'bigint') {
    for (; rest > 0xffffffffn; rest >>= 7n) slab[at++] = Number(rest & 0x7fn) | 0x80;
    return writeVarint32(Number(rest), slab, at);
  }
  for (; rest > 0x7fffffff; rest = Math.floor(rest / 0x80)) slab[at++] = rest | 0x80;
  return writeVarint32(rest, slab, at);
}

export const writeZigzag32 = (number: number, slab: Buffer, at: number): number =>
  writeVarint32((number << 1) ^ (number >> 31), slab, at);

export function writeZigzag64(number: number | bigint, slab: Buffer, at: number): number {
  if (typeof number === 'number' && Math.abs(number) <= LARGEST_SMALL_LONG) {
    return writeVarint64(number < 0 ? -2 * number - 1 : 2 * number, slab, at);
  }
  const exact = BigInt(number);
  return writeVarint64((exact << 1n) ^ (exact >> 63n), slab, at);
}

export const int32 = (value: unknown): number =>
  typeof value === 'number' && (value | 0) === value ? value : refuse('a signed 32-bit integer', value);

export function writeBoolean(value: unknown, slab: Buffer, at: number): number {
  if (typeof value !== 'boolean') refuse('a boolean', value);
  slab[at] = value ? 1 : 0;
  return at + 1;
}

export function writeFloat(value: unknown, slab: Buffer, at: number): number {
  if (typeof value !== 'number') refuse('a number', value);
  if (Number.isFinite(value) && !Number.isFinite(Math.fround(value))) {
    throw new Misfit('is too large for a float, and would be stored as infinity');
  }
  return at + 4 <= slab.length ? slab.writeFloatLE(value, at) : at + 4;
}

export function writeDouble(value: unknown, slab: Buffer, at: number): number {
  if (typeof value !== 'number') refuse('a number', value);
  return at + 8 <= slab.length ? slab.writeDoubleLE(value, at) : at + 8;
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
  if (!value.isWellFormed()) {
    throw new Misfit('holds half of a surrogate pair, which UTF-8 cannot store. Call toWellFormed() on it');
  }
  const bytes = Buffer.byteLength(value);
  const start = writeLength(bytes, slab, at);
  if (start + bytes <= slab.length) slab.write(value, start);
  return start + bytes;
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
