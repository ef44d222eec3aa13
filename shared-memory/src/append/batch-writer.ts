import type { Arena } from '../arena';
import { Batch, Deque, Extent, Mark, NONE, Owner } from '../layout';
import { bodyEncoder } from './body-encoder';
import {
  Copy,
  copyBeyond,
  copyExactly,
  copyInto,
  Varint,
  varintBytes,
  varlongBytes,
  writeVarint,
  writeVarlong,
} from './encoding';
import { type PendingRecord, RecordSize, type SliceRun } from './pending-record';

/** Why no record was written. These are negative, so that a result can be one of them or a count of records. */
export enum Append {
  /** The producer's state, the open transaction or the metadata changed after the partition was chosen. */
  stale = -1,
  /** The open batch would take the record, given more memory. */
  needsExtent = -2,
  needsBatch = -3,
  noRoom = -4,
}

export enum Memory {
  /** Records go into what the open batch has already. */
  asItIs,
  /** One record goes into a fresh chain of extents, which is sure to hold it. */
  withMore,
}

enum Prefetch {
  bytes = 8192,
  markBytes = 1024,
  lineBytes = 64,
}

/**
 * Writes records into a deque whose lock the caller holds. It is a closure because V8 compiles captured views as constants.
 *
 * Invariant: a batch reachable from `Deque.head` holds `Batch.bytes` of whole records. A terminated thread
 * runs no `finally`, so one store commits a record, and whoever inherits the lock trusts nothing beyond it.
 */
export function createBatchWriter(arena: Arena, writer: number, batchBytes: number) {
  const { words, floats, bytes, view } = arena;
  const { scratch, view: scratchView } = bodyEncoder;
  /** No call stands between a commit and its count, so the count tells what was accepted even after a stack overflow. */
  const progress = { written: 0 };

  /**
   * Frames, copies and marks up to `most` records, from `first` on, and commits them together. Returns how many
   * that was, or the `Append` that says why there were none.
   */
  function write(deque: number, first: PendingRecord, most: number, memory: Memory): number {
    if (words[deque + Deque.openTag] !== first.tag) return Append.needsBatch;
    const batch = words[deque + Deque.tail];
    const baseTimestamp = floats[(batch + Batch.baseTimestamp) >> 1];
    const countBefore = words[batch + Batch.count];
    const countAtMost = (countBefore + most) | 0;
    const { slices } = first;
    let maxTimestamp = floats[(batch + Batch.maxTimestamp) >> 1];
    let batchSize = words[batch + Batch.bytes];
    let at = words[deque + Deque.cursor];
    let limit = words[deque + Deque.limit];
    const limitBefore = limit;
    let needsMark =
      words[deque + Deque.lastWriter] !== writer ||
      first.ticket !== 0 ||
      words[deque + Deque.lastPlacement] !== first.placement;
    let count = countBefore;

    // Each `| 0` saves a check for overflow.
    for (let record = first; ; ) {
      const { timestamp } = record;
      const slice = slices === null ? 0 : (slices.from + count - countBefore) | 0;
      const delta = timestamp - baseTimestamp;
      const nearDelta = delta >= 0 && delta < 0x2000 ? delta | 0 : -1;
      const deltaBytes = nearDelta >= 0 ? varintBytes(nearDelta) : varlongBytes(delta) | 0;
      const fieldBytes = (1 + deltaBytes + varintBytes(count)) | 0;
      const isInPlace = record.text !== null && writeText(record, (at + 2 + fieldBytes) | 0, limit);
      const bodyBytes = slices === null ? record.bodyBytes : sliceBodyBytes(record, slices, slice);
      const length = (fieldBytes + bodyBytes) | 0;
      const size = (varintBytes(length) + length) | 0;
      const fits =
        record.text === null
          ? ((at + size + RecordSize.markBytes + Copy.strideBytes) | 0) <= limit
          : isInPlace;
      const isFull = ((batchSize + size) | 0) > batchBytes;
      if ((isFull || !fits) && memory === Memory.asItIs) {
        if (count > countBefore) break;
        return isFull ? Append.needsBatch : Append.needsExtent;
      }

      at = writeVarint(view, at, length);
      view.setUint8(at, 0);
      at = nearDelta >= 0 ? writeVarint(view, at + 1, nearDelta) : writeVarlong(view, at + 1, delta) | 0;
      at = writeVarint(view, at, count);
      if (needsMark) {
        mark(deque, record, count);
        limit = words[deque + Deque.limit];
      }
      if (!fits) at = copyAcrossExtents(deque, record, at) | 0;
      else {
        if (slices !== null) copySlice(record, slices, slice, at);
        else if (!isInPlace) copyBody(record, at);
        at = (at + bodyBytes) | 0;
      }
      batchSize = (batchSize + size) | 0;
      if (timestamp > maxTimestamp) maxTimestamp = timestamp;
      count = (count + 1) | 0;
      if (count === countAtMost) break;
      needsMark = slices === null && !sharesMark(record, record.next as PendingRecord);
      if (slices === null) record = record.next as PendingRecord;
    }

    const isInNewLines = (at ^ words[deque + Deque.cursor]) >= Prefetch.bytes || memory === Memory.withMore;
    if (isInNewLines && first.bodyBytes < Copy.longBytes)
      prefetch(deque, at, (at | (Prefetch.bytes - 1)) + 1);
    if ((limit ^ limitBefore) >= Prefetch.markBytes)
      prefetch(deque, Math.max(at, limit - Prefetch.markBytes), limit);
    // The commit store.
    words[batch + Batch.bytes] = batchSize;
    words[batch + Batch.count] = count;
    floats[(batch + Batch.maxTimestamp) >> 1] = maxTimestamp;
    words[deque + Deque.cursor] = at;
    progress.written = count - countBefore;
    return progress.written;
  }

  /**
   * Unlocking waits for the record's stores, and each of those for a cache line that the sender's core has read.
   * Touching the batch's next lines together lets their misses overlap. `from` is at the cursor or beyond it.
   */
  function prefetch(deque: number, from: number, to: number): void {
    const end = Math.min(to, words[deque + Deque.limit]);
    for (let at = from; at < end; at += Prefetch.lineBytes) bytes[at] = 0;
  }

  /** Gives a chain of extents to the open batch or to a new one, as `write` asked, and writes the record there. */
  function writeInNewMemory(deque: number, record: PendingRecord, chain: number, need: Append): void {
    const previous = words[deque + Deque.tail];
    if (need === Append.needsBatch) startBatch(deque, record, chain);
    else extendBatch(deque, chain);
    write(deque, record, 1, Memory.withMore);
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
    moveTo(deque, batch);
  }

  /** The next record begins in what is left of the last extent, if its prefix and mark fit there, so that little is wasted. */
  function extendBatch(deque: number, chain: number): void {
    const last = words[deque + Deque.extent];
    words[last + Extent.next] = chain;
    if (words[deque + Deque.limit] - words[deque + Deque.cursor] >= 2 * RecordSize.maxOverheadBytes) return;
    words[last + Extent.end] = words[deque + Deque.cursor];
    moveTo(deque, chain);
  }

  function moveTo(deque: number, extent: number): void {
    words[deque + Deque.extent] = extent;
    words[deque + Deque.cursor] = arena.startOf(extent);
    words[deque + Deque.limit] = words[extent + Extent.marks];
  }

  /** A mark whose record is never committed is ignored. */
  function mark(deque: number, { ticket, index, placement }: PendingRecord, record: number): void {
    const at = words[deque + Deque.limit] - RecordSize.markBytes;
    words[(at >> 2) + Mark.record] = record;
    words[(at >> 2) + Mark.writer] = writer;
    words[(at >> 2) + Mark.ticket] = ticket;
    words[(at >> 2) + Mark.index] = index;
    words[(at >> 2) + Mark.placement] = placement;
    words[words[deque + Deque.extent] + Extent.marks] = at;
    words[deque + Deque.limit] = at;
    words[deque + Deque.lastWriter] = ticket === 0 ? writer : 0;
    words[deque + Deque.lastPlacement] = placement;
  }

  /**
   * Writes a body whose value is still text, and corrects the record's size. Returns false if it did not fit.
   * Encoding a string runs none of the user's code, so it may happen under the lock.
   */
  function writeText(record: PendingRecord, bodyAt: number, limit: number): boolean {
    const { start, longAt, end } = record;
    const textAt = (bodyAt + longAt - start) | 0;
    const room = (limit - textAt - (end - longAt) - RecordSize.markBytes - Copy.strideBytes) | 0;
    // A character takes up to four bytes, so a text that ends that close to the limit may have been cut.
    if (record.longBytes > room - 4) return false;
    copyBeyond(scratchView, start, view, bodyAt, longAt - start);
    const length = bytes.utf8Write(record.text as string, textAt, room) | 0;
    if (length > room - 4) return false;
    record.setTextBytes(length);
    writeVarint(view, textAt - 2, length);
    copyBeyond(scratchView, longAt, view, textAt + length, end - longAt);
    return true;
  }

  /** Like each of the copies below, it may write up to `Copy.strideBytes` beyond the body's end. */
  function copyBody(record: PendingRecord, at: number): void {
    const { start, bodyBytes } = record;
    if (record.long === null && bodyBytes < 2 * Copy.longBytes)
      copyBeyond(scratchView, start, view, at, bodyBytes);
    else copyLongBody(record, at);
  }

  function copyLongBody({ start, end, long, longAt, longFrom, longBytes }: PendingRecord, at: number): void {
    if (long === null) copyFromScratch(start, end, at);
    else {
      copyFromScratch(start, longAt, at);
      copyInto(
        bytes,
        at + longAt - start,
        longBytes === long.length ? long : long.subarray(longFrom, longFrom + longBytes),
      );
      copyFromScratch(longAt, end, at + longAt - start + longBytes);
    }
  }

  function copyFromScratch(start: number, end: number, at: number): void {
    if (end - start < 2 * Copy.longBytes) copyBeyond(scratchView, start, view, at, end - start);
    else copyInto(bytes, at, scratch.subarray(start, end));
  }

  /** The body is a null key, the slice as its value, and the headers of the record that stands for the slices. */
  function copySlice(
    { long, longAt, end }: PendingRecord,
    slices: SliceRun,
    index: number,
    bodyAt: number,
  ): void {
    const from = slices.starts[index];
    const length = (slices.ends[index] - from) | 0;
    view.setUint8(bodyAt, Varint.nullLength);
    const at = writeVarint(view, bodyAt + 1, length);
    if (length < Copy.longBytes && from + length <= slices.overreadsFrom)
      copyBeyond(slices.view, from, view, at, length);
    else copyInto(bytes, at, (long as Uint8Array).subarray(from, from + length));
    if (end - longAt === 1) view.setUint8(at + length, 0);
    else copyFromScratch(longAt, end, at + length);
  }

  /** Copies a body that reaches the end of its extent or goes beyond it, and moves to the chain's last extent. */
  function copyAcrossExtents(deque: number, record: PendingRecord, bodyAt: number): number {
    const { start, end, long, longAt, longFrom, longBytes } = record;
    let at = copyPart(deque, null, start, long === null ? end : longAt, bodyAt);
    if (long !== null)
      at = copyPart(deque, null, longAt, end, copyPart(deque, long, longFrom, longFrom + longBytes, at));
    while (words[words[deque + Deque.extent] + Extent.next] !== NONE) at = leaveExtent(deque, at);
    return at;
  }

  /** Copies bytes of `source`, or with null of the scratch buffer, into as many extents as they need. */
  function copyPart(
    deque: number,
    source: Uint8Array | null,
    start: number,
    end: number,
    to: number,
  ): number {
    let at = to;
    for (let from = start; from < end; ) {
      if (at === words[deque + Deque.limit]) at = leaveExtent(deque, at);
      const length = Math.min(end - from, words[deque + Deque.limit] - at);
      if (source === null && length < 2 * Copy.longBytes) copyExactly(scratchView, from, view, at, length);
      else copyInto(bytes, at, (source ?? scratch).subarray(from, from + length));
      from += length;
      at += length;
    }
    return at;
  }

  /** Ends the current extent's records at `at`, and returns where those of the next begin. */
  function leaveExtent(deque: number, at: number): number {
    const extent = words[deque + Deque.extent];
    words[extent + Extent.end] = at;
    moveTo(deque, words[extent + Extent.next]);
    return words[deque + Deque.cursor];
  }

  return { progress, write, writeInNewMemory };
}

const sharesMark = (record: PendingRecord, next: PendingRecord): boolean =>
  next.ticket === record.ticket &&
  next.placement === record.placement &&
  (next.ticket === 0 || next.index === record.index + 1);

function sliceBodyBytes({ longAt, end }: PendingRecord, { starts, ends }: SliceRun, index: number): number {
  const length = (ends[index] - starts[index]) | 0;
  return (1 + varintBytes(length) + length + end - longAt) | 0;
}
