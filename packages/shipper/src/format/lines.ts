// The reader cuts chunks and the pool splits them. Both use these rules, so the records do not
// depend on where a chunk ends.

import { Byte } from './bytes';

export const LF = 0x0a;
export const CR = 0x0d;

/** How much of a line `--multiline-start` sees. The reader never holds the whole of an overlong line. */
const EVENT_START_BYTES = 4096;

/** Skips a byte order mark. Any line may have one, because files get concatenated. */
export function contentStart(text: Uint8Array, lineStart: number): number {
  const hasMark = text[lineStart] === 0xef && text[lineStart + 1] === 0xbb && text[lineStart + 2] === 0xbf;
  return hasMark ? lineStart + 3 : lineStart;
}

/** `lineEnd` is the place of the line feed, or the end of the text. */
export function contentEnd(text: Uint8Array, start: number, lineEnd: number): number {
  return lineEnd > start && text[lineEnd - 1] === CR ? lineEnd - 1 : lineEnd;
}

export function isBlank(text: Uint8Array, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (text[at] !== Byte.space && text[at] !== Byte.tab) return false;
  return true;
}

export function startsEvent(pattern: RegExp, text: Buffer, lineStart: number, lineEnd: number): boolean {
  const start = contentStart(text, lineStart);
  const end = Math.min(contentEnd(text, start, lineEnd), start + EVENT_START_BYTES);
  return !isBlank(text, start, end) && pattern.test(text.toString('utf8', start, end));
}

/** The pool applies the exact limit. Anything beyond this is too long even without its carriage returns. */
export function maxHeldBytes(maxLineBytes: number): number {
  return 2 * maxLineBytes + 8192;
}

export function tooLong(maxLineBytes: number): string {
  return (
    `longer than ${maxLineBytes} bytes. ` +
    'If the topic takes larger records, raise the limit with -X message.max.bytes=N.'
  );
}
