import { isUtf8 } from 'node:buffer';
import type { Edges } from '../format/line-breaks';
import { BACKSLASH_ESCAPE, decodeEscape, PERCENT_ESCAPE } from './escapes';
import { type Field, type Fields, Kind } from './fields';

const MASK = '***';
const MASK_BYTES = Buffer.from(MASK);
const NOTHING = new Uint8Array(0);

/** JSON inside JSON is escaped twice. The bound keeps the work linear in the line. */
const MAX_DECODINGS = 12;

/** Anchors and lookarounds can match a field's text, and yet not the line that holds it. */
const DEPENDS_ON_CONTEXT = /(?<!\[)\^|\\\[\^|\$|\\[bB]|\(\?<?[=!]/;

/** What lets an expression match beyond ASCII: such a character, a dot, a negated class, or any of these escapes. */
const BEYOND_ASCII = /[^ -~]|(?<!\\)\.|\\\\\.|\[\^|\\[DWSsxupP0-7]/;

/** A class with a count, as in `\d{16}`. The other alternatives pass over what only looks like one. */
const COUNTED_CLASS = /(\\[dwsDWS]|\[(?:\\.|[^\]\\])*\])(?:\{(\d+)(,?)(\d*)\})?|\\./gs;

/** V8 tries a counted class at every place of a text, but skips ahead if that is written out. */
export function writtenOut({ source, flags }: RegExp): RegExp {
  const replace = (all: string, atom: string, least: string | undefined, comma: string, most: string) => {
    if (!least) return all;
    const times = Math.min(Number(least), 16);
    return `${atom.repeat(times)}${atom}{${BigInt(least) - BigInt(times)}${comma}${most && BigInt(most) - BigInt(times)}}`;
  };
  return new RegExp(source.replace(COUNTED_CLASS, replace), flags);
}

type Range = [start: number, end: number];

const ESCAPES = [
  { mark: '\\', escapes: BACKSLASH_ESCAPE },
  { mark: '%', escapes: PERCENT_ESCAPE },
];

/**
 * The text with one layer of escapes decoded, and the expression that found them. The kinds take turns, so that many
 * layers of one cannot hide the other.
 */
function decodeOnce(text: string, depth: number): { decoded: string; escapes: RegExp } | undefined {
  for (let turn = 0; turn < ESCAPES.length; turn++) {
    const { mark, escapes } = ESCAPES[(depth + turn) % ESCAPES.length];
    const decoded = text.includes(mark) ? text.replace(escapes, decodeEscape) : text;
    if (decoded.length < text.length) return { decoded, escapes };
  }
  return undefined;
}

/** For each place in the decoded text, and for its end, the place in `text`. */
function placesBeforeDecoding(text: string, escapes: RegExp): number[] {
  const places: number[] = [];
  let at = 0;
  for (const { 0: written, index } of text.matchAll(escapes)) {
    for (const end = index + decodeEscape(written).length; at < end; ) places.push(at++);
    at = index + written.length;
  }
  while (at <= text.length) places.push(at++);
  return places;
}

const byStart = (a: Range, b: Range) => a[0] - b[0];

/** In order, and with those that overlap made one. */
function merged(ranges: Range[]): Range[] {
  const result: Range[] = [];
  for (const [start, end] of ranges.sort(byStart)) {
    const last = result.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result;
}

function masked(text: string, ranges: Range[]): string {
  let result = '';
  let at = 0;
  for (const [start, end] of merged(ranges)) {
    result += text.slice(at, start) + MASK;
    at = end;
  }
  return result + text.slice(at);
}

const coveredAtStart = (ranges: Range[]) =>
  ranges.sort(byStart).reduce((at, [start, end]) => (start <= at ? Math.max(at, end) : at), 0);

/** How many characters at the start of a value lie in matches of its line. */
function matchedAtStart(
  { kind, start: lineStart, end: lineEnd }: Field,
  line: Buffer,
  isMatched: Uint8Array,
): number {
  let end = lineStart;
  while (end < lineEnd && isMatched[end]) end++;
  const written = line.toString('utf8', lineStart, end);
  return (kind === Kind.escaped ? written.replace(BACKSLASH_ESCAPE, decodeEscape) : written).length;
}

/**
 * A match such as `password=\S+` lies in no one name or value. Each value that it touches is masked whole, and so is
 * each name that it runs into from the field before.
 */
function maskAcrossFields(fields: Fields, isMatched: Uint8Array): void {
  const { list } = fields;
  for (let at = 1; at < fields.count; at++) {
    const field = list[at];
    const { start, end, nameStart, nameEnd, fixedName, ownName, isFlag } = field;
    const isTouched = !field.isContainer && isMatched.subarray(start, end).includes(1);
    const upToName = isMatched.subarray(list[at - 1].end - 1, ownName ? start - 1 : nameStart + 1);
    const isRunInto = at > 1 && !fixedName && nameEnd > nameStart && !upToName.includes(0);
    if (isRunInto || (isFlag && isTouched)) fields.rename(field, MASK_BYTES);
    if (isTouched && !isFlag) fields.replace(field, MASK_BYTES);
  }
}

/** Replaces what the patterns match, whether a text has it plainly or behind escapes. */
export class Redactor {
  private readonly patterns: RegExp[];
  private readonly everywhere: RegExp[];
  /** One for each pattern. */
  private readonly singles: Redactor[];
  private readonly dependsOnContext: boolean;
  /** If every match is ASCII, a line's quicker reading as Latin-1 shows whether it has one. */
  private readonly matchesOnlyAscii: boolean;

  constructor(
    patterns: RegExp[],
    private readonly hasByteArrays = false,
  ) {
    this.patterns = patterns.map(writtenOut);
    this.everywhere = this.patterns.map((pattern) => new RegExp(pattern, `${pattern.flags}g`));
    this.singles = patterns.length > 1 ? patterns.map((pattern) => new Redactor([pattern])) : [this];
    this.dependsOnContext = patterns.some(({ source }) => DEPENDS_ON_CONTEXT.test(source));
    this.matchesOnlyAscii = !patterns.some(({ source }) => BEYOND_ASCII.test(source));
  }

  text(text: string): string {
    return this.mayMatch(text) ? masked(text, this.rangesIn(text)) : text;
  }

  /** Returns `bytes` itself if nothing matches. */
  bytes(bytes: Buffer): Buffer {
    if (isUtf8(bytes)) return this.decodedAs('utf8', bytes);
    // Latin-1 keeps every other byte. Only a match beyond ASCII needs the reading that loses the wrong ones.
    return this.decodedAs('utf8', this.decodedAs('latin1', bytes));
  }

  /** Masks what lies in `part` of the matches that reach into the text before it or after it, and of those that overlap them. */
  part(part: Buffer, { before = NOTHING, after = NOTHING }: Edges): Buffer {
    if (before.length + after.length === 0) return part;
    const whole = Buffer.concat([before, part, after]);
    const [from, to] = [before.length, before.length + part.length];
    const ranges = merged(this.byteRangesIn(whole))
      .filter(([start, end]) => start < to && end > from && (start < from || end > to))
      .map(([start, end]): Range => [Math.max(0, start - from), end - from]);
    return Buffer.from(masked(part.toString('latin1'), ranges), 'latin1');
  }

  /** Each name and value is a text of its own. A number that matches becomes a string. */
  fields(fields: Fields): void {
    const { line, list } = fields;
    const hasMatch = this.mayMatch(this.matchesOnlyAscii ? fields.latin1() : line.toString());
    if (this.hasByteArrays) this.byteArrays(fields);
    if (!hasMatch && !this.dependsOnContext) return;
    const texts = list.slice(0, fields.count).map((field) => field.text() ?? '');
    const matched: Field[] = [];
    let isMatched: Uint8Array | undefined;
    for (let at = 1; at < fields.count; at++) {
      const field = list[at];
      const name = field.fixedName ? undefined : this.changed(field.name());
      if (name) fields.rename(field, name);
      const text = texts[at];
      const ranges = this.mayMatch(text) ? this.rangesIn(text) : [];
      if (ranges.length === 0) continue;
      // A match may also run into the value from its name, and is no longer found once the value is taken out.
      isMatched ??= this.matchedBytes(line);
      const length = matchedAtStart(field, line, isMatched);
      if (length > coveredAtStart(ranges)) ranges.push([0, length]);
      matched.push(field);
      fields.replace(field, Buffer.from(masked(text, ranges)));
    }
    // Each pattern by itself, so that one which matches a value cannot hide that value from another.
    for (const single of hasMatch ? this.singles : []) {
      const rest = Buffer.from(line);
      for (const { index, start, end } of matched)
        if (single.mayMatch(texts[index])) rest.fill(MASK, start, end);
      if (single.mayMatch(rest.toString())) maskAcrossFields(fields, single.matchedBytes(rest));
    }
  }

  /** 1 for each byte of a match. */
  private matchedBytes(line: Buffer): Uint8Array {
    const isMatched = new Uint8Array(line.length);
    for (const [start, end] of this.byteRangesIn(line)) isMatched.fill(1, start, end);
    return isMatched;
  }

  private byteRangesIn(bytes: Buffer): Range[] {
    const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
    const text = bytes.toString(encoding);
    let [at, byteAt] = [0, 0];
    return this.rangesIn(text)
      .sort(byStart)
      .map(([start, end]) => {
        byteAt += Buffer.byteLength(text.slice(at, start), encoding);
        at = start;
        return [byteAt, byteAt + Buffer.byteLength(text.slice(start, end), encoding)];
      });
  }

  private byteArrays(fields: Fields): void {
    for (let at = 1; at < fields.count; at++) {
      const field = fields.list[at];
      if (field.kind !== Kind.array) continue;
      const bytes = fields.bytesIn(field);
      const redacted = this.bytes(bytes);
      if (redacted !== bytes) fields.replace(field, Buffer.from(`[${redacted.join()}]`), Kind.literal);
    }
  }

  private changed(text: string): Buffer | undefined {
    const redacted = this.text(text);
    return redacted === text ? undefined : Buffer.from(redacted);
  }

  private decodedAs(encoding: 'utf8' | 'latin1', bytes: Buffer): Buffer {
    const text = bytes.toString(encoding);
    const redacted = this.text(text);
    return redacted === text ? bytes : Buffer.from(redacted, encoding);
  }

  /** Most texts have no match, and this sees that without working out any place. */
  private mayMatch(text: string): boolean {
    let layer: string | undefined = text;
    for (let depth = 0; layer !== undefined && depth <= MAX_DECODINGS; depth++) {
      for (const pattern of this.patterns) if (pattern.test(layer)) return true;
      layer = decodeOnce(layer, depth)?.decoded;
    }
    return false;
  }

  private rangesIn(text: string, depth = 0): Range[] {
    const ranges: Range[] = [];
    for (const pattern of this.everywhere) {
      for (const { 0: match, index } of text.matchAll(pattern))
        if (match) ranges.push([index, index + match.length]);
    }
    const inner = depth < MAX_DECODINGS ? decodeOnce(text, depth) : undefined;
    if (!inner) return ranges;
    const places = placesBeforeDecoding(text, inner.escapes);
    for (const [start, end] of this.rangesIn(inner.decoded, depth + 1))
      ranges.push([places[start], places[end]]);
    return ranges;
  }
}
