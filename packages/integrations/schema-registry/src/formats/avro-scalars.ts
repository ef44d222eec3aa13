// Each function checks a value, writes it at `at`, and returns its end, even if that lies beyond the slab.
import type { WriteBody } from './framing';
import { refuse } from './misfit';

export type Write = WriteBody<unknown>;

/** Up to here, a number's zigzag form is exact as a double. */
const LARGEST_SMALL_LONG = 2 ** 52;
/** Up to here, the length of ASCII text takes one byte, and a loop is quicker than a call into Node. */
const LONGEST_SHORT_TEXT = 63;

/** Writes an int32 as a zigzag varint, which is also how Avro writes lengths and indexes. */
export function writeVarint(number: number, slab: Buffer, at: number): number {
  let rest = (number << 1) ^ (number >> 31);
  for (; rest >>> 7 !== 0; rest >>>= 7) slab[at++] = rest | 0x80;
  slab[at] = rest;
  return at + 1;
}

function writeLong(value: unknown, slab: Buffer, at: number): number {
  if (!Number.isInteger(value) || Math.abs(value as number) > LARGEST_SMALL_LONG) {
    return writeLargeLong(value, slab, at);
  }
  let rest = (value as number) < 0 ? -2 * (value as number) - 1 : 2 * (value as number);
  for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) slab[at++] = rest | 0x80;
  slab[at] = rest;
  return at + 1;
}

function writeLargeLong(value: unknown, slab: Buffer, at: number): number {
  const exact = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  if (typeof exact !== 'bigint' || exact !== BigInt.asIntN(64, exact)) {
    refuse('a signed 64-bit integer (beyond 2^53, a bigint)', value);
  }
  let rest = (exact << 1n) ^ (exact >> 63n);
  for (; rest > 0x7fn; rest >>= 7n) slab[at++] = Number(rest & 0x7fn) | 0x80;
  slab[at] = Number(rest);
  return at + 1;
}

export function writeString(value: unknown, slab: Buffer, at: number): number {
  if (typeof value !== 'string') refuse('a string', value);
  const { length } = value;
  if (length <= LONGEST_SHORT_TEXT) {
    let allBits = 0;
    for (let index = 0; index < length; index++) {
      const code = value.charCodeAt(index);
      allBits |= code;
      slab[at + 1 + index] = code;
    }
    if (allBits < 0x80) return writeVarint(length, slab, at) + length;
  }
  const bytes = Buffer.byteLength(value);
  const start = writeVarint(bytes, slab, at);
  if (start + bytes <= slab.length) slab.write(value, start);
  return start + bytes;
}

/** Writes no length. */
export function writeRawBytes(value: unknown, slab: Buffer, at: number): number {
  if (!(value instanceof Uint8Array)) refuse('a Uint8Array', value);
  if (at + value.length <= slab.length) slab.set(value, at);
  return at + value.length;
}

/** By the name of the primitive type. */
export const SCALARS: Record<string, Write> = {
  null: (value, _, at) => (value === null ? at : refuse('null', value)),
  boolean(value, slab, at) {
    if (typeof value !== 'boolean') refuse('a boolean', value);
    slab[at] = Number(value);
    return at + 1;
  },
  int(value, slab, at) {
    if (typeof value !== 'number' || (value | 0) !== value) refuse('a signed 32-bit integer', value);
    return writeVarint(value, slab, at);
  },
  long: writeLong,
  float(value, slab, at) {
    if (typeof value !== 'number') refuse('a number', value);
    return at + 4 <= slab.length ? slab.writeFloatLE(value, at) : at + 4;
  },
  double(value, slab, at) {
    if (typeof value !== 'number') refuse('a number', value);
    return at + 8 <= slab.length ? slab.writeDoubleLE(value, at) : at + 8;
  },
  string: writeString,
  bytes(value, slab, at) {
    if (!(value instanceof Uint8Array)) refuse('a Uint8Array', value);
    return writeRawBytes(value, slab, writeVarint(value.length, slab, at));
  },
};
