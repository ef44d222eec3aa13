import type { Arena } from '../arena';
import { Batch, Deque } from '../layout';
import type { Draft } from './draft';
import { copyBeyond, Encoding, fieldBytes, NULL_LENGTH, pack, packedBytes, zigzagOf } from './encoding';

/** Values that lie in one buffer: value `i` is from `starts[i]` up to `ends[i]`, for `i` from `from` up to `to`. */
export interface Run {
  source: DataView;
  starts: Int32Array;
  ends: Int32Array;
  from: number;
  to: number;
}

/**
 * Writes the leading values that fit the open batch's last extent, with the timestamp and tag of `model`
 * and the encoded `headers`. Returns how many. Anything else, even a new mark, is left to an ordinary append.
 */
export type WriteRun = (deque: number, model: Draft, headers: Uint8Array, run: Run) => number;

/** Many keyless records under one lock, with one commit store. The invariant is `BatchWriter`'s. */
export function createWriteRun(
  { words, floats, bytes, view }: Arena,
  writer: number,
  batchBytes: number,
): WriteRun {
  return (deque, model, headers, { source, starts, ends, from, to }) => {
    if (words[deque + Deque.openTag] !== model.tag || words[deque + Deque.lastWriter] !== writer) return 0;
    const batch = words[deque + Deque.tail];
    const gap = model.timestamp - floats[(batch + Batch.baseTimestamp) >> 1];
    if (Math.abs(gap) > Encoding.maxPacked) return 0;

    const cursor = words[deque + Deque.cursor];
    const batchEnd = cursor + batchBytes - words[batch + Batch.bytes];
    const limit = Math.min(batchEnd, words[deque + Deque.limit] - Encoding.strideBytes) | 0;
    const sourceLimit = source.byteLength - Encoding.strideBytes;
    const gapBytes = packedBytes(zigzagOf(gap));
    // After a zero byte, which is the record's attributes.
    const packedGap = pack(zigzagOf(gap)) << 8;
    const headerBytes = headers.length;
    // With the attributes and the null key.
    const fixedBytes = 2 + gapBytes + headerBytes;
    const countBefore = words[batch + Batch.count];
    const end = Math.min(to, from + Encoding.maxPacked - countBefore);
    let count = countBefore;
    let at = cursor;
    for (let index = from; index < end; index++, count++) {
      const start = starts[index];
      const length = ends[index] - start;
      if (!(start >= 0 && length >= 0 && length < limit - at && start + length <= sourceLimit)) break;
      const countBytes = packedBytes(count << 1);
      const lengthBytes = packedBytes(length << 1);
      const declared = fixedBytes + countBytes + lengthBytes + length;
      const declaredBytes = packedBytes(declared << 1);
      if (at + declaredBytes + declared > limit) break;
      view.setInt32(at, pack(declared << 1), true);
      at += declaredBytes;
      view.setInt32(at, packedGap, true);
      at += 1 + gapBytes;
      view.setInt32(at, pack(count << 1), true);
      at += countBytes;
      view.setInt32(at, NULL_LENGTH | (pack(length << 1) << 8), true);
      at += 1 + lengthBytes;
      copyBeyond(source, start, view, at, length);
      at += length;
      for (let byte = 0; byte < headerBytes; byte++) bytes[at++] = headers[byte];
    }
    if (count === countBefore) return 0;

    // The commit store.
    words[batch + Batch.bytes] += at - cursor;
    words[batch + Batch.count] = count;
    const newest = (batch + Batch.maxTimestamp) >> 1;
    if (model.timestamp > floats[newest]) floats[newest] = model.timestamp;
    words[deque + Deque.cursor] = at;
    return count - countBefore;
  };
}

const NO_HEADERS = Uint8Array.of(0);

/** The part of a keyless draft's body that follows its value. */
export function headersOf(draft: Draft): Uint8Array {
  if (draft.headerFields === 0) return NO_HEADERS;
  const valueBytes = draft.value === null ? -1 : Buffer.byteLength(draft.value);
  return draft.encodeBody().subarray(fieldBytes(-1) + fieldBytes(valueBytes));
}
