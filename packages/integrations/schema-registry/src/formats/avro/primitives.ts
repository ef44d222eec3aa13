import { refuse } from '../mismatch';
import {
  bytesOf,
  int32,
  writeBoolean,
  writeDouble,
  writeFloat,
  writeRaw,
  writeText,
  writeZigzag32,
  writeZigzag64,
} from '../scalars';
import type { Write } from '../slab';
import type { Primitive } from './schema';

/** Avro writes a length in its zigzag form, which is twice the length. */
const ZIGZAG = 2;

const long = (value: unknown): number | bigint =>
  Number.isSafeInteger(value) || (typeof value === 'bigint' && value === BigInt.asIntN(64, value))
    ? (value as number | bigint)
    : refuse('a signed 64-bit integer (beyond 2^53, a bigint)', value);

export const PRIMITIVE_WRITERS: Record<Primitive, Write> = {
  null: (value, _, at) => (value === null ? at : refuse('null', value)),
  boolean: writeBoolean,
  int: (value, slab, at) => writeZigzag32(int32(value), slab, at),
  long: (value, slab, at) => writeZigzag64(long(value), slab, at),
  float: writeFloat,
  double: writeDouble,
  string: (value, slab, at) => writeText(value, slab, at, ZIGZAG),
  bytes(value, slab, at) {
    const bytes = bytesOf(value);
    return writeRaw(bytes, slab, writeZigzag32(bytes.length, slab, at));
  },
};
