import type { ByteView } from '../arena';
import { copyBeyond, type EncodedHeaders, Encoding, type Field, NULL_LENGTH, writeVarint } from './encoding';
import { hashKey, murmur2OfView } from './key-hash';

export enum Scratch {
  /** A longer body is quicker to write straight into the arena than to copy twice. */
  shortBytes = 400,
  /** A character may take three bytes, and a copy runs on past its end. */
  size = 3 * shortBytes + 2 * Encoding.strideBytes,
  tooLong = -1,
  /** From here a field's length takes a second byte. */
  twoByteLength = 64,
}

/** A closure, because V8 compiles views that one has captured as constants, and class fields as loads. */
function createScratch() {
  const bytes = Buffer.from(new ArrayBuffer(Scratch.size)) as ByteView;
  const view = new DataView(bytes.buffer);

  const startOf = (lengthAt: number, length: number): number =>
    lengthAt + (length < Scratch.twoByteLength ? 1 : 2);

  /** Writes whole words, so up to three bytes beyond the end. False if the text is not ASCII. */
  const putAscii = (at: number, text: string, length: number): boolean => {
    let allBits = 0;
    let index = 0;
    for (; index + 4 <= length; index += 4) {
      const even = text.charCodeAt(index) | (text.charCodeAt(index + 2) << 16);
      const odd = text.charCodeAt(index + 1) | (text.charCodeAt(index + 3) << 16);
      view.setInt32(at + index, even | (odd << 8), true);
      allBits |= even | odd;
    }
    for (; index < length; index++) {
      const code = text.charCodeAt(index);
      bytes[at + index] = code;
      allBits |= code;
    }
    return (allBits & ~0x007f_007f) === 0;
  };

  const putText = (lengthAt: number, text: string): number => {
    const chars = text.length;
    if (lengthAt + chars > Scratch.shortBytes) return Scratch.tooLong;
    const at = startOf(lengthAt, chars);
    const isDone = chars <= Encoding.shortTextChars && putAscii(at, text, chars);
    const length = isDone ? chars : bytes.utf8Write(text, at, 3 * chars);
    if (startOf(lengthAt, length) !== at) bytes.copyWithin(at + 1, at, at + length);
    return writeVarint(bytes, lengthAt, length) + length;
  };

  const putBytes = (lengthAt: number, source: Uint8Array): number => {
    const { length } = source;
    if (lengthAt + length > Scratch.shortBytes) return Scratch.tooLong;
    const at = writeVarint(bytes, lengthAt, length);
    // `set` throws on a detached buffer, which reads as empty.
    if (length > 0) bytes.set(source, at);
    return at + length;
  };

  const putField = (at: number, field: Field): number => {
    if (typeof field === 'string') return putText(at, field);
    if (field !== null) return putBytes(at, field);
    bytes[at] = NULL_LENGTH;
    return at + 1;
  };

  const putHeaders = (at: number, headers: EncodedHeaders): number => {
    if (at + headers.length > Scratch.shortBytes) return Scratch.tooLong;
    copyBeyond(headers.view, 0, view, at, headers.length);
    return at + headers.length;
  };

  return {
    view,

    /** Returns the body's size, or `Scratch.tooLong`. */
    encode(key: Field, value: Field, headers: EncodedHeaders | null): number {
      let at = 1;
      if (key === null) bytes[0] = NULL_LENGTH;
      else at = putField(0, key);
      if (at >= 0) at = putField(at, value);
      if (at < 0) return at;
      if (headers !== null) return putHeaders(at, headers);
      bytes[at] = 0;
      return at + 1;
    },

    /** As `hashKey`, for a key that is not null. */
    hashKey(useCrc32: boolean): number {
      const isLong = bytes[0] >= 0x80;
      const length = (isLong ? (bytes[0] & 0x7f) | (bytes[1] << 7) : bytes[0]) >> 1;
      const start = isLong ? 2 : 1;
      return useCrc32
        ? hashKey(bytes.subarray(start, start + length), true)
        : murmur2OfView(view, start, length);
    },
  };
}

/**
 * The thread's private buffer, in which a short body is encoded before any lock is taken. Its size and its
 * key's hash then come cheaply, and the lock covers one plain copy. It holds the last body that was encoded.
 */
export const scratch = createScratch();
