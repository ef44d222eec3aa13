// `JSON.parse` would round long numbers, and build objects that must be written out again. This finds where
// each value lies, and accepts the same texts.
import { Byte } from '../../format/bytes';
import { type Field, type Fields, Kind, type Parser } from '../fields';
import { afterDigits } from './scan';

const WORDS = ['true', 'false', 'null'].map((word) => Buffer.from(word));
const SHORT_ESCAPES = Buffer.from('"\\/bfnrt');
const HEX_DIGITS = Buffer.from('0123456789abcdefABCDEF');
const LOWER_CASE = 0x20;

/** Containers are read and written by recursion, so a line cannot nest them without bound. */
const MAX_DEPTH = 500;

// Each function below returns the place after what it read, or `~place` of the first wrong byte, which is negative.

/** Whether the string that was last read has escapes. */
let hasEscapes = false;

function afterSpace(line: Buffer, at: number): number {
  for (; at < line.length; at++) {
    const byte = line[at];
    if (byte > 0x20 || (byte !== 0x20 && byte !== 0x09 && byte !== 0x0a && byte !== 0x0d)) break;
  }
  return at;
}

function readString(line: Buffer, quote: number): number {
  const { length } = line;
  hasEscapes = false;
  for (let at = quote + 1; at < length; at++) {
    const byte = line[at];
    if (byte !== Byte.quote && byte !== Byte.backslash && byte >= Byte.space) continue;
    if (byte === Byte.quote) return at + 1;
    if (byte !== Byte.backslash) return ~at;
    hasEscapes = true;
    if (line[++at] === Byte.u) {
      for (const end = at + 4; at < end; ) if (!isOneOf(HEX_DIGITS, line[++at])) return ~at;
    } else if (!isOneOf(SHORT_ESCAPES, line[at])) return ~at;
  }
  return ~length;
}

function isOneOf(bytes: Buffer, byte: number): boolean {
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === byte) return true;
  return false;
}

function readDigits(line: Buffer, at: number): number {
  const end = afterDigits(line, at);
  return end > at ? end : ~at;
}

function readLiteral(line: Buffer, start: number): number {
  const word = line[start] > Byte.e ? WORDS.find(([first]) => first === line[start]) : undefined;
  if (word) {
    for (let at = 1; at < word.length; at++) if (line[start + at] !== word[at]) return ~(start + at);
    return start + word.length;
  }
  let at = line[start] === Byte.dash ? start + 1 : start;
  at = line[at] === Byte.zero ? at + 1 : readDigits(line, at);
  if (at > 0 && line[at] === Byte.dot) at = readDigits(line, at + 1);
  if (at < 0 || (line[at] | LOWER_CASE) !== Byte.e) return at;
  return readDigits(line, line[at + 1] === Byte.plus || line[at + 1] === Byte.dash ? at + 2 : at + 1);
}

function readValue(fields: Fields, line: Buffer, at: number, depth: number): number {
  const byte = line[at];
  if (byte === Byte.quote) {
    const end = readString(line, at);
    fields.add(hasEscapes ? Kind.escaped : Kind.text, at + 1, end - 1);
    return end;
  }
  if (byte === Byte.openBrace || byte === Byte.openBracket) {
    const container = fields.add(byte === Byte.openBrace ? Kind.object : Kind.array, at, at);
    return depth < MAX_DEPTH ? readInside(fields, line, container, depth + 1) : ~at;
  }
  const end = readLiteral(line, at);
  fields.add(Kind.literal, at, end);
  return end;
}

function readMember(fields: Fields, line: Buffer, at: number, depth: number): number {
  const nameEnd = line[at] === Byte.quote ? readString(line, at) : ~at;
  if (nameEnd < 0) return nameEnd;
  const decoded = hasEscapes ? Buffer.from(JSON.parse(line.toString('utf8', at, nameEnd))) : undefined;
  const colon = afterSpace(line, nameEnd);
  if (line[colon] !== Byte.colon) return ~colon;
  const index = fields.count;
  const end = readValue(fields, line, afterSpace(line, colon + 1), depth);
  if (decoded) fields.list[index].setName(decoded);
  else fields.list[index].setName(line, at + 1, nameEnd - 1);
  return end;
}

function readInside(fields: Fields, line: Buffer, container: Field, depth: number): number {
  const isObject = container.kind === Kind.object;
  const closing = isObject ? Byte.closeBrace : Byte.closeBracket;
  let at = afterSpace(line, container.start + 1);
  for (let hasMore = line[at] !== closing; hasMore; ) {
    at = isObject ? readMember(fields, line, at, depth) : readValue(fields, line, at, depth);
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
  const end = readValue(fields, line, afterSpace(line, 0), 0);
  if (end < 0) return ~end;
  const rest = afterSpace(line, end);
  fields.isLineJson = true;
  return rest < line.length ? rest : -1;
}

export const parseJson: Parser = (fields, line) =>
  readJson(fields, line) < 0 && fields.list[0].kind === Kind.object;
