import { Byte, isDigit } from '../format/bytes';
import { rfc3339Ms } from '../format/time';
import { type Field, Kind } from './fields';

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const CLOCK = /(?<clock>\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)/.source;
const ZONE = / ?(?<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?/.source;

/** ISO 8601 and its common spellings, an access log's time, and RFC 3164's. */
const FORMATS = [
  `(?<year>\\d{4})[-/](?<month>\\d\\d)[-/](?<day>\\d\\d)(?:[T ]${CLOCK}${ZONE})?`,
  `(?<day>\\d\\d)/(?<month>[a-z]{3})/(?<year>\\d{4}):${CLOCK}${ZONE}`,
  `(?<month>[a-z]{3}) {1,2}(?<day>\\d\\d?) ${CLOCK}`,
].map((source) => new RegExp(`^${source}$`, 'i'));

const NUMBER = /^\d+(?:\.\d+)?(?:e\+?\d+)?$/i;
const SECONDS = /(?<=\D\d\d:\d\d:)\d\d(?![:\d])/;
const MAX_TIME_BYTES = 64;

/** A time with no year is in this one or the last. It may lie this far ahead, as clocks and zones differ. */
const AHEAD_MS = 7 * 24 * 3600 * 1000;

/** The size tells the unit: only one of seconds, ms, µs and ns puts the time between 1973 and 2286. */
function epochMs(count: number): number {
  // The product of a fraction can fall just short of its whole millisecond.
  const all = [count * 1e3 + 1e-3, count, count / 1e3, count / 1e6];
  return Math.floor(all.find((ms) => ms >= 1e11 && ms < 1e13) ?? Number.NaN);
}

function calendarMs(
  { month, day, clock = '00:00', zone = '' }: Record<string, string>,
  year: number,
): number {
  const monthNumber = Number(month) || MONTHS.indexOf(month.toLowerCase()) + 1;
  // `Date.parse` would take 30 February for a day in March.
  if (Number(day) > new Date(Date.UTC(year, monthNumber, 0)).getUTCDate()) return Number.NaN;
  const date = `${year}-${String(monthNumber).padStart(2, '0')}-${day.padStart(2, '0')}`;
  const offset = /^[a-z]/i.test(zone)
    ? 'Z'
    : zone && `${zone.slice(0, 3)}:${zone.slice(3).slice(-2) || '00'}`;
  return Date.parse(`${date}T${clock.replace(',', '.')}${offset}`);
}

/** Milliseconds since 1970, or NaN. A time with no zone is the machine's. */
export function timeIn(text: string, nowMs: number): number {
  if (NUMBER.test(text)) return epochMs(Number(text));
  for (const format of FORMATS) {
    const parts = format.exec(text)?.groups;
    if (!parts) continue;
    if (parts.year) return calendarMs(parts, Number(parts.year));
    const year = new Date(nowMs + AHEAD_MS).getFullYear();
    const ms = calendarMs(parts, year);
    return ms <= nowMs + AHEAD_MS ? ms : calendarMs(parts, year - 1);
  }
  return Number.NaN;
}

/** Reads the time in a field of one line after another. Neighbours mostly have the same minute, so the last is kept. */
export class TimeReader {
  private readonly last = Buffer.alloc(MAX_TIME_BYTES);
  private lastLength = 0;
  /** Where the last time has its seconds, or -1, and what it comes to without them. */
  private secondsAt = -1;
  private baseMs = Number.NaN;

  read(field: Field): number {
    const { bytes, start, end, kind } = field;
    const length = end - start;
    if (field.isContainer || length > MAX_TIME_BYTES) return Number.NaN;
    const isoMs = kind === Kind.text && bytes[start + 4] === Byte.dash && rfc3339Ms(bytes, start, end);
    if (isoMs) return isoMs;
    const { last, secondsAt } = this;
    let difference = length ^ this.lastLength;
    for (let at = 0; at < length; at += at + 1 === secondsAt ? 3 : 1)
      difference |= last[at] ^ bytes[start + at];
    const secondsMs = difference === 0 ? this.secondsMs(bytes, start) : Number.NaN;
    if (!Number.isNaN(secondsMs)) return this.baseMs + secondsMs;
    const ms = timeIn(field.text()?.trim() ?? '', Date.now());
    this.lastLength = bytes.copy(last, 0, start, end);
    this.secondsAt = last.toString('latin1', 0, length).search(SECONDS);
    if (Number.isNaN(this.secondsMs(bytes, start))) this.secondsAt = -1;
    this.baseMs = ms - this.secondsMs(bytes, start);
    return ms;
  }

  private secondsMs(bytes: Buffer, start: number): number {
    if (this.secondsAt < 0) return 0;
    const tens = bytes[start + this.secondsAt];
    const ones = bytes[start + this.secondsAt + 1];
    const seconds = 10 * (tens - Byte.zero) + ones - Byte.zero;
    return isDigit(tens) && isDigit(ones) && seconds < 60 ? 1000 * seconds : Number.NaN;
  }
}
