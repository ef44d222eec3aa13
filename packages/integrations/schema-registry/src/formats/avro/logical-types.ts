import { type Decimal, parseDecimal, rescaled } from '../decimal';
import { Mismatch } from '../mismatch';
import { writeZigzag32 } from '../scalars';
import { encoded } from '../slab';
import { PRIMITIVE_WRITERS } from './primitives';
import type { AvroType } from './schema';

/** A standard logical type takes one more kind of value than its underlying type does. */
export interface Standard {
  takes: 'date' | 'string';
  /** Gives the underlying value, exactly. Any other kind of value passes through. */
  convert(value: unknown): unknown;
}

const DAY_MS = 86_400_000;
const TICKS_IN_MS = new Map([
  ['millis', 1],
  ['micros', 1000],
  ['nanos', 1_000_000],
]);

function fromDate(convert: (ms: number) => unknown): Standard {
  return {
    takes: 'date',
    convert(value) {
      if (!(value instanceof Date)) return value;
      if (Number.isNaN(value.getTime())) throw new Mismatch('is an invalid Date');
      return convert(value.getTime());
    },
  };
}

const fromString = (convert: (text: string) => unknown): Standard => ({
  takes: 'string',
  convert: (value) => (typeof value === 'string' ? convert(value) : value),
});

function toDays(ms: number): number {
  if (ms % DAY_MS === 0) return ms / DAY_MS;
  throw new Mismatch("is a date, so its Date must be at midnight in UTC, as new Date('2025-01-31') is");
}

function toTicks(ms: number, ticksInMs: number): number | bigint {
  if (Number.isSafeInteger(ms * ticksInMs)) return ms * ticksInMs;
  const ticks = BigInt(ms) * BigInt(ticksInMs);
  if (ticks === BigInt.asIntN(64, ticks)) return ticks;
  throw new Mismatch('is too far from 1970 for a timestamp in nanoseconds');
}

function refuseLocal(): never {
  throw new Mismatch(
    'is a local timestamp, and a Date does not say in which time zone to read it. Pass a number',
  );
}

function toDecimal(text: string): Decimal {
  const decimal = parseDecimal(text);
  if (!decimal) throw new Mismatch('must be a decimal number, such as "-12.50"');
  return decimal;
}

/** Big-endian two's complement, by default in as few bytes as hold it. */
function twosComplement(number: bigint, size?: number): Buffer {
  const bytes = size ?? (number < 0n ? ~number : number).toString(2).length / 8 + 1;
  const digits = 2 * Math.floor(bytes);
  return Buffer.from(
    BigInt.asUintN(4 * digits, number)
      .toString(16)
      .padStart(digits, '0'),
    'hex',
  );
}

function decimalType({ precision, scale = 0 }: AvroType['attributes'], size?: number): Standard | undefined {
  if (typeof precision !== 'number' || typeof scale !== 'number') return undefined;
  const mostDigits = size === undefined ? Number.POSITIVE_INFINITY : (8 * size - 1) * Math.log10(2);
  const isWhole = Number.isInteger(precision) && Number.isInteger(scale);
  if (!isWhole || precision < 1 || precision > mostDigits || scale < 0 || scale > precision) return undefined;
  return fromString((text) => {
    const unscaled = rescaled(toDecimal(text), scale);
    if (unscaled === undefined) throw new Mismatch(`may have at most ${scale} digits after the point`);
    if (`${unscaled < 0n ? -unscaled : unscaled}`.length > precision) {
      throw new Mismatch(`may have at most ${precision - scale} digits before the point`);
    }
    return twosComplement(unscaled, size);
  });
}

function toBigDecimal(text: string): Buffer {
  const { unscaled, scale } = toDecimal(text);
  return Buffer.concat([
    encoded(PRIMITIVE_WRITERS.bytes, twosComplement(unscaled)),
    encoded(writeZigzag32, scale),
  ]);
}

function toUuid(text: string): Buffer {
  if (!/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text))
    throw new Mismatch('must be a UUID, with its hyphens');
  return Buffer.from(text.replaceAll('-', ''), 'hex');
}

/** Avro ignores a logical type that is unknown, or does not suit its underlying type. */
export function standardOf(type: AvroType): Standard | undefined {
  const { logicalType } = type.attributes;
  if (type.kind === 'int' && logicalType === 'date') return fromDate(toDays);
  if (type.kind === 'long') {
    const [, local, unit] = /^(local-)?timestamp-(.*)$/.exec(`${logicalType}`) ?? [];
    const ticksInMs = TICKS_IN_MS.get(unit);
    if (ticksInMs) return fromDate(local ? refuseLocal : (ms) => toTicks(ms, ticksInMs));
  }
  if (type.kind === 'bytes' && logicalType === 'decimal') return decimalType(type.attributes);
  if (type.kind === 'bytes' && logicalType === 'big-decimal') return fromString(toBigDecimal);
  if (type.kind === 'fixed' && logicalType === 'decimal') return decimalType(type.attributes, type.size);
  if (type.kind === 'fixed' && logicalType === 'uuid' && type.size === 16) return fromString(toUuid);
  return undefined;
}
