import { byteLengthOf, type Crc32c } from '@millrace/protocol';
import { type BatchHead, encodeBatch, endOffsetOf, type StoredBatch } from './batch';
import { Cleaner } from './cleaner';
import { DamageKeeper } from './damage';
import { codeOf, type Disk, type FileEntry } from './disk';
import { encodeFrame, FrameKind } from './frame';
import { encodeProgress, type Progress } from './progress';
import { type Recovery, recover } from './recovery';
import { Scanner } from './scanner';
import { Segment, segmentsAmong } from './segment';
import type { SpoolState } from './state';
import type { Task } from './task';

const MAX_SEGMENT_BYTES = 16 * 1024 * 1024;
const MIN_SEGMENT_BYTES = 512;
const SEGMENTS_PER_SPOOL = 32;
/** Draining writes progress and compacts, so batches leave this share of the space free, up to this much. */
const SPARE_SHARE = 1 / 4;
const MAX_SPARE_BYTES = 8 * MAX_SEGMENT_BYTES;

/** A batch to append. The log sets its `offset`. */
export interface NewBatch {
  head: BatchHead;
  records: Uint8Array[];
}

/** All the batches that the log has from `fromOffset` up to `toOffset`. They are valid until the next read. */
export interface Reading {
  fromOffset: number;
  toOffset: number;
  batches: StoredBatch[];
  /** The log had no more when the read began. */
  isAtEnd: boolean;
}

/** The segments of one directory, as one log. One `commit` may run beside one `read` or `clean`. */
export class SpoolLog {
  /** It changes only once a commit is on disk. */
  readonly state: SpoolState;
  readonly damage: DamageKeeper;
  readonly segmentBytes: number;
  readonly #cleaner: Cleaner;
  #nextOffset: number;
  /** The segment that takes commits. Each run starts one of its own. */
  #active: Segment | null = null;
  /** Bytes beyond this segment's `size` may be in its file, and must go before anything else is written. */
  #untrimmed: Segment | null;
  /** The base offsets of the last two segments with snapshots. If one is damaged, recovery needs the other. */
  #snapshotOffsets: [number, number];
  #bytesSinceSnapshot = 0;
  /** The last commit found the disk full. */
  #isOutOfSpace = false;
  readonly #settling = new Set<Segment>();

  static *open(disk: Disk, crc: Crc32c, maxBytes: number): Task<SpoolLog> {
    const files = yield* disk.list();
    const segments = segmentsAmong(files);
    const scanner = new Scanner(disk, crc);
    const recovery = yield* recover(scanner, segments);
    return new SpoolLog(disk, crc, scanner, files, segments, recovery, maxBytes, yield* disk.freeBytes());
  }

  private constructor(
    private readonly disk: Disk,
    private readonly crc: Crc32c,
    private readonly scanner: Scanner,
    files: FileEntry[],
    private readonly segments: Segment[],
    readonly recovery: Recovery,
    private readonly maxBytes: number,
    private freeBytes: number,
  ) {
    const { state, tornTail, snapshotOffset } = recovery;
    // The last run may have been killed before its sync, so its last segment is synced like one that is trimmed.
    this.#untrimmed = segments.at(-1) ?? null;
    if (this.#untrimmed && tornTail) this.#untrimmed.size = tornTail.start;
    const share = Math.min(maxBytes, this.bytes + freeBytes) / SEGMENTS_PER_SPOOL;
    const segmentBytes = Math.floor(Math.max(MIN_SEGMENT_BYTES, Math.min(MAX_SEGMENT_BYTES, share)));
    this.state = state;
    this.damage = new DamageKeeper(disk, files);
    this.segmentBytes = segmentBytes;
    this.#cleaner = new Cleaner({ disk, scanner, damage: this.damage, state, segments, segmentBytes });
    this.#nextOffset = state.endOffset;
    this.#snapshotOffsets = [0, snapshotOffset];
  }

  get bytes(): number {
    return this.segments.reduce((sum, { size }) => sum + size, 0);
  }

  /** What the segments may grow to: `maxBytes`, or less if the disk is short of space. */
  get capacityBytes(): number {
    return Math.min(this.maxBytes, this.diskCapacityBytes);
  }

  /** Beyond this the spool might lack the space that it needs to drain. */
  get diskCapacityBytes(): number {
    return this.bytes + this.freeBytes - this.#spareBytes;
  }

  get #spareBytes(): number {
    return Math.min(MAX_SPARE_BYTES, SPARE_SHARE * (this.bytes + this.freeBytes));
  }

  /** Appends the progress and then the batches, with one sync. After an error, none of it counts as written. */
  *commit(progress: Progress | null, batches: NewBatch[]): Task<void> {
    const { disk, state } = this;
    const settling = progress ? this.#takeSettling() : [];
    try {
      yield* this.trim();
      const segment = this.#segmentToWrite();
      const isNew = segment.size === 0;
      const parts = isNew ? this.#frameOf(FrameKind.snapshot, state.snapshot()) : [];
      const snapshotBytes = byteLengthOf(parts);
      if (progress) {
        // Without its progress a partition would repeat records, so one damaged frame must not lose it.
        const frame = this.#frameOf(FrameKind.progress, progress);
        parts.push(...frame, ...frame);
      }
      let size = segment.size + byteLengthOf(parts);
      const batchesStart = size;
      const places = batches.map(({ head, records }) => {
        const place = { offset: this.#nextOffset, byte: size };
        head.offset = this.#nextOffset;
        this.#nextOffset = endOffsetOf(head);
        const frame = encodeFrame(FrameKind.batch, encodeBatch(head, records), this.crc);
        parts.push(...frame);
        size += byteLengthOf(frame);
        return place;
      });
      // After a failed sync the system may have dropped the bytes, and a later sync would not say so.
      this.#untrimmed = segment;
      yield* disk.append(segment.name, segment.size, parts);
      yield* disk.sync(segment.name);
      if (isNew) yield* disk.syncDirectory();
      this.#untrimmed = null;
      this.#isOutOfSpace = false;

      if (isNew) this.#snapshotOffsets = [this.#snapshotOffsets[1], segment.baseOffset];
      this.#bytesSinceSnapshot += size - segment.size - snapshotBytes;
      this.freeBytes -= size - segment.size;
      segment.size = size;
      segment.batchBytes += size - batchesStart;
      for (const place of places) segment.index(place);
      if (progress) state.update(progress);
      for (const { head } of batches) state.addBatch(head);
      segment.records = batches.reduce((sum, { head }) => sum + head.recordCount, segment.records ?? 0);
    } catch (error) {
      this.#isOutOfSpace = ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '');
      for (const [segment, records] of settling) this.#addSettling(segment, records);
      this.#leaveUselessSegment(codeOf(error));
      // The part that was written has the last free bytes, and compaction needs those.
      if (this.#isOutOfSpace) yield* this.trim();
      throw error;
    }
    for (const [segment, records] of settling) segment.settledRecords += records;
  }

  /** Removes what a failed commit or a crash has left. Until it has succeeded, a restart might find that. */
  *trim(): Task<void> {
    const segment = this.#untrimmed;
    if (!segment) return;
    yield* this.disk.truncate(segment.name, segment.size);
    yield* this.disk.sync(segment.name);
    this.#untrimmed = null;
  }

  /** Reads some batches, beginning at or before the one that holds this offset. */
  *read(offset: number): Task<Reading> {
    const { endOffset } = this.state;
    for (;;) {
      const reading = yield* this.#readOnce(offset);
      if (reading.toOffset > offset || offset >= this.state.endOffset)
        return { ...reading, isAtEnd: reading.toOffset >= endOffset };
    }
  }

  *#readOnce(offset: number): Task<Omit<Reading, 'isAtEnd'>> {
    const { segments } = this;
    const at = this.#indexOf(offset);
    if (at < 0) return { fromOffset: 0, toOffset: segments[0]?.baseOffset ?? Infinity, batches: [] };
    const segment = segments[at];
    const { size } = segment;
    const endOffset = segments[at + 1]?.baseOffset ?? this.state.endOffset;
    const start = segment.placeOf(offset);
    const reading = { fromOffset: start.offset, toOffset: start.offset, batches: [] as StoredBatch[] };
    if (start.byte >= size) return { ...reading, toOffset: endOffset };
    const { frames, damage, end } = yield* this.scanner.scan(segment, start.byte, size, true);
    if (damage) yield* this.damage.keep(damage);
    for (const frame of frames) {
      if (frame.kind !== FrameKind.batch) continue;
      if (frame.batch.offset < reading.toOffset || frame.batch.offset >= endOffset) continue;
      reading.batches.push(frame.batch);
      reading.toOffset = endOffsetOf(frame.batch);
    }
    segment.onRead({ offset: reading.toOffset, byte: end });
    if (end >= size) reading.toOffset = endOffset;
    return reading;
  }

  /** Says that so many records, from about this offset on, have their outcomes. It guides compaction only. */
  noteSettled(offset: number, records: number): void {
    const segment = this.segments[this.#indexOf(offset)];
    if (segment) this.#addSettling(segment, records);
  }

  /** Frees space, and returns whether another call could free more. `isFull` says that batches wait for space. */
  *clean(isFull: boolean): Task<boolean> {
    // Nothing drains without space, so even the spare snapshot goes while there is still room to compact its segment.
    // That waits for this run's first commit, which syncs what the last run has left.
    const [spareOffset, lastOffset] = this.#snapshotOffsets;
    const isNearlyFull = this.#isOutOfSpace || (spareOffset > 0 && this.freeBytes < this.#spareBytes);
    const keptOffset = isNearlyFull ? lastOffset : spareOffset;
    yield* this.#keepRecoveredDamage();
    yield* this.#cleaner.removeFinished(keptOffset);
    const isShort = isFull || 2 * this.bytes > this.capacityBytes;
    const hasCompacted = isShort && (yield* this.#cleaner.compactOne(keptOffset, isFull));
    this.freeBytes = yield* this.disk.freeBytes();
    return hasCompacted;
  }

  /** Removes every segment of a spool that holds no record. The last snapshot goes last, since it says so. */
  *removeIfEmpty(): Task<void> {
    const { disk, segments } = this;
    yield* this.#keepRecoveredDamage();
    if (!this.state.isEmpty || segments.length === 0) return;
    const last = segments.at(-1) as Segment;
    for (const { name } of segments.slice(0, -1)) yield* disk.remove(name);
    yield* disk.syncDirectory();
    yield* disk.remove(last.name);
    yield* disk.syncDirectory();
    segments.length = 0;
  }

  /** Opening writes nothing, so the damage that it found is kept later. */
  *#keepRecoveredDamage(): Task<void> {
    for (const damage of this.recovery.damages.splice(0)) yield* this.damage.keep(damage);
  }

  /** A segment that was removed, or has reached the limit on a file's size, takes no more commits. */
  #leaveUselessSegment(code: string | undefined): void {
    if (code === 'ENOENT') this.#untrimmed = null;
    if ((code === 'ENOENT' || code === 'EFBIG') && this.#active?.size !== 0) this.#active = null;
  }

  #segmentToWrite(): Segment {
    if (this.#active && this.#bytesSinceSnapshot < this.segmentBytes) return this.#active;
    // Skipping an offset gives each segment a name of its own.
    this.#active = new Segment(++this.#nextOffset, 0);
    this.#bytesSinceSnapshot = 0;
    this.segments.push(this.#active);
    return this.#active;
  }

  #frameOf(kind: FrameKind, progress: Progress): Uint8Array[] {
    return encodeFrame(kind, encodeProgress(progress), this.crc);
  }

  #indexOf(offset: number): number {
    return this.segments.findLastIndex(({ baseOffset }) => baseOffset <= offset);
  }

  #addSettling(segment: Segment, records: number): void {
    segment.settlingRecords += records;
    this.#settling.add(segment);
  }

  #takeSettling(): [Segment, number][] {
    const taken = [...this.#settling].map((segment): [Segment, number] => [segment, segment.settlingRecords]);
    for (const segment of this.#settling) segment.settlingRecords = 0;
    this.#settling.clear();
    return taken;
  }
}
