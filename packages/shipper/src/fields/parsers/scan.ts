// What the parsers share. Each function moves forward only, which keeps parsing linear in the line.

export const TAB = 0x09;
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const DASH = 0x2d;
export const ZERO = 0x30;
export const COLON = 0x3a;
export const EQUALS = 0x3d;
export const OPEN_BRACKET = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_BRACKET = 0x5d;

export const isDigit = (byte: number) => byte >= 0x30 && byte <= 0x39;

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
  while (at < line.length && (line[at] === SPACE || line[at] === TAB)) at++;
  return at;
}

/** Whether the range is a whole number as JSON writes it. */
export function isWholeNumber(line: Buffer, start: number, end: number): boolean {
  return end > start && afterDigits(line, start) === end && (line[start] !== ZERO || end === start + 1);
}

/** Logs write a dash for a value that is missing. */
export const isDash = (line: Buffer, start: number, end: number) => end === start + 1 && line[start] === DASH;

/** What `closingQuote` last passed over. */
export const quoted = { hasEscapes: false };

/** The next quote that no backslash escapes, or -1. */
export function closingQuote(line: Buffer, at: number): number {
  quoted.hasEscapes = false;
  for (const { length } = line; at < length; at++) {
    const byte = line[at];
    if (byte === QUOTE) return at;
    if (byte !== BACKSLASH) continue;
    quoted.hasEscapes = true;
    at++;
  }
  return -1;
}
