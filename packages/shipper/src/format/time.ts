import { Byte, isDigit } from './bytes';

const MINUTE_AND_ZONE = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:(?:Z|[+-]\d\d:?\d\d)$/;
const MINUTE_BYTES = '2026-01-31T23:59:'.length;

/** The latest time without its seconds, and what that comes to. `Date.parse` takes a tenth of a line's time. */
let minute = { text: Buffer.alloc(0), ms: Number.NaN };

function minuteOf(bytes: Buffer, start: number, zoneStart: number, end: number): number {
  const { text } = minute;
  let difference = text.length - (MINUTE_BYTES + end - zoneStart);
  for (let at = 0; at < MINUTE_BYTES; at++) difference |= text[at] ^ bytes[start + at];
  for (let at = MINUTE_BYTES; at < text.length; at++)
    difference |= text[at] ^ bytes[zoneStart + at - MINUTE_BYTES];
  if (difference === 0) return minute.ms;
  const both =
    bytes.toString('latin1', start, start + MINUTE_BYTES) + bytes.toString('latin1', zoneStart, end);
  const ms = MINUTE_AND_ZONE.test(both)
    ? Date.parse(`${both.slice(0, MINUTE_BYTES)}00${both.slice(MINUTE_BYTES)}`)
    : Number.NaN;
  minute = { text: Buffer.from(both, 'latin1'), ms };
  return ms;
}

/** Their value, or else 100. */
export function twoDigits(bytes: Buffer, at: number): number {
  const tens = bytes[at];
  const ones = bytes[at + 1];
  return isDigit(tens) && isDigit(ones) ? 10 * (tens - Byte.zero) + ones - Byte.zero : 100;
}

/** A time in RFC 3339's form, as milliseconds since 1970. NaN if the range holds anything else. */
export function rfc3339Ms(bytes: Buffer, timeStart: number, timeEnd: number): number {
  const seconds = twoDigits(bytes, timeStart + MINUTE_BYTES);
  let at = timeStart + MINUTE_BYTES + 2;
  let fractionMs = 0;
  if (bytes[at] === Byte.dot) {
    at++;
    for (let place = 0; place < 3; place++)
      fractionMs = 10 * fractionMs + (at < timeEnd && isDigit(bytes[at]) ? bytes[at++] - Byte.zero : 0);
    while (at < timeEnd && isDigit(bytes[at])) at++;
  }
  // A leap second is second 60.
  const isValid = seconds <= 60 && at < timeEnd;
  return isValid ? minuteOf(bytes, timeStart, at, timeEnd) + 1000 * seconds + fractionMs : Number.NaN;
}
