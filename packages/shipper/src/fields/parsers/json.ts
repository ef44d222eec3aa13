// `JSON.parse` would round long numbers, and build objects that must be written out again. This finds where
// each value lies, and accepts the same texts.
import { Byte } from '../../format/bytes';
import { CR, LF } from '../../format/lines';
import { type Field, type Fields, Kind, type Parser } from '../fields';
import { afterPlain } from '../words';
import { afterDigits } from './scan';

const WORDS = new Map(['true', 'false', 'null'].map((word) => [word.charCodeAt(0), Buffer.from(word)]));
const SHORT_ESCAPES = Buffer.from('"\\/bfnrt');
const HEX_DIGITS = Buffer.from('0123456789abcdefABCDEF');
const LOWER_CASE = 0x20;

/** Containers are read and written by recursion, so a line cannot nest them without bound. */
const MAX_DEPTH = 500;

// Each function below returns the place after what it read, or `~place` of the first wrong byte, which is negative.

// The rare cases have functions of their own, so that V8 compiles the common ones into the main loop.

const afterSpace = (line: Buffer, at: number) => (line[at] <= Byte.space ? afterManySpaces(line, at) : at);

function afterManySpaces(line: Buffer, at: number): number {
  while (line[at] === Byte.space || line[at] === Byte.tab || line[at] === LF || line[at] === CR) at++;
  return at;
}

/** Reads the rest of a string, from where its plain text ends. */
function readEscaped({ line, words }: Fields, at: number): number {
  for (; line[at] === Byte.backslash; at = afterPlain(words.view, at + 1, line.length)) {
    if (line[++at] === Byte.u) {
      for (const end = at + 4; at < end; ) if (!isOneOf(HEX_DIGITS, line[++at])) return ~at;
    } else if (!isOneOf(SHORT_ESCAPES, line[at])) return ~at;
  }
  return line[at] === Byte.quote ? at + 1 : ~at;
}

function isOneOf(bytes: Buffer, byte: number): boolean {
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === byte) return true;
  return false;
}

function readDigits(line: Buffer, at: number): number {
  const end = afterDigits(line, at);
  return end > at ? end : ~at;
}

function readWord(line: Buffer, start: number, word: Buffer): number {
  for (let at = 1; at < word.length; at++) if (line[start + at] !== word[at]) return ~(start + at);
  return start + word.length;
}

function readLiteral(line: Buffer, start: number): number {
  const word = line[start] > Byte.e ? WORDS.get(line[start]) : undefined;
  if (word) return readWord(line, start, word);
  let at = line[start] === Byte.dash ? start + 1 : start;
  at = line[at] === Byte.zero ? at + 1 : readDigits(line, at);
  if (at > 0 && line[at] === Byte.dot) at = readDigits(line, at + 1);
  if (at < 0 || (line[at] | LOWER_CASE) !== Byte.e) return at;
  return readDigits(line, line[at + 1] === Byte.plus || line[at + 1] === Byte.dash ? at + 2 : at + 1);
}

/** Reads any value into the field. A string is taken to have escapes. */
function readValue(fields: Fields, line: Buffer, field: Field, at: number, depth: number): number {
  const byte = line[at];
  if (byte === Byte.openBrace || byte === Byte.openBracket) {
    field.setRange(byte === Byte.openBrace ? Kind.object : Kind.array, at, at);
    return depth < MAX_DEPTH ? readInside(fields, line, field, depth + 1) : ~at;
  }
  if (byte === Byte.quote) {
    const end = readEscaped(fields, afterPlain(fields.words.view, at + 1, line.length));
    field.setRange(Kind.escaped, at + 1, end - 1);
    return end;
  }
  const end = readLiteral(line, at);
  field.setRange(Kind.literal, at, end);
  return end;
}

function readEscapedName(fields: Fields, field: Field, quote: number, plainEnd: number): number {
  const end = readEscaped(fields, plainEnd);
  const name = end >= 0 && Buffer.from(JSON.parse(fields.line.toString('utf8', quote, end)));
  if (name) field.setName(0, name.length, name);
  return end;
}

function readInside(fields: Fields, line: Buffer, container: Field, depth: number): number {
  const { view } = fields.words;
  const isObject = container.kind === Kind.object;
  const closing = isObject ? Byte.closeBrace : Byte.closeBracket;
  let at = afterSpace(line, container.start + 1);
  for (let hasMore = line[at] !== closing; hasMore; ) {
    const field = fields.add(Kind.text, at, at);
    if (isObject) {
      if (line[at] !== Byte.quote) return ~at;
      const end = afterPlain(view, at + 1, line.length);
      field.setName(at + 1, end);
      at = line[end] === Byte.quote ? end + 1 : readEscapedName(fields, field, at, end);
      if (at < 0) return at;
      at = afterSpace(line, at);
      if (line[at] !== Byte.colon) return ~at;
      at = afterSpace(line, at + 1);
    }
    const end = line[at] === Byte.quote ? afterPlain(view, at + 1, line.length) : -1;
    if (end >= 0 && line[end] === Byte.quote) {
      field.setRange(Kind.plain, at + 1, end);
      at = end + 1;
    } else at = readValue(fields, line, field, at, depth);
    if (at < 0) return at;
    at = afterSpace(line, at);
    hasMore = line[at] === Byte.comma;
    if (hasMore) at = afterSpace(line, at + 1);
  }
  fields.close(container);
  return line[at] === closing ? at + 1 : ~at;
}

/** Reads a line that is any JSON value. Returns the place of the first wrong byte, or -1 if there is none. */
export function readJson(fields: Fields, line: Buffer): number {
  fields.reset(line);
  const end = readValue(fields, line, fields.add(Kind.object, 0, 0), afterSpace(line, 0), 0);
  if (end < 0) return ~end;
  const rest = end < line.length ? afterSpace(line, end) : end;
  fields.isLineJson = true;
  return rest < line.length ? rest : -1;
}

export const parseJson: Parser = (fields, line) =>
  readJson(fields, line) < 0 && fields.list[0].kind === Kind.object;
