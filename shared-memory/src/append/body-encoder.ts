import type { ByteView } from '../arena';
import { copyBeyond, MAX_BYTES_PER_CHAR, Varint, varintBytes, viewOf, writeVarint } from './encoding';
import { hashKey, isHashed, Partitioning } from './partitioner';
import type { PendingRecord, SliceRun } from './pending-record';

export type Field = string | Uint8Array | null;

export enum Scratch {
  /** Encoded records stay below this byte, so the next one always has room to be encoded. */
  keptBytes = 1 << 20,
  /** No field is written beyond this byte. */
  usableBytes = keptBytes + (1 << 16),
  /** The gap takes a few varints, and what a copy reads beyond its end. The recent headers follow it. */
  recentAt = usableBytes + 64,
  /** This many of a record's header names and values are remembered, each in a place of this size. */
  recentFields = 16,
  recentFieldBytes = 128,
  changesBeforeRest = 4,
  restRecords = 256,
  /** One record at a time has its whole body here: see `encodeText`. */
  spareAt = recentAt + (recentFields + 1) * recentFieldBytes,
  size = spareAt + 8192 + 64,
  /** Up to this length a loop encodes a text faster than a call into the runtime. */
  shortTextChars = 40,
  /** From this length a field stays in the caller's memory. That saves a copy, but ends a run of records. */
  referredBytes = 960,
}

/**
 * A value within these bounds stays text until the lock is held, and is then encoded straight into the arena. Whatever
 * its characters, its length and its record's then take two bytes each, so its place is known beforehand.
 */
enum InPlace {
  /** Below this, one copy of the whole body is quicker than two of what surrounds the value. */
  minChars = 384,
  maxChars = 2048,
  maxKeyBytes = 256,
  maxHeaderChars = 512,
}

/** The encoder is a closure, because V8 compiles views that one has captured as constants, and class fields as loads. */
function createBodyEncoder() {
  const scratch = Buffer.from(new ArrayBuffer(Scratch.size)) as ByteView;
  const view = new DataView(scratch.buffer);
  const recentTexts: string[] = Array.from({ length: Scratch.recentFields }, () => '');
  /** For how many more records a field that keeps changing, such as a trace id, is not compared. */
  const rests = new Int32Array(Scratch.recentFields);
  const recentBytes = new Int32Array(Scratch.recentFields);

  /** Encodes a record's body from `record.start` on, and hashes its key. `headers` has names and values in turn. */
  function encode(record: PendingRecord, key: Field, value: Field, headers: Field[], fields: number): void {
    record.long = record.text = null;
    record.longBytes = 0;
    let at = record.start + 1;
    if (key === null) scratch[record.start] = Varint.nullLength;
    else at = putKey(record, key);
    if (
      typeof value === 'string' &&
      value.length >= InPlace.minChars &&
      staysText(record, at, value, headers, fields)
    )
      at = keepText(record, at, value);
    else at = putField(record, at, value);
    if (fields === 0) scratch[at++] = 0;
    else at = putHeaders(record, at, headers, fields);
    record.end = at;
    record.bodyBytes = at - record.start + record.longBytes;
    if (at > Scratch.keptBytes) makeRoom(record, at);
  }

  function staysText(
    record: PendingRecord,
    at: number,
    text: string,
    headers: Field[],
    fields: number,
  ): boolean {
    if (text.length > InPlace.maxChars) return false;
    let headerChars = 0;
    for (let index = 0; index < fields; index++) {
      const field = headers[index];
      headerChars += typeof field === 'string' ? field.length + 1 : bytesOf(field);
    }
    const isShort = at - record.start <= InPlace.maxKeyBytes && headerChars < InPlace.maxHeaderChars;
    return isShort && record.long === null && at < Scratch.keptBytes - 4 * InPlace.maxHeaderChars;
  }

  /** Until it is encoded, the text counts as ASCII. */
  function keepText(record: PendingRecord, lengthAt: number, text: string): number {
    record.text = text;
    record.longBytes = text.length;
    record.longAt = lengthAt + 2;
    return record.longAt;
  }

  /** Makes `bodyBytes` exact, and leaves the value as text. */
  function measureText(record: PendingRecord): void {
    if (record.text !== null) record.setTextBytes(Buffer.byteLength(record.text));
  }

  /** For a record that cannot be written in place. It must be copied, or dropped, before the next call. */
  function encodeText(record: PendingRecord): void {
    const { text, start, longAt, end } = record;
    if (text === null) return;
    const at = Scratch.spareAt + longAt - start;
    copyBeyond(view, start, view, Scratch.spareAt, longAt - start);
    const length = scratch.utf8Write(text, at, MAX_BYTES_PER_CHAR * InPlace.maxChars) | 0;
    writeVarint(view, at - 2, length);
    copyBeyond(view, longAt, view, at + length, end - longAt);
    record.text = null;
    record.longBytes = 0;
    record.start = Scratch.spareAt;
    record.end = at + length + end - longAt;
    record.bodyBytes = record.end - record.start;
  }

  /** Gives a short record, which has no key and a null value, the first of the slices as its value. */
  function attachSlices(record: PendingRecord, source: Uint8Array, slices: SliceRun): void {
    const lengthAt = record.start + 1;
    const headerBytes = record.end - lengthAt - 1;
    record.longFrom = slices.starts[slices.from];
    record.longBytes = slices.ends[slices.from] - record.longFrom;
    record.longAt = lengthAt + varintBytes(record.longBytes);
    scratch.copyWithin(record.longAt, lengthAt + 1, record.end);
    writeVarint(view, lengthAt, record.longBytes);
    record.end = record.longAt + headerBytes;
    record.bodyBytes = record.end - record.start + record.longBytes;
    record.long = source;
    record.slices = slices;
  }

  function putKey(record: PendingRecord, key: string | Uint8Array): number {
    const end = putField(record, record.start, key);
    if (record.partition === Partitioning.sticky) hash(record, end);
    return end;
  }

  function putHeaders(record: PendingRecord, start: number, headers: Field[], fields: number): number {
    let at = writeVarint(view, start, fields >> 1);
    for (let index = 0; index < fields; index++) {
      const field = headers[index];
      const isShortText = typeof field === 'string' && field.length < Scratch.recentFieldBytes;
      const mayRecur =
        isShortText && index < Scratch.recentFields && at < Scratch.keptBytes && --rests[index] < 0;
      // The list is reused, and must not keep the caller's buffers.
      if (!isShortText) headers[index] = null;
      at = mayRecur ? putHeaderText(record, at, field, index) : putField(record, at, field);
    }
    return at;
  }

  /** Header names, and many values, are the same in each record. From its third time, a text is copied. */
  function putHeaderText(record: PendingRecord, at: number, text: string, index: number): number {
    const place = Scratch.recentAt + index * Scratch.recentFieldBytes;
    const recurs = text === recentTexts[index];
    rests[index] = 0;
    if (!recurs || recentBytes[index] <= 0) return putNewHeaderText(record, at, text, index, recurs);
    copyBeyond(view, place, view, at, recentBytes[index]);
    return at + recentBytes[index];
  }

  /** While the text keeps changing, `recentBytes` counts the changes, below 0. */
  function putNewHeaderText(
    record: PendingRecord,
    at: number,
    text: string,
    index: number,
    recurs: boolean,
  ): number {
    const end = putText(record, at, text);
    recentTexts[index] = text;
    recentBytes[index] = recurs ? 0 : Math.min(0, recentBytes[index]) - 1;
    if (recentBytes[index] <= -Scratch.changesBeforeRest) {
      recentBytes[index] = 0;
      rests[index] = Scratch.restRecords;
    } else if (recurs && end - at <= Scratch.recentFieldBytes) {
      scratch.copyWithin(Scratch.recentAt + index * Scratch.recentFieldBytes, at, end);
      recentBytes[index] = end - at;
    }
    return end;
  }

  /** Writes a field's length and bytes, and returns where they end. */
  function putField(record: PendingRecord, at: number, field: Field): number {
    if (typeof field === 'string') return putText(record, at, field);
    if (field !== null) return putBytes(record, at, field);
    if (at >= Scratch.usableBytes) return putField(record, makeRoom(record, at), null);
    scratch[at] = Varint.nullLength;
    return at + 1;
  }

  function putBytes(record: PendingRecord, lengthAt: number, source: Uint8Array): number {
    const { length } = source;
    if (length >= Scratch.referredBytes || lengthAt + length >= Scratch.usableBytes) {
      return putReference(record, lengthAt, source);
    }
    const at = writeVarint(view, lengthAt, length);
    // `set` throws on a detached buffer, which reads as empty.
    if (length > 0) scratch.set(source, at);
    return at + length;
  }

  /**
   * Encoding a text is quicker than measuring it, so even a long one passes through the scratch buffer. Both ways
   * to encode are in one function, which is too long for V8 to inline. So each text costs exactly one call.
   */
  function putText(record: PendingRecord, lengthAt: number, text: string): number {
    const chars = text.length;
    // Each `| 0` saves a check for overflow.
    const at = (lengthAt + (chars < 0x40 ? 1 : varintBytes(chars))) | 0;
    const room = (Scratch.usableBytes - at) | 0;
    if (chars >= room) return putReference(record, lengthAt, Buffer.from(text));
    if (chars <= Scratch.shortTextChars) {
      let allBits = 0;
      let index = 0;
      for (; index + 4 <= chars; index += 4) {
        const even = text.charCodeAt(index) | (text.charCodeAt(index + 2) << 16);
        const odd = text.charCodeAt(index + 1) | (text.charCodeAt(index + 3) << 16);
        view.setInt32((at + index) | 0, even | (odd << 8), true);
        allBits |= even | odd;
      }
      for (; index < chars; index++) {
        const code = text.charCodeAt(index);
        scratch[(at + index) | 0] = code;
        allBits |= code;
      }
      scratch[lengthAt] = chars << 1;
      const isAscii = (allBits & ~0x007f_007f) === 0;
      if (isAscii) return (at + chars) | 0;
    }
    const length = scratch.utf8Write(text, at, room) | 0;
    // A character takes up to four bytes, so a text that ends this close to the limit may have been cut.
    if (length > room - 4) return putReference(record, lengthAt, Buffer.from(text));
    if (length !== chars && lengthAt + varintBytes(length) !== at)
      scratch.copyWithin(lengthAt + varintBytes(length), at, at + length);
    return (writeVarint(view, lengthAt, length) + length) | 0;
  }

  /** Leaves long bytes where they are, as `record.long`. A record has only one, so a second is copied together with the body so far. */
  function putReference(record: PendingRecord, lengthAt: number, source: Uint8Array): number {
    const at = writeVarint(view, lengthAt, source.length);
    if (record.long !== null) return makeRoom(record, at, source);
    record.long = source;
    record.longFrom = 0;
    record.longBytes = source.length;
    record.longAt = at;
    return at;
  }

  /** Moves the body so far out of the scratch buffer, with `more` after it. Returns where to go on. */
  function makeRoom(record: PendingRecord, end: number, more: Uint8Array = new Uint8Array()): number {
    const bytes = Buffer.allocUnsafe(end - record.start + record.longBytes + more.length);
    bytes.set(more, bytes.length - more.length);
    record.end = end;
    moveOut(record, bytes);
    return record.start;
  }

  /** Copies the body to the start of `target`, which then stands for the whole of it. */
  function moveOut(record: PendingRecord, target: Uint8Array): void {
    copyBody(record, target, 0);
    record.long = target;
    record.longFrom = 0;
    record.longBytes = target.length;
    record.longAt = record.end = record.start;
  }

  function copyBody(record: PendingRecord, target: Uint8Array, start: number): void {
    let at = start;
    for (const part of partsOf(record)) {
      target.set(part, at);
      at += part.length;
    }
  }

  function partsOf({ start, end, long, longAt, longFrom, longBytes }: PendingRecord): Uint8Array[] {
    if (long === null) return [scratch.subarray(start, end)];
    const middle = long.subarray(longFrom, longFrom + longBytes);
    return [scratch.subarray(start, longAt), middle, scratch.subarray(longAt, end)];
  }

  /** Hashes the key. Call this while the body holds nothing else. */
  function hash(record: PendingRecord, keyEnd: number): void {
    const { long, useCrc32 } = record;
    let start = record.start + 1;
    while (scratch[start - 1] >= 0x80) start++;
    const length = long === null ? keyEnd - start : long.length;
    if (!isHashed(length, useCrc32)) return;
    record.partition = Partitioning.byHash;
    record.keyHash =
      long === null ? hashKey(view, start, length, useCrc32) : hashKey(viewOf(long), 0, length, useCrc32);
  }

  return { scratch, view, encode, encodeText, measureText, attachSlices, moveOut, copyBody, partsOf };
}

const bytesOf = (field: Uint8Array | null): number => (field === null ? 1 : field.length + 1);

/** Encodes bodies into the thread's private scratch buffer, before any lock is taken. */
export const bodyEncoder = createBodyEncoder();
