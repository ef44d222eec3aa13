import type { ByteView } from './arena';

export type Field = string | Uint8Array | null;

export enum Encoding {
  /** Bytes that must be free after a text, so that a wider one than measured shows as a longer write. */
  slackBytes = 4,
  /** A text turned out not to be ASCII. */
  mismeasured = -1,
  /** Up to here a loop beats a call into the runtime. */
  shortTextChars = 24,
  /** V8 copies misaligned bytes into shared memory one at a time. From here `fill` is faster: it uses memcpy. */
  longCopyBytes = 192,
}

/** The size of a zigzag varint, for values that fit 31 bits with their sign. */
export function varintBytes(value: number): number {
  const zigzag = (value << 1) ^ (value >> 31);
  return zigzag >>> 7 === 0
    ? 1
    : zigzag >>> 14 === 0
      ? 2
      : zigzag >>> 21 === 0
        ? 3
        : zigzag >>> 28 === 0
          ? 4
          : 5;
}

export function writeVarint(bytes: Uint8Array, start: number, value: number): number {
  let at = start;
  let rest = (value << 1) ^ (value >> 31);
  for (; rest >>> 7 !== 0; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

export function copyInto(bytes: Buffer, at: number, source: Uint8Array): void {
  if (source.length < Encoding.longCopyBytes) bytes.set(source, at);
  else bytes.fill(source, at, at + source.length);
}

/** Unless `exact`, guesses that a text is ASCII: writing it and checking is far cheaper than measuring it. */
export function fieldLength(field: Field, exact: boolean): number {
  if (field === null) return -1;
  return exact && typeof field === 'string' ? Buffer.byteLength(field) : field.length;
}

export function fieldBytes(length: number): number {
  return length < 0 ? 1 : varintBytes(length) + length;
}

function writeText(bytes: ByteView, at: number, text: string, length: number): boolean {
  if (length > Encoding.shortTextChars || length !== text.length) {
    return bytes.utf8Write(text, at, length + Encoding.slackBytes) === length;
  }
  let allBits = 0;
  for (let index = 0; index < length; index++) {
    const code = text.charCodeAt(index);
    bytes[at + index] = code;
    allBits |= code;
  }
  return allBits < 0x80;
}

/** Writes a length and the field. Returns the end, or `Encoding.mismeasured`. */
export function writeField(bytes: ByteView, start: number, field: Field, length: number): number {
  const at = writeVarint(bytes, start, length);
  if (field === null || length === 0) return at;
  if (typeof field !== 'string') copyInto(bytes, at, field);
  else if (!writeText(bytes, at, field, length)) return Encoding.mismeasured;
  return at + length;
}
