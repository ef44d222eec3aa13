import type { Arena, ByteView } from '../arena';
import { Batch, Deque, Extent, Mark, NONE, Owner, Placement } from '../layout';
import type { Draft } from './draft';
import { copyInto, Encoding, varintBytes, writeVarint } from './encoding';

export enum Append {
  done,
  /** The state, the gate or the topic table changed after the record was routed. */
  stale,
  /** Measure the draft exactly, and try again. */
  mismeasured,
  /** The open batch would take the record, given more memory. */
  needsExtent,
  needsBatch,
  noRoom,
}

export enum RecordSize {
  /** Length, attributes, timestamp delta and offset delta. */
  maxPrefixBytes = 5 + 1 + 5 + 5,
  markBytes = Mark.size * 4,
  /** The arena bytes that a record may need besides its body. */
  maxOverheadBytes = maxPrefixBytes + markBytes + Encoding.slackBytes,
  /** A record further than this from its batch's first starts a new batch, so deltas are small integers. */
  maxTimestampDelta = 0x3fff_ffff,
}

/** The size that a record declares: all of it but that declaration. */
function declaredBytes(draft: Draft, timestampDelta: number, offsetDelta: number): number {
  return 1 + varintBytes(timestampDelta) + varintBytes(offsetDelta) + draft.bodyBytes;
}

function writePrefix(
  bytes: ByteView,
  start: number,
  declared: number,
  timestampDelta: number,
  offsetDelta: number,
): number {
  const at = writeVarint(bytes, start, declared);
  bytes[at] = 0;
  return writeVarint(bytes, writeVarint(bytes, at + 1, timestampDelta), offsetDelta);
}

/**
 * Writes records into a deque whose lock the caller holds.
 *
 * Invariant: a batch reachable from `Deque.head` holds `Batch.bytes` of whole records. A terminated
 * thread runs no `finally`, so each method has one commit store, and whoever inherits the lock
 * derives everything else from it.
 */
export class BatchWriter {
  readonly #words: Int32Array;
  readonly #floats: Float64Array;
  readonly #bytes: ByteView;

  constructor(
    private readonly arena: Arena,
    private readonly writer: number,
    private readonly batchBytes: number,
  ) {
    this.#words = arena.words;
    this.#floats = arena.floats;
    this.#bytes = arena.bytes;
  }

  /** The hot path: writes into the memory that the open batch already has. */
  writeInPlace(deque: number, draft: Draft): Append {
    const words = this.#words;
    if (words[deque + Deque.openTag] !== draft.tag) return Append.needsBatch;
    const batch = words[deque + Deque.tail];
    const gap = draft.timestamp - this.#floats[(batch + Batch.baseTimestamp) >> 1];
    if (Math.abs(gap) > RecordSize.maxTimestampDelta) return Append.needsBatch;
    const count = words[batch + Batch.count];
    const declared = declaredBytes(draft, gap | 0, count);
    const size = varintBytes(declared) + declared;
    if (words[batch + Batch.bytes] + size > this.batchBytes) return Append.needsBatch;
    const start = words[deque + Deque.cursor];
    if (start + size + RecordSize.markBytes + Encoding.slackBytes > words[deque + Deque.limit])
      return Append.needsExtent;

    const bodyAt = writePrefix(this.#bytes, start, declared, gap | 0, count);
    if (draft.writeBody(this.arena, bodyAt) < 0) return Append.mismeasured;
    if (words[deque + Deque.lastWriter] !== this.writer || draft.ticket !== 0)
      this.markInPlace(deque, count, draft.ticket, draft.placement);
    this.#commit(batch, size, draft);
    words[deque + Deque.cursor] = start + size;
    return Append.done;
  }

  /** Marks a record that is about to be committed in the open batch's last extent. */
  readonly markInPlace = (deque: number, record: number, ticket: number, placement: number): void => {
    const words = this.#words;
    words[deque + Deque.limit] = this.#mark(deque, words[deque + Deque.extent], record, ticket, placement);
  };

  /** Adds `chain` to the open batch and writes there. `body` is given if the chain has several extents. */
  extendBatch(deque: number, chain: number, draft: Draft, body: Uint8Array | null): void {
    const words = this.#words;
    const batch = words[deque + Deque.tail];
    const gap = draft.timestamp - this.#floats[(batch + Batch.baseTimestamp) >> 1];
    const previous = words[deque + Deque.extent];
    const previousEnd = words[deque + Deque.cursor];
    const size = this.#fill(deque, chain, draft, body, gap | 0, words[batch + Batch.count]);
    words[previous + Extent.end] = previousEnd;
    words[previous + Extent.next] = chain;
    this.#commit(batch, size, draft);
    this.#adopt(deque, chain, size);
  }

  /** Makes `chain` the deque's new open batch, with this one record. */
  startBatch(deque: number, chain: number, draft: Draft, body: Uint8Array | null): void {
    const words = this.#words;
    const size = this.#fill(deque, chain, draft, body, 0, 0);
    words[chain + Batch.next] = NONE;
    words[chain + Batch.bytes] = size;
    words[chain + Batch.count] = 1;
    words[chain + Batch.tag] = draft.tag;
    this.#floats[(chain + Batch.baseTimestamp) >> 1] = draft.timestamp;
    this.#floats[(chain + Batch.maxTimestamp) >> 1] = draft.timestamp;
    const previous = words[deque + Deque.tail];
    // The commit store.
    words[previous === NONE ? deque + Deque.head : previous + Batch.next] = chain;
    if (previous !== NONE) words[deque + Deque.sealedRecords] += words[previous + Batch.count];
    words[deque + Deque.tail] = chain;
    words[deque + Deque.openTag] = draft.tag;
    this.#adopt(deque, chain, size);
  }

  #commit(batch: number, size: number, draft: Draft): void {
    const words = this.#words;
    // The commit store.
    words[batch + Batch.bytes] += size;
    words[batch + Batch.count]++;
    const newest = (batch + Batch.maxTimestamp) >> 1;
    if (draft.timestamp > this.#floats[newest]) this.#floats[newest] = draft.timestamp;
  }

  /** Returns where the extent's marks now begin. A mark for a record that was never committed is ignored. */
  #mark(deque: number, extent: number, record: number, ticket: number, placement: number): number {
    const words = this.#words;
    const at = words[extent + Extent.marks] - RecordSize.markBytes;
    const mark = at >> 2;
    words[mark + Mark.record] = record;
    words[mark + Mark.writer] = this.writer;
    words[mark + Mark.ticket] = ticket;
    words[mark + Mark.placement] = placement;
    words[extent + Extent.marks] = at;
    const coversLaterRecords = ticket === 0 && placement === Placement.decided;
    words[deque + Deque.lastWriter] = coversLaterRecords ? this.writer : 0;
    return at;
  }

  /** Writes the record and its mark at the start of a fresh chain. Returns the record's size. */
  #fill(
    deque: number,
    chain: number,
    draft: Draft,
    body: Uint8Array | null,
    timestampDelta: number,
    offsetDelta: number,
  ): number {
    const { arena } = this;
    const words = this.#words;
    words[deque + Deque.lastWriter] = 0;
    const declared = declaredBytes(draft, timestampDelta, offsetDelta);
    let at = writePrefix(this.#bytes, arena.startOf(chain), declared, timestampDelta, offsetDelta);
    words[chain + Extent.end] = words[chain + Extent.marks] - RecordSize.markBytes;
    if (body === null) draft.writeBody(this.arena, at);
    for (let extent = chain, copied = 0; body !== null && copied < body.length; ) {
      const piece = body.subarray(copied, copied + words[extent + Extent.end] - at);
      copyInto(this.#bytes, at, piece);
      copied += piece.length;
      extent = words[extent + Extent.next];
      if (extent !== NONE) at = arena.startOf(extent);
    }
    this.#mark(deque, chain, offsetDelta, draft.ticket, draft.placement);
    return varintBytes(declared) + declared;
  }

  /** Gives a committed chain, which holds one record of `size` bytes, to its batch, and points the deque at its end. */
  #adopt(deque: number, chain: number, size: number): void {
    const { arena } = this;
    const words = this.#words;
    let left = size;
    for (let extent = chain; extent !== NONE; extent = words[extent + Extent.next]) {
      const start = arena.startOf(extent);
      const used = Math.min(left, words[extent + Extent.end] - start);
      left -= used;
      if (words[extent + Extent.next] !== NONE) words[extent + Extent.end] = start + used;
      words[extent + Extent.owner] = Owner.batch;
      words[deque + Deque.extent] = extent;
      words[deque + Deque.cursor] = start + used;
      words[deque + Deque.limit] = words[extent + Extent.marks];
    }
  }
}
