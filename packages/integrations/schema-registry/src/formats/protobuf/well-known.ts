// What Google's types demand beyond the types of their fields. Java's converters and JSON printer refuse the rest.
import { Mismatch } from '../mismatch';
import type { Write } from '../slab';
import { type MessageField, messageWriter } from './message-writer';

const [FIRST_SECOND, LAST_SECOND] = ['0001-01-01T00:00:00Z', '9999-12-31T23:59:59Z'].map(
  (text) => Date.parse(text) / 1000,
);
/** 10,000 years. */
const LONGEST_SECONDS = 315_576_000_000;
const MOST_NANOS = 999_999_999;

/** The value is an integer already, in any of the forms that its field takes. */
function inRange(name: string, value: unknown, least: number, most: number): number {
  const number = typeof value === 'number' ? value : Number(`${value ?? 0}`);
  if (number < least || number > most) throw new Mismatch(`must be from ${least} to ${most}`, [name]);
  return number;
}

function checkTimestamp(seconds: unknown, nanos: unknown): void {
  inRange('seconds', seconds, FIRST_SECOND, LAST_SECOND);
  inRange('nanos', nanos, 0, MOST_NANOS);
}

/** The nanoseconds may not have the opposite sign to the seconds. */
function checkDuration(given: unknown, nanos: unknown): void {
  const seconds = inRange('seconds', given, -LONGEST_SECONDS, LONGEST_SECONDS);
  inRange('nanos', nanos, seconds > 0 ? 0 : -MOST_NANOS, seconds < 0 ? 0 : MOST_NANOS);
}

function checkValue(...kinds: unknown[]): void {
  if (kinds.every((kind) => kind === undefined))
    throw new Mismatch('is a Value with no kind. For a null, pass { nullValue: 0 }');
}

const CHECKS = new Map([
  ['google.protobuf.Timestamp', checkTimestamp],
  ['google.protobuf.Duration', checkDuration],
  ['google.protobuf.Value', checkValue],
]);

function toTimestamp(value: unknown): unknown {
  if (!(value instanceof Date)) return value;
  const ms = value.getTime();
  if (Number.isNaN(ms)) throw new Mismatch('is an invalid Date');
  const seconds = Math.floor(ms / 1000);
  if (seconds < FIRST_SECOND || seconds > LAST_SECOND)
    throw new Mismatch('is outside the years 1 to 9999, which a Timestamp holds');
  return { seconds, nanos: (ms - seconds * 1000) * 1e6 };
}

/** The writer of any message, with the checks and conversions that its full name calls for. */
export function checkedMessageWriter(fullName: string, name: string, fields: MessageField[]): Write {
  const write = messageWriter(name, fields, CHECKS.get(fullName));
  if (fullName !== 'google.protobuf.Timestamp') return write;
  return (value, slab, at) => write(toTimestamp(value), slab, at);
}
