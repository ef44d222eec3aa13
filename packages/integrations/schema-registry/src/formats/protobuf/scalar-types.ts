import { smallFirst } from '../generate';
import { isObject, refuse } from '../mismatch';
import {
  bytesOf,
  int32,
  writeBoolean,
  writeDouble,
  writeFloat,
  writeRaw,
  writeText,
  writeVarint32,
  writeVarint64,
  writeZigzag32,
  writeZigzag64,
} from '../scalars';
import type { Slab, Write } from '../slab';

export const WireType = { varint: 0, fixed64: 1, length: 2, groupStart: 3, groupEnd: 4, fixed32: 5 } as const;

/** How one value is written after its tag. */
export interface Encoding {
  wireType: number;
  write: Write;
}

const uint32 = (value: unknown): number =>
  typeof value === 'number' && value >>> 0 === value ? value : refuse('an unsigned 32-bit integer', value);

/** Takes a safe integer, a bigint, decimal text, or a Long as protobufjs decodes it. */
const integer64 = (value: unknown, isSigned: boolean): number | bigint =>
  Number.isSafeInteger(value) && (isSigned || (value as number) >= 0)
    ? (value as number)
    : bigint64(value, isSigned);

function bigint64(value: unknown, isSigned: boolean): bigint {
  const isText = typeof value === 'string' || (isObject(value) && 'low' in value && 'high' in value);
  const exact = isText && /^-?\d{1,20}$/.test(`${value}`) ? BigInt(`${value}`) : value;
  if (
    typeof exact === 'bigint' &&
    exact === (isSigned ? BigInt.asIntN(64, exact) : BigInt.asUintN(64, exact))
  ) {
    return exact;
  }
  return refuse(
    `${isSigned ? 'a signed' : 'an unsigned'} 64-bit integer (beyond 2^53, a bigint or a string)`,
    value,
  );
}

/** A negative number is written as its 64-bit two's complement, even in an int32 or an enum. */
const writeSigned = (number: number | bigint, slab: Slab, at: number): number =>
  writeVarint64(number < 0 ? BigInt.asUintN(64, BigInt(number)) : number, slab, at);

const varint = (write: Write): Encoding => ({ wireType: WireType.varint, write });

const fixed32 = (check: (value: unknown) => number): Encoding => ({
  wireType: WireType.fixed32,
  write(value, slab, at) {
    slab.viewUpTo(at + 4).setInt32(at, check(value), true);
    return at + 4;
  },
});

const fixed64 = (isSigned: boolean): Encoding => ({
  wireType: WireType.fixed64,
  write(value, slab, at) {
    const bits = BigInt(integer64(value, isSigned));
    slab.viewUpTo(at + 8).setBigInt64(at, bits, true);
    return at + 8;
  },
});

export const SCALAR_TYPES = new Map<string, Encoding>(
  Object.entries({
    bool: varint(writeBoolean),
    int32: varint((value, slab, at) => writeSigned(int32(value), slab, at)),
    uint32: varint((value, slab, at) => writeVarint32(uint32(value), slab, at)),
    sint32: varint((value, slab, at) => writeZigzag32(int32(value), slab, at)),
    int64: varint((value, slab, at) => writeSigned(integer64(value, true), slab, at)),
    uint64: varint((value, slab, at) => writeVarint64(integer64(value, false), slab, at)),
    sint64: varint((value, slab, at) => writeZigzag64(integer64(value, true), slab, at)),
    fixed32: fixed32(uint32),
    sfixed32: fixed32(int32),
    fixed64: fixed64(false),
    sfixed64: fixed64(true),
    float: { wireType: WireType.fixed32, write: writeFloat },
    double: { wireType: WireType.fixed64, write: writeDouble },
    string: {
      wireType: WireType.length,
      write: (value, slab, at) => writeText(value, slab, at, 1),
    },
    bytes: {
      wireType: WireType.length,
      write(value, slab, at) {
        const bytes = bytesOf(value);
        return writeRaw(bytes, slab, writeVarint32(bytes.length, slab, at));
      },
    },
  } satisfies Record<string, Encoding>),
);

/** The encoding for one field of a scalar type, or undefined for any other type. */
export function scalarEncoding(type: string): Encoding | undefined {
  const shared = SCALAR_TYPES.get(type);
  return shared && /^u?int/.test(type) ? varint(smallFirst(writeVarint32, shared.write)) : shared;
}

export function enumEncoding(values: Record<string, number>): Encoding {
  const numbers = new Map<unknown, number>(Object.entries(values));
  for (const number of Object.values(values)) numbers.set(number, number);
  const expected = `the name or number of ${Object.keys(values).join(' or ')}`;
  return varint((value, slab, at) => writeSigned(numbers.get(value) ?? refuse(expected, value), slab, at));
}
