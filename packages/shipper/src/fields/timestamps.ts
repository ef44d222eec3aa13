import { Byte } from '../format/bytes';
import { rfc3339Ms, twoDigits } from '../format/time';
import { type Field, type Fields, Kind } from './fields';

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
  /** The last time as words, and the bits of those that a time of the same minute shares. */
  private readonly last = new Int32Array(MAX_TIME_BYTES / 4);
  private readonly masks = new Int32Array(MAX_TIME_BYTES / 4);
  private lastLength = 0;
  /** Where the last time has its seconds, or -1, and what it comes to without them. */
  private secondsAt = -1;
  private baseMs = Number.NaN;

  read(field: Field, { line, words: { view } }: Fields): number {
    const { start, end, kind, ownBytes } = field;
    const length = end - start;
    if (ownBytes !== undefined) return rfc3339Ms(ownBytes, 0, ownBytes.length) || timeOf(field);
    if (field.isContainer || length > MAX_TIME_BYTES) return Number.NaN;
    const isoMs = kind <= Kind.plain && line[start + 4] === Byte.dash && rfc3339Ms(line, start, end);
    if (isoMs) return isoMs;
    const { last, masks } = this;
    let difference = length ^ this.lastLength;
    for (let at = 0; at < length; at += 4)
      difference |= (last[at >> 2] ^ view.getInt32(start + at, true)) & masks[at >> 2];
    const secondsMs = difference === 0 ? this.secondsMs(line, start) : Number.NaN;
    return Number.isNaN(secondsMs) ? this.keep(field, line, view) : this.baseMs + secondsMs;
  }

  private keep(field: Field, line: Buffer, view: DataView): number {
    const { start, end } = field;
    const ms = timeOf(field);
    this.lastLength = end - start;
    this.secondsAt = line.toString('latin1', start, end).search(SECONDS);
    if (Number.isNaN(this.secondsMs(line, start))) this.secondsAt = -1;
    this.baseMs = ms - this.secondsMs(line, start);
    this.masks.fill(0);
    for (let at = 0; at < end - start; at++) {
      if (at % 4 === 0) this.last[at >> 2] = view.getInt32(start + at, true);
      const isSeconds = this.secondsAt >= 0 && (at === this.secondsAt || at === this.secondsAt + 1);
      if (!isSeconds) this.masks[at >> 2] |= 0xff << (8 * (at % 4));
    }
    return ms;
  }

  private secondsMs(line: Buffer, start: number): number {
    if (this.secondsAt < 0) return 0;
    const seconds = twoDigits(line, start + this.secondsAt);
    return seconds < 60 ? 1000 * seconds : Number.NaN;
  }
}

const timeOf = (field: Field) => timeIn(field.text()?.trim() ?? '', Date.now());
