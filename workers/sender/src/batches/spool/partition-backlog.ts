import type { Failure } from '@millrace/contract';
import type { Crc32c } from '@millrace/protocol';
import { type FormedBatch, firstOffsetOf, type PartitionProgress } from '@millrace/spool';
import { type Acknowledgement, type Batch, NO_SEQUENCE } from '../../core/batch-queue';
import { MAX_IN_FLIGHT } from '../../core/broker-node';
import { HeapEntry } from '../../core/heap';
import type { Partition } from '../../core/topic';
import type { Compressor } from '../surroundings';
import type { FrameBuffers } from './frame-buffers';
import type { SpoolParts } from './parts';
import { decompressAll, type Records } from './records';
import { type PayloadOwner, StoredPayload } from './stored-payload';

/** By default a broker forgets a producer a day after its last record's own timestamp. Clocks may differ by the rest. */
const FORGOTTEN_AFTER_MS = 23 * 3_600_000;
/** Frames of at least this share of `batchBytes` are sent as they are, since joining them would gain little. */
const LARGE_FRAME_SHARE = 1 / 4;
/** A batch expires with its oldest record, so its frames differ in age by at most this share of the timeout. */
const MAX_AGE_SPREAD = 1 / 10;

/** What a partition's backlog tells its topic's. */
export interface PartitionEvents {
  /** The first staged record that may turn out to be this partition's, or Infinity. */
  firstUnplacedOffset(backlog: PartitionBacklog): number;
  /** It must be reviewed. */
  onChanged(backlog: PartitionBacklog): void;
  /** Its progress must be written: at once if a batch waits for that. */
  onProgress(backlog: PartitionBacklog, isAwaited: boolean): void;
  onDelivered(backlog: PartitionBacklog, payload: StoredPayload, acknowledgement: Acknowledgement): void;
  onFailed(backlog: PartitionBacklog, payload: StoredPayload, plain: Records): void;
  onMayRepeat(backlog: PartitionBacklog, records: number): void;
}

/**
 * One partition's spooled records, oldest first: a few batches, then frames that have been read, then the rest on
 * disk. Once the core knows the partition, the batches that have not failed are the core's queue.
 */
export class PartitionBacklog implements PayloadOwner {
  readonly index: number;
  readonly crc: Crc32c;
  readonly compressor: Compressor;
  readonly buffers: FrameBuffers;
  partition: Partition | null = null;
  batches: StoredPayload[];
  /** Its records from here on are in no batch yet, and it has none from `endOffset` on. */
  nextOffset: number;
  endOffset: number;
  /** The log has been read for it up to here. */
  readOffset: number;
  /** So many of its next batches may have been delivered already, under progress that damage has taken. */
  doubtfulBatches = 0;
  /** Records from this offset on belong to this run, so there is no doubt about them. */
  doubtfulEndOffset = 0;
  /** Its topic was created again since the run that left its batches. */
  isForgotten = false;
  /** Nothing more gets an outcome, and its progress stays as it is. */
  isHalted = false;
  /** These belong to `Backlog` and `Loader`. */
  readonly order: HeapEntry<PartitionBacklog> = new HeapEntry(this);
  readonly age: HeapEntry<PartitionBacklog> = new HeapEntry(this);
  readonly timer: HeapEntry<PartitionBacklog> = new HeapEntry(this);
  readonly turn: HeapEntry<PartitionBacklog> = new HeapEntry(this);
  countedBytes = 0;
  countedFrames = 0;
  #loaded: Records[] = [];
  #loadedBytes = 0;
  #isReporting = false;

  constructor(
    private readonly parts: SpoolParts,
    private readonly events: PartitionEvents,
    /** The progress that it last gave for writing, or that a restart found. */
    public progress: PartitionProgress,
  ) {
    this.index = progress.partition;
    this.crc = parts.surroundings.crc;
    this.compressor = parts.surroundings.compressor;
    this.buffers = parts.buffers;
    this.batches = progress.batches.map((form) => this.#payloadOf(form));
    this.nextOffset = progress.nextOffset;
    this.endOffset = progress.endOffset;
    this.readOffset = firstOffsetOf(progress);
  }

  /** All its records before this offset have their outcomes. */
  get firstOffset(): number {
    return this.batches.reduce((first, { form }) => Math.min(first, form.fromOffset), this.nextOffset);
  }

  get isFinished(): boolean {
    return this.batches.length === 0 && this.nextOffset >= this.endOffset;
  }

  /** It has more records than fit the batches that may be in flight. */
  get isBehind(): boolean {
    return this.batches.length >= MAX_IN_FLIGHT && this.nextOffset < this.endOffset;
  }

  /** How far it may read the log. */
  get readLimit(): number {
    return Math.min(this.endOffset, this.events.firstUnplacedOffset(this));
  }

  get heldBytes(): number {
    return this.batches.reduce((bytes, { heldBytes }) => bytes + heldBytes, this.#loadedBytes);
  }

  get hasFailedBatch(): boolean {
    return this.batches.some(({ failure }) => failure !== null);
  }

  /** Failed records stay on disk while `onError` is behind, because a report would then give only their number. */
  get awaitsOnError(): boolean {
    const { threads } = this.parts;
    return this.hasFailedBatch && !threads.reports.hasRoomFor(threads.readerOfSpooled);
  }

  /** The frames, or shares of frames, that it has read and not yet put into a batch. */
  get loadedFrames(): number {
    return this.#loaded.length;
  }

  /** Says that the log may have records of it from `fromOffset` up to `toOffset`. */
  extend(fromOffset: number, toOffset: number): void {
    if (this.isFinished || (this.batches.length === 0 && this.nextOffset > fromOffset)) {
      this.nextOffset = fromOffset;
      this.evict();
    } else if (this.readOffset >= this.endOffset) this.readOffset = Math.max(this.readOffset, fromOffset);
    this.endOffset = Math.max(this.endOffset, toOffset);
    this.onChanged();
  }

  load(records: Records): void {
    this.#loaded.push(records);
    this.#loadedBytes += records.bytes.length;
  }

  /** Says that it has been given all its records before this offset. */
  onRead(toOffset: number): void {
    this.readOffset = Math.max(this.readOffset, Math.min(toOffset, this.readLimit));
  }

  /** Drops what it has in memory, except for the batches in flight. It will read that again. */
  evict(): void {
    const inFlight =
      this.partition?.queue.filter(
        (batch) => batch.inFlight || batch.acknowledgement || batch.isPassedOver,
      ) ?? [];
    for (const payload of this.batches)
      if (!inFlight.some((batch) => batch.payload === payload)) payload.records = null;
    this.#loaded = [];
    this.#loadedBytes = 0;
    this.readOffset = this.#neededOffset;
  }

  /** Hands its batches to the core, under the numbers that a restart found. */
  attach(partition: Partition): void {
    const { producerId, epoch } = this.progress;
    const sequences = this.batches.map(({ form }) => form.sequence);
    this.partition = partition;
    for (const payload of this.batches) this.parts.core.enqueue(partition, payload);
    const inDoubt = this.batches.filter(({ form }) => form.sequence !== NO_SEQUENCE);
    // A topic that was created again knows no old numbers, and a rebuilt cluster may have given their id to another.
    if (this.isForgotten) for (const payload of inDoubt) this.#countAsRepeat(payload);
    else if (inDoubt.length > 0) partition.restore({ producerId, epoch }, sequences);
  }

  /** Fails its oldest batch while the core does not know the partition. */
  failOldest(reason: Failure): void {
    const [payload] = this.batches;
    if (!payload.failure)
      payload.fail({ ...reason, written: payload.form.sequence === NO_SEQUENCE ? 'no' : 'maybe' });
  }

  /** Fills and forms batches from what has been read, and reports one that has failed. */
  advance(): void {
    for (const payload of this.batches) {
      const { fromOffset, toOffset } = payload.form;
      if (payload.needsRecords && toOffset <= this.readOffset)
        payload.fill(this.#loaded.filter((each) => each.fromOffset < toOffset && each.toOffset > fromOffset));
    }
    const neededOffset = this.#neededOffset;
    const firstNeeded = this.#loaded.findIndex(({ toOffset }) => toOffset > neededOffset);
    this.#unload(firstNeeded < 0 ? this.#loaded.length : firstNeeded);
    if (neededOffset === this.nextOffset) {
      while (this.#loaded.length > 0 && this.batches.length < (this.partition ? MAX_IN_FLIGHT : 1))
        this.#formBatch();
      const nextOffset = Math.max(this.nextOffset, this.#loaded[0]?.fromOffset ?? this.readOffset);
      if (nextOffset !== neededOffset) this.events.onProgress(this, false);
      this.nextOffset = nextOffset;
    }
    this.#reportFailed();
  }

  /** Whether the batch's numbers are on disk. If not, it has them written. */
  maySend({ payload, sequence }: Batch): boolean {
    const { producer, epoch } = this.partition as Partition;
    const { recorded } = payload as StoredPayload;
    if (this.hasFailedBatch) return false;
    this.#countRepeats();
    if (
      recorded?.sequence === sequence &&
      recorded.epoch === epoch &&
      recorded.producerId === producer?.producerId
    )
      return true;
    this.events.onProgress(this, true);
    return false;
  }

  /** Brings `progress` up to date. Returns what to do once that is on disk. */
  takeProgress(): () => void {
    const { partition, endOffset, nextOffset } = this;
    // A failed batch must stay in the spool until it is reported. Nothing is sent meanwhile, so the old progress holds.
    if (this.isHalted || this.hasFailedBatch) {
      this.progress = { ...this.progress, endOffset };
      return () => {};
    }
    this.#countRepeats();
    const queue = (
      partition?.queue ?? this.batches.map((payload) => ({ payload, sequence: payload.form.sequence }))
    )
      .map(({ payload, sequence }) => ({ payload: payload as StoredPayload, sequence }))
      .filter(({ payload }) => payload.recordCount > 0);
    const { producerId, epoch } = partition?.producer
      ? { ...partition.producer, epoch: partition.epoch }
      : this.progress;
    const batches = queue.map(({ payload: { form, recordCount }, sequence }) => ({
      ...form,
      recordCount,
      sequence,
    }));
    // An epoch beyond the last is never used: its batches have no numbers, and wait for a new producer id.
    const isNumbered = batches.some(({ sequence }) => sequence !== NO_SEQUENCE);
    this.progress = {
      partition: this.index,
      producerId,
      epoch: isNumbered ? epoch : -1,
      batches,
      nextOffset,
      endOffset,
    };
    return () => {
      // A broker remembers five batches, so only so many may be sent beyond what the disk knows to be settled.
      for (const [index, { payload, sequence }] of queue.entries()) {
        const maySend = index < MAX_IN_FLIGHT && payload.recordCount === batches[index].recordCount;
        payload.recorded = maySend ? { producerId, epoch, sequence } : null;
      }
      if (partition) this.parts.core.resume(partition);
    };
  }

  onChanged(): void {
    this.events.onChanged(this);
  }

  onRecordsLost(payload: StoredPayload): void {
    this.partition?.onRecordsLost(payload);
  }

  onDivided(payload: StoredPayload, pieces: StoredPayload[]): void {
    this.batches.splice(this.batches.indexOf(payload), 1, ...pieces);
  }

  onDelivered(payload: StoredPayload, acknowledgement: Acknowledgement): void {
    if (this.isHalted) return;
    this.events.onDelivered(this, payload, acknowledgement);
    this.#remove(payload);
  }

  /** The first offset whose record it lacks in memory, or has in no batch. */
  get #neededOffset(): number {
    return this.batches.reduce(
      (first, { needsRecords, form }) => (needsRecords ? Math.min(first, form.fromOffset) : first),
      this.nextOffset,
    );
  }

  #unload(count: number): Records[] {
    const removed = this.#loaded.splice(0, count);
    for (const { bytes } of removed) this.#loadedBytes -= bytes.length;
    return removed;
  }

  /** Each `persist` ends a frame, so small frames are joined. Otherwise a distant broker could never catch up. */
  #formBatch(): void {
    const { batchBytes, deliveryTimeoutMs } = this.parts.core.context.settings;
    const [first] = this.#loaded;
    let bytes = 0;
    const end = this.#loaded.findIndex(({ plainBytes, codec, acceptedAtMs }, index) => {
      bytes += plainBytes;
      const isLarge = Math.max(plainBytes, first.plainBytes) >= LARGE_FRAME_SHARE * batchBytes;
      const isLate = acceptedAtMs - first.acceptedAtMs > MAX_AGE_SPREAD * deliveryTimeoutMs;
      // Joined records have longer deltas, so a share of the batch is left for those.
      return (
        index > 0 &&
        (isLarge || isLate || codec !== first.codec || bytes > (1 - LARGE_FRAME_SHARE) * batchBytes)
      );
    });
    const sources = this.#unload(end < 0 ? this.#loaded.length : end);
    const payload = this.#payloadOf({
      fromOffset: first.fromOffset,
      toOffset: (sources.at(-1) as Records).toOffset,
      omitted: [],
      recordCount: sources.reduce((sum, { recordCount }) => sum + recordCount, 0),
      sequence: NO_SEQUENCE,
      acceptedAtMs: first.acceptedAtMs,
      maxTimestamp: sources.reduce((most, { maxTimestamp }) => Math.max(most, maxTimestamp), -Infinity),
    });
    this.nextOffset = payload.form.toOffset;
    this.batches.push(payload);
    if (this.doubtfulBatches > 0 && first.fromOffset < this.doubtfulEndOffset) {
      this.doubtfulBatches--;
      this.#countAsRepeat(payload);
    }
    payload.fill(sources);
    if (this.partition) this.parts.core.enqueue(this.partition, payload);
  }

  #payloadOf(form: FormedBatch): StoredPayload {
    const { dateMs, nowMs } = this.parts.surroundings;
    return new StoredPayload(this, form, nowMs() - Math.max(0, dateMs() - form.acceptedAtMs));
  }

  /** Counts the batches that are about to go again although a broker might not recognise them. */
  #countRepeats(): void {
    const inDoubt = this.partition?.queue.filter(({ maybeWritten }) => maybeWritten) ?? [];
    const forgottenBefore = this.parts.surroundings.dateMs() - FORGOTTEN_AFTER_MS;
    const mayBeForgotten = inDoubt.some(
      ({ payload }) => (payload as StoredPayload).form.maxTimestamp < forgottenBefore,
    );
    for (const batch of inDoubt) {
      if (batch.mayRepeat || mayBeForgotten) this.#countAsRepeat(batch.payload as StoredPayload);
      // A renumbered batch is counted once. Under its new numbers the broker recognises it like any other.
      batch.mayRepeat = mayBeForgotten;
    }
  }

  #countAsRepeat(payload: StoredPayload): void {
    if (payload.isCountedAsRepeat || payload.recordCount === 0) return;
    payload.isCountedAsRepeat = true;
    this.events.onMayRepeat(this, payload.recordCount);
  }

  #reportFailed(): void {
    const payload = this.batches.find(({ failure }) => failure !== null);
    if (!payload || this.#isReporting) return;
    if (payload.recordCount === 0) this.#remove(payload);
    if (!payload.records || this.awaitsOnError) return;
    this.#isReporting = true;
    decompressAll([payload.records], this.compressor, ([plain]) => {
      this.#isReporting = false;
      if (this.isHalted || !this.batches.includes(payload)) return;
      // Other partitions may have taken the room meanwhile.
      if (this.awaitsOnError) return this.onChanged();
      this.events.onFailed(this, payload, plain);
      this.#remove(payload);
    });
  }

  #remove(payload: StoredPayload): void {
    this.batches.splice(this.batches.indexOf(payload), 1);
    if (this.partition && payload.failure) this.parts.core.resume(this.partition);
    this.events.onProgress(this, false);
    this.onChanged();
  }
}
