import { refuse } from '../misfit';
import {
  bytesOf,
  int32,
  type Write,
  writeBoolean,
  writeDouble,
  writeFloat,
  writeRaw,
  writeText,
  writeZigzag32,
  writeZigzag64,
} from '../scalars';
import type { Primitive } from './schema';

const isLong = (value: unknown): value is number | bigint =>
  Number.isSafeInteger(value) || (typeof value === 'bigint' && value === BigInt.asIntN(64, value));

export const PRIMITIVE_WRITERS: Record<Primitive, Write> = {
  null: (value, _, at) => (value === null ? at : refuse('null', value)),
  boolean: writeBoolean,
  int: (value, slab, at) => writeZigzag32(int32(value), slab, at),
  long(value, slab, at) {
    if (!isLong(value)) refuse('a signed 64-bit integer (beyond 2^53, a bigint)', value);
    return writeZigzag64(value, slab, at);
  },
  float: writeFloat,
  double: writeDouble,
  string: (value, slab, at) => writeText(value, slab, at, writeZigzag32),
  bytes(value, slab, at) {
    const bytes = bytesOf(value);
    return writeRaw(bytes, slab, writeZigzag32(bytes.length, slab, at));
  },
};
