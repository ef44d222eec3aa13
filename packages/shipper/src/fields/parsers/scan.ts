// What the parsers share. Each function moves forward only, which keeps parsing linear in the line.

import { Byte, isDigit } from '../../format/bytes';
import { type Fields, Kind } from '../fields';
import { afterPlain } from '../words';

/** The place of the next such byte, or the line's length. */
export function nextOf(line: Buffer, at: number, byte: number): number {
  const { length } = line;
  while (at < length && line[at] !== byte) at++;
  return at;
}

export function afterDigits(line: Buffer, at: number): number {
  while (at < line.length && isDigit(line[at])) at++;
  return at;
}

export function afterBlanks(line: Buffer, at: number): number {
  while (at < line.length && (line[at] === Byte.space || line[at] === Byte.tab)) at++;
  return at;
}

/** Whether the range is a whole number as JSON writes it. */
export function isWholeNumber(line: Buffer, start: number, end: number): boolean {
  return end > start && afterDigits(line, start) === end && (line[start] !== Byte.zero || end === start + 1);
}

/** Logs write a dash for a value that is missing. */
export const isDash = (line: Buffer, start: number, end: number) =>
  end === start + 1 && line[start] === Byte.dash;

/** What `closingQuote` last passed over: plain text, text with a control character, or text with a backslash. */
export const quoted = { kind: Kind.plain };

/** The next quote that no backslash escapes, or -1. */
export function closingQuote({ line, words }: Fields, start: number): number {
  const { length } = line;
  quoted.kind = Kind.plain;
  for (
    let at = afterPlain(words.view, start, length);
    at < length;
    at = afterPlain(words.view, at + 1, length)
  ) {
    if (line[at] === Byte.quote) return at;
    if (line[at] === Byte.backslash) {
      quoted.kind = Kind.escaped;
      at++;
    } else if (quoted.kind === Kind.plain) quoted.kind = Kind.text;
  }
  return -1;
}
