import { isUtf8 } from 'node:buffer';

/** One character as bytes of UTF-8 in hexadecimal, each after the prefix. */
const character = (prefix: string) =>
  `${prefix}[c-fC-F][\\da-fA-F](?:${prefix}[89abAB][\\da-fA-F]){1,3}|${prefix}[\\da-fA-F]{2}`;

/** Those of JSON, Go, nginx and Apache. */
export const BACKSLASH_ESCAPE = new RegExp(
  `${character('\\\\x')}|\\\\u[\\da-fA-F]{4}|\\\\["\\\\/abfnrtv]`,
  'g',
);
export const PERCENT_ESCAPE = new RegExp(character('%'), 'g');

const CONTROLS: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** What a match of either expression stands for. Bytes that are not UTF-8 stay as they are written. */
export function decodeEscape(written: string): string {
  const letter = written[1];
  if (written.length === 2) return CONTROLS[letter] ?? letter;
  if (letter === 'u') return String.fromCharCode(Number.parseInt(written.slice(2), 16));
  const bytes = Buffer.from(written.replace(/\\x|%/g, ''), 'hex');
  return isUtf8(bytes) ? bytes.toString() : written;
}

export function unescaped(line: Buffer, start: number, end: number): Buffer {
  return Buffer.from(line.toString('utf8', start, end).replace(BACKSLASH_ESCAPE, decodeEscape));
}
