import type { ByteView } from '../arena';

export type Field = string | Uint8Array | null;

/** Two views of the memory that a record is written to. */
export interface Target {
  readonly bytes: ByteView;
  readonly view: DataView;
}

/** With their count in front. `view` has the same bytes, and `Encoding.strideBytes` more. */
export interface EncodedHeaders {
  readonly view: DataView;
  readonly bytes: Uint8Array;
  readonly length: number;
}

/** The varint -1. */
export const NULL_LENGTH = 1;

export enum Encoding {
  /** Bytes that must be free after a text, so that a wider one than measured shows as a longer write. */
  slackBytes = 4,
  /** A text turned out not to be ASCII. */
  mismeasured = -1,
  /** Up to here a loop beats a call into the runtime. */
  shortTextChars = 24,
  /** V8 copies misaligned bytes into shared memory one at a time. From here `fill` is fastest: it uses memcpy. */
  longCopyBytes = 320,
  /** `copyBeyond` moves this much at a time. */
  strideBytes = 32,
  /** The largest magnitude that `pack` takes. */
  maxPacked = 0xf_ffff,
}

export const zigzagOf = (value: number): number => (value << 1) ^ (value >> 31);

/** The size of a zigzag varint, for values that fit 31 bits with their sign. Times 37/256 divides by 7. */
export function varintBytes(value: number): number {
  return ((38 - Math.clz32(((value << 1) ^ (value >> 31)) | 1)) * 37) >> 8;
}

/** As `varintBytes`, up to `Encoding.maxPacked`. Branches are cheaper here: a batch's records take the same ones. */
export function packedBytes(zigzag: number): number {
  return zigzag < 0x80 ? 1 : zigzag < 0x4000 ? 2 : 3;
}

/** A varint as a little-endian word, with zeros after it. */
export function pack(zigzag: number): number {
  if (zigzag < 0x80) return zigzag;
  const twoBytes = (zigzag & 0x7f) | 0x80 | ((zigzag & 0x3f80) << 1);
  return zigzag < 0x4000 ? twoBytes : twoBytes | 0x8000 | ((zigzag >> 14) << 16);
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
 * For a short run of bytes, quicker than any call that copies into shared memory. Reads and writes up to
 * `Encoding.strideBytes` beyond the end. A double keeps its bits unless it is a NaN, so those go as integers.
 */
export function copyBeyond(
  source: DataView,
  from: number,
  target: DataView,
  to: number,
  length: number,
): void {
  // Each `| 0` saves a check for overflow.
  for (let done = 0; done < length; done = (done + Encoding.strideBytes) | 0) {
    const read = (from + done) | 0;
    const write = (to + done) | 0;
    const first = source.getFloat64(read, true);
    const second = source.getFloat64((read + 8) | 0, true);
    const third = source.getFloat64((read + 16) | 0, true);
    const fourth = source.getFloat64((read + 24) | 0, true);
    if (Number.isNaN(first + second + (third + fourth))) copyStrideAsIntegers(source, read, target, write);
    else {
      target.setFloat64(write, first, true);
      target.setFloat64((write + 8) | 0, second, true);
      target.setFloat64((write + 16) | 0, third, true);
      target.setFloat64((write + 24) | 0, fourth, true);
    }
  }
}

function copyStrideAsIntegers(source: DataView, from: number, target: DataView, to: number): void {
  for (let at = 0; at < Encoding.strideBytes; at += 4) target.setInt32(to + at, source.getInt32(from + at));
}

/** Making a view of each value would cost more than copying it here first. */
const relay = new Uint8Array(Encoding.longCopyBytes);
const relayView = new DataView(relay.buffer);

function writeBytes(target: Target, at: number, source: Uint8Array, length: number): void {
  const last = length - Encoding.strideBytes;
  if (length >= Encoding.longCopyBytes || last < 0) copyInto(target.bytes, at, source);
  else {
    relay.set(source);
    copyBeyond(relayView, 0, target.view, at, last);
    copyBeyond(relayView, last, target.view, at + last, Encoding.strideBytes);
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
export function writeField(target: Target, start: number, field: Field, length: number): number {
  const at = writeVarint(target.bytes, start, length);
  if (length <= 0) return at;
  if (typeof field !== 'string') writeBytes(target, at, field as Uint8Array, length);
  else if (!writeText(target.bytes, at, field, length)) return Encoding.mismeasured;
  return at + length;
}
