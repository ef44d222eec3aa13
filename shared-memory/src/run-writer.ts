import type { Arena, ByteView } from './arena';
import { RecordSize } from './batch-writer';
import type { Draft } from './draft';
import { copyBeyond, Encoding, fieldBytes, NULL_LENGTH, varintBytes, writeVarint } from './encoding';
import { Batch, Deque } from './layout';

/** Values that lie in one buffer: value `i` is from `starts[i]` up to `ends[i]`, for `i` from `from` up to `to`. */
export interface Run {
  source: DataView;
  starts: Int32Array;
  ends: Int32Array;
  from: number;
  to: number;
}

/** Writes many keyless records under one lock, with one commit store. The invariant is `BatchWriter`'s. */
export class RunWriter {
  readonly #words: Int32Array;
  readonly #floats: Float64Array;
  readonly #bytes: ByteView;
  readonly #view: DataView;

  constructor(
    arena: Arena,
    private readonly writer: number,
    private readonly batchBytes: number,
  ) {
    this.#words = arena.words;
    this.#floats = arena.floats;
    this.#bytes = arena.bytes;
    this.#view = arena.view;
  }

  /**
   * Writes the leading values that fit the open batch's last extent, with the timestamp and tag of `model`
   * and the encoded `headers`. Returns how many. Anything else, even a new mark, is left to an ordinary append.
   */
  write(deque: number, model: Draft, headers: Uint8Array, { source, starts, ends, from, to }: Run): number {
    const words = this.#words;
    if (words[deque + Deque.openTag] !== model.tag || words[deque + Deque.lastWriter] !== this.writer)
      return 0;
    const batch = words[deque + Deque.tail];
    const gap = model.timestamp - this.#floats[(batch + Batch.baseTimestamp) >> 1];
    if (Math.abs(gap) > RecordSize.maxTimestampDelta) return 0;

    const bytes = this.#bytes;
    const view = this.#view;
    const cursor = words[deque + Deque.cursor];
    const batchEnd = cursor + this.batchBytes - words[batch + Batch.bytes];
    const limit = Math.min(batchEnd, words[deque + Deque.limit] - Encoding.strideBytes);
    const sourceLimit = source.byteLength - Encoding.strideBytes;
    const timestampDelta = gap | 0;
    const headerBytes = headers.length;
    // With the attributes and the null key.
    const fixedBytes = 2 + varintBytes(timestampDelta) + headerBytes;
    const countBefore = words[batch + Batch.count];
    let count = countBefore;
    let at = cursor;
    for (let index = from; index < to; index++, count++) {
      const start = starts[index];
      const length = ends[index] - start;
      if (!(start >= 0 && length >= 0 && length < limit - at && start + length <= sourceLimit)) break;
      const declared = fixedBytes + varintBytes(count) + fieldBytes(length);
      if (at + fieldBytes(declared) > limit) break;
      at = writeVarint(bytes, at, declared);
      bytes[at] = 0;
      at = writeVarint(bytes, writeVarint(bytes, at + 1, timestampDelta), count);
      bytes[at] = NULL_LENGTH;
      at = writeVarint(bytes, at + 1, length);
      copyBeyond(source, start, view, at, length);
      at += length;
      for (let byte = 0; byte < headerBytes; byte++) bytes[at++] = headers[byte];
    }
    if (count === countBefore) return 0;

    // The commit store.
    words[batch + Batch.bytes] += at - cursor;
    words[batch + Batch.count] = count;
    const newest = (batch + Batch.maxTimestamp) >> 1;
    if (model.timestamp > this.#floats[newest]) this.#floats[newest] = model.timestamp;
    words[deque + Deque.cursor] = at;
    return count - countBefore;
  }
}

const NO_HEADERS = Uint8Array.of(0);

/** The part of a keyless draft's body that follows its value. */
export function headersOf(draft: Draft): Uint8Array {
  if (draft.headerFields === 0) return NO_HEADERS;
  const valueBytes = draft.value === null ? -1 : Buffer.byteLength(draft.value);
  return draft.encodeBody().subarray(fieldBytes(-1) + fieldBytes(valueBytes));
}
