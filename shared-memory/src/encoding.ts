import type { ByteView } from './arena';

export type Field = string | Uint8Array | null;

/** Two views of the memory that a record is written to. */
export interface Target {
  readonly bytes: ByteView;
  readonly view: DataView;
}

export enum Encoding {
  /** Bytes that must be free after a text, so that a wider one than measured shows as a longer write. */
  slackBytes = 4,
  /** A text turned out not to be ASCII. */
  mismeasured = -1,
  /** Up to here a loop beats a call into the runtime. */
  shortTextChars = 24,
  /** V8 copies misaligned bytes into shared memory one at a time. From here `fill` is fastest: it uses memcpy. */
  longCopyBytes = 320,
  /** And below here one at a time is. */
  shortCopyBytes = 16,
}

/** The size of a zigzag varint, for values that fit 31 bits with their sign. Times 37/256 divides by 7. */
export function varintBytes(value: number): number {
  return ((38 - Math.clz32(((value << 1) ^ (value >> 31)) | 1)) * 37) >> 8;
}

export function writeVarint(bytes: Uint8Array, at: number, value: number): number {
  const zigzag = (value << 1) ^ (value >> 31);
  if (zigzag >>> 14 !== 0) return writeLongVarint(bytes, at, zigzag);
  if (zigzag < 0x80) {
    bytes[at] = zigzag;
    return at + 1;
  }
  bytes[at] = zigzag | 0x80;
  bytes[at + 1] = zigzag >> 7;
  return at + 2;
}

function writeLongVarint(bytes: Uint8Array, start: number, zigzag: number): number {
  let at = start;
  let rest = zigzag;
  for (; rest >>> 7 !== 0; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

export function copyInto(bytes: Buffer, at: number, source: Uint8Array): void {
  if (source.length < Encoding.longCopyBytes) bytes.set(source, at);
  else bytes.fill(source, at, at + source.length);
}

/**
 * Copies at least 16 bytes, 16 at a time. The last step overlaps the one before it.
 * A double keeps its bits unless it is a NaN, so those go as integers.
 */
export function copyWords(target: DataView, at: number, source: DataView, length: number): void {
  const last = length - 16;
  for (let from = 0; ; from = Math.min(from + 16, last)) {
    const low = source.getFloat64(from, true);
    const high = source.getFloat64(from + 8, true);
    if (Number.isNaN(low + high)) copyAsIntegers(target, at, source, from);
    else {
      target.setFloat64(at + from, low, true);
      target.setFloat64(at + from + 8, high, true);
    }
    if (from === last) return;
  }
}

function copyAsIntegers(target: DataView, at: number, source: DataView, from: number): void {
  for (let byte = from; byte < from + 16; byte += 4) target.setInt32(at + byte, source.getInt32(byte));
}

/** Making a view of each value would cost more than copying it here first. */
const scratch = new Uint8Array(Encoding.longCopyBytes);
const scratchView = new DataView(scratch.buffer);

function writeBytes(target: Target, at: number, source: Uint8Array, length: number): void {
  if (length >= Encoding.longCopyBytes || length < Encoding.shortCopyBytes)
    copyInto(target.bytes, at, source);
  else {
    scratch.set(source);
    copyWords(target.view, at, scratchView, length);
  }
}

/** Unless `exact`, guesses that a text is ASCII: writing it and checking is far cheaper than measuring it. */
export function fieldLength(field: Field, exact: boolean): number {
  if (field === null) return -1;
  if (typeof field !== 'string') return field.length;
  return exact ? Buffer.byteLength(field) : field.length;
}

export function fieldBytes(length: number): number {
  return length < 0 ? 1 : varintBytes(length) + length;
}

function writeText({ bytes }: Target, at: number, text: string, length: number): boolean {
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
export function writeField(target: Target, start: number, field: Field, length: number): number {
  const at = writeVarint(target.bytes, start, length);
  if (length <= 0) return at;
  if (typeof field !== 'string') writeBytes(target, at, field as Uint8Array, length);
  else if (!writeText(target, at, field, length)) return Encoding.mismeasured;
  return at + length;
}
