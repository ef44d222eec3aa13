import type { Arena } from '../arena';
import { Batch, Deque, Extent, Mark, NONE, Owner, Placement } from '../layout';
import { bodyEncoder } from './body-encoder';
import { Copy, copyBeyond, copyInto, varintBytes, varlongBytes, writeVarint, writeVarlong } from './encoding';
import { type PendingRecord, RecordSize } from './pending-record';

export enum Append {
  done,
  /** The producer's state, the open transaction or the metadata changed after the partition was chosen. */
  stale,
  /** The open batch would take the record, given more memory. */
  needsExtent,
  needsBatch,
  noRoom,
}

export type BatchWriter = ReturnType<typeof createBatchWriter>;

/**
 * Writes records into a deque whose lock the caller holds. It is a closure for the reason that the encoder is.
 *
 * Invariant: a batch reachable from `Deque.head` holds `Batch.bytes` of whole records. A terminated thread
 * runs no `finally`, so one store commits a record, and whoever inherits the lock trusts nothing beyond it.
 */
export function createBatchWriter(arena: Arena, writer: number, batchBytes: number) {
  const { words, floats, bytes, view } = arena;
  const { scratch, view: scratchView, partsOf } = bodyEncoder;
  /** No call stands between a commit and its count, so the count is right even after a stack overflow. */
  const progress = { written: 0 };

  /** Frames, copies, marks and commits one record. Unless it returns `done`, it has changed nothing. */
  function write(deque: number, record: PendingRecord, hasNewMemory: boolean): Append {
    if (words[deque + Deque.openTag] !== record.tag) return Append.needsBatch;
    const batch = words[deque + Deque.tail];
    const count = words[batch + Batch.count];
    const delta = record.timestamp - floats[(batch + Batch.baseTimestamp) >> 1];
    const isNear = delta >= 0 && delta < 0x2000;
    const deltaBytes = isNear ? varintBytes(delta | 0) : varlongBytes(delta);
    const length = 1 + deltaBytes + varintBytes(count) + record.bodyBytes;
    const size = varintBytes(length) + length;
    const batchSize = words[batch + Batch.bytes] + size;
    if (batchSize > batchBytes && !hasNewMemory) return Append.needsBatch;
    const start = words[deque + Deque.cursor];
    const fits = start + size + RecordSize.markBytes + Copy.strideBytes <= words[deque + Deque.limit];
    if (!fits && !hasNewMemory) return Append.needsExtent;

    let at = writeVarint(view, start, length);
    view.setUint8(at, 0);
    at = isNear ? writeVarint(view, at + 1, delta | 0) : writeVarlong(view, at + 1, delta);
    at = writeVarint(view, at, count);
    if (record.ticket !== 0 || words[deque + Deque.lastWriter] !== writer) mark(deque, record, count);
    const end = fits ? copyBody(record, at) : copyAcrossExtents(deque, record, at);

    // The commit store.
    words[batch + Batch.bytes] = batchSize;
    words[batch + Batch.count] = count + 1;
    words[deque + Deque.cursor] = end;
    const newest = (batch + Batch.maxTimestamp) >> 1;
    if (record.timestamp > floats[newest]) floats[newest] = record.timestamp;
    progress.written++;
    return Append.done;
  }

  /** Gives a chain of extents to the open batch or to a new one, as `write` asked, and writes the record there. */
  function writeInNewMemory(deque: number, record: PendingRecord, chain: number, need: Append): void {
    const previous = words[deque + Deque.tail];
    if (need === Append.needsBatch) startBatch(deque, record, chain);
    else {
      const last = words[deque + Deque.extent];
      words[last + Extent.end] = words[deque + Deque.cursor];
      words[last + Extent.next] = chain;
    }
    moveTo(deque, chain);
    write(deque, record, true);
    // Linking a new batch is the commit store of its first record.
    if (need === Append.needsBatch)
      words[previous === NONE ? deque + Deque.head : previous + Batch.next] = chain;
    for (let extent = chain; extent !== NONE; extent = words[extent + Extent.next]) {
      words[extent + Extent.owner] = Owner.batch;
    }
  }

  function startBatch(deque: number, record: PendingRecord, batch: number): void {
    const previous = words[deque + Deque.tail];
    words[batch + Batch.next] = NONE;
    words[batch + Batch.bytes] = 0;
    words[batch + Batch.count] = 0;
    words[batch + Batch.tag] = record.tag;
    floats[(batch + Batch.baseTimestamp) >> 1] = record.timestamp;
    floats[(batch + Batch.maxTimestamp) >> 1] = record.timestamp;
    if (previous !== NONE) words[deque + Deque.sealedRecords] += words[previous + Batch.count];
    words[deque + Deque.tail] = batch;
    words[deque + Deque.openTag] = record.tag;
    words[deque + Deque.lastWriter] = 0;
  }

  function moveTo(deque: number, extent: number): void {
    words[deque + Deque.extent] = extent;
    words[deque + Deque.cursor] = arena.startOf(extent);
    words[deque + Deque.limit] = words[extent + Extent.marks];
  }

  /** A mark for a record that was never committed is ignored. */
  function mark(deque: number, { ticket, placement }: PendingRecord, index: number): void {
    const at = words[deque + Deque.limit] - RecordSize.markBytes;
    words[(at >> 2) + Mark.record] = index;
    words[(at >> 2) + Mark.writer] = writer;
    words[(at >> 2) + Mark.ticket] = ticket;
    words[(at >> 2) + Mark.placement] = placement;
    words[words[deque + Deque.extent] + Extent.marks] = at;
    words[deque + Deque.limit] = at;
    const coversLaterRecords = ticket === 0 && placement === Placement.decided;
    words[deque + Deque.lastWriter] = coversLaterRecords ? writer : 0;
  }

  /** Returns where the body ends. It may write up to `Copy.strideBytes` beyond that. */
  function copyBody(record: PendingRecord, at: number): number {
    if (record.long === null) return copyFromScratch(record.start, record.end, at);
    const longAt = copyFromScratch(record.start, record.longAt, at);
    copyLong(record, record.long, longAt);
    return copyFromScratch(record.longAt, record.end, longAt + record.longBytes);
  }

  function copyFromScratch(start: number, end: number, at: number): number {
    const length = end - start;
    if (length < 2 * Copy.longBytes) copyBeyond(scratchView, start, view, at, length);
    else copyInto(bytes, at, scratch.subarray(start, end));
    return at + length;
  }

  function copyLong({ longView, longFrom, longBytes }: PendingRecord, source: Uint8Array, at: number): void {
    const isShortSlice =
      longView !== null &&
      longBytes < Copy.longBytes &&
      longFrom + longBytes + Copy.strideBytes <= source.length;
    if (isShortSlice) copyBeyond(longView, longFrom, view, at, longBytes);
    else
      copyInto(
        bytes,
        at,
        longBytes === source.length ? source : source.subarray(longFrom, longFrom + longBytes),
      );
  }

  /** Copies a body into a new chain that it nearly fills or that has several extents, and moves to the last. */
  function copyAcrossExtents(deque: number, record: PendingRecord, bodyAt: number): number {
    let at = bodyAt;
    const advance = (): void => {
      const extent = words[deque + Deque.extent];
      words[extent + Extent.end] = at;
      moveTo(deque, words[extent + Extent.next]);
      at = words[deque + Deque.cursor];
    };
    for (const part of partsOf(record)) {
      for (let copied = 0; copied < part.length; ) {
        if (at === words[deque + Deque.limit]) advance();
        const piece = part.subarray(copied, copied + words[deque + Deque.limit] - at);
        copyInto(bytes, at, piece);
        copied += piece.length;
        at += piece.length;
      }
    }
    while (words[words[deque + Deque.extent] + Extent.next] !== NONE) advance();
    return at;
  }

  return { progress, write, writeInNewMemory };
}
