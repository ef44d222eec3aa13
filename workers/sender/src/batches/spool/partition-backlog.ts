import type { Failure } from '@millrace/contract';
import type { RecordCursor } from '@millrace/protocol';
import { firstOffsetOf, type PartitionProgress, type StoredBatch } from '@millrace/spool';
import { type Batch, NO_SEQUENCE } from '../../core/batch';
import { MAX_IN_FLIGHT } from '../../core/broker-node';
import { HeapEntry } from '../../core/heap';
import type { Acknowledgement } from '../../core/payload';
import { NO_LEADER, type Partition } from '../../core/topic';
import { LoadedRecords } from './loaded-records';
import type { SpoolParts } from './parts';
import { endOf, type Records } from './records';
import { type PayloadOwner, SpooledPayload } from './spooled-payload';

/** Every progress names the partition's refused batches, so with this many it forms no more batches. */
const MAX_REFUSED = 4096;
/** A partition whose oldest batch has waited this long has a backlog. */
const BEHIND_AFTER_MS = 1000;
const REREAD_AFTER_MS = 1000;
/** Passing other partitions' records is progress that matters only for freeing space, so it is noted seldom. */
const NOTED_EVERY_RECORDS = 50_000;

/** What a partition's backlog tells its topic's. */
export interface PartitionEvents {
  /** The first staged record that may turn out to be this partition's, or Infinity. */
  firstUnplacedOffset(backlog: PartitionBacklog): number;
  /** The next poll must look at the partition. */
  onChanged(backlog: PartitionBacklog): void;
  /** Its progress must be written: at once if a batch waits for that. */
  onProgress(backlog: PartitionBacklog, isAwaited: boolean): void;
  onDelivered(backlog: PartitionBacklog, payload: SpooledPayload, acknowledgement: Acknowledgement): void;
}

const payloadOf = ({ payload }: Batch): SpooledPayload => payload as SpooledPayload;

/**
 * Feeds one partition's queue in the core from the log. Its records are, oldest first: refused batches that nobody
 * has taken yet, the batches of that queue, records that have been read, and the rest on disk.
 */
export class PartitionBacklog implements PayloadOwner {
  refused: SpooledPayload[] = [];
  /** Its records from here on are in no batch yet, and it has none from `endOffset` on. */
  nextOffset: number;
  endOffset: number;
  /** The log has been read for it up to here, and may be read for it again from this time on. */
  readOffset: number;
  mayReadAtMs = 0;
  /** The number of the last read that served it. */
  lastRead = 0;
  /** So many of its next batches before this offset may have been delivered: the frames that would say so are damaged. */
  doubtful = { batches: 0, endOffset: 0 };
  readonly order: HeapEntry<PartitionBacklog> = new HeapEntry(this);
  readonly loaded = new LoadedRecords();
  #failures = 0;
  #hasGathered = false;

  constructor(
    readonly parts: SpoolParts,
    private readonly events: PartitionEvents,
    readonly partition: Partition,
    /** The progress that it last gave for writing, or that a restart found. */
    public progress: PartitionProgress,
  ) {
    this.nextOffset = progress.nextOffset;
    this.endOffset = progress.endOffset;
    this.readOffset = firstOffsetOf(progress);
    for (const payload of progress.batches.map((form) => new SpooledPayload(this, form))) {
      if (payload.failure) this.refused.push(payload);
      else parts.core.enqueue(partition, payload);
    }
    const sequences = partition.queue.map((batch) => payloadOf(batch).form.sequence);
    const { producerId, epoch } = progress;
    if (sequences.some((sequence) => sequence !== NO_SEQUENCE))
      partition.restore({ producerId, epoch }, sequences);
  }

  /** Its batches, except those whose records are being handed over. */
  get batches(): SpooledPayload[] {
    const queued = this.partition.queue.map(payloadOf);
    return this.refused.length === 0
      ? queued
      : [...this.refused.filter((each) => !each.isHandedOver), ...queued];
  }

  /** All its records before this offset have their outcomes. */
  get firstOffset(): number {
    return this.batches.reduce((first, { form }) => Math.min(first, form.fromOffset), this.nextOffset);
  }

  /** Whether all its records have their outcomes. Refused ones may still wait to be taken. */
  get isFinished(): boolean {
    return this.nextOffset >= this.endOffset && this.batches.length === 0;
  }

  get isBehind(): boolean {
    const { health, queue, oldestAtMs } = this.partition;
    const isSlow =
      queue.length >= MAX_IN_FLIGHT || oldestAtMs + BEHIND_AFTER_MS < this.parts.core.context.nowMs;
    return health !== 'well' || this.refused.length > 0 || (isSlow && this.nextOffset < this.endOffset);
  }

  get awaitsTakers(): boolean {
    return this.refused.length >= MAX_REFUSED || this.refused.some(({ isHandedOver }) => !isHandedOver);
  }

  /** How far it may read the log. */
  get readLimit(): number {
    return Math.min(this.endOffset, this.events.firstUnplacedOffset(this));
  }

  get heldBytes(): number {
    return this.batches.reduce((bytes, { heldBytes }) => bytes + heldBytes, this.loaded.heldBytes);
  }

  /** Says that the log may have records of it from `fromOffset` up to `toOffset`. */
  extend(fromOffset: number, toOffset: number): void {
    const isDrained = this.nextOffset >= this.endOffset || this.nextOffset > fromOffset;
    if (isDrained && this.partition.queue.length === 0) {
      this.nextOffset = fromOffset;
      this.evict();
    } else if (this.readOffset >= this.endOffset) this.readOffset = Math.max(this.readOffset, fromOffset);
    this.endOffset = Math.max(this.endOffset, toOffset);
    this.onChanged();
  }

  loadStaged(frame: StoredBatch, record: RecordCursor, index: number, placement: number): void {
    const offset = frame.offset + index;
    if (offset < this.readOffset) return;
    // Records that are read again for a formed batch must not share a copy with those of a batch to come.
    if (offset >= this.nextOffset) this.loaded.closeIfBefore(this.nextOffset);
    this.loaded.addStaged(frame, record, offset, placement, this.parts.core.context.settings);
  }

  /** Drops what it has in memory, except for the batches in flight. It will read that again. */
  evict(): void {
    const { queue, probe } = this.partition;
    const busy = queue.filter(
      (batch, index) => batch.inFlight || batch.acknowledgement || index < probe.skipped,
    );
    for (const payload of this.batches)
      if (!busy.some((batch) => batch.payload === payload)) payload.records = null;
    this.loaded.dropBefore(Infinity);
    this.readOffset = this.#neededOffset;
    if (queue.length > 0) this.parts.core.resume(this.partition);
  }

  /** It has been given all its records before this offset. With `hasGathered` it should wait for no more. */
  onRead(toOffset: number, hasGathered: boolean): void {
    const { readLimit, loaded, partition } = this;
    this.readOffset = Math.max(this.readOffset, Math.min(toOffset, readLimit));
    // The core asks for the metadata of a partition only once that has a batch.
    this.#hasGathered ||= hasGathered || partition.leaderId === NO_LEADER;
    if (
      this.#hasGathered ||
      toOffset >= readLimit ||
      loaded.hasBatch(this.parts.core.context.settings, false)
    )
      this.onChanged();
  }

  /** Fills and forms batches from what has been read. */
  advance(isMemoryFull: boolean): void {
    const { loaded } = this;
    const { queue } = this.partition;
    for (const payload of this.batches) {
      const { fromOffset, toOffset } = payload.form;
      if (payload.needsRecords && toOffset <= this.readOffset)
        payload.fill(loaded.between(fromOffset, toOffset));
    }
    const neededOffset = this.#neededOffset;
    loaded.dropBefore(neededOffset);
    if (neededOffset !== this.nextOffset) return;
    const { settings } = this.parts.core.context;
    // A small batch waits for more records while they can be read, and while an earlier batch is under way.
    const hasGathered = this.#hasGathered || isMemoryFull;
    this.#hasGathered = false;
    const hasReadAll = this.readOffset >= this.readLimit;
    const maxBatches = this.awaitsTakers ? 0 : this.partition.health === 'well' ? MAX_IN_FLIGHT : 1;
    while (
      queue.length < maxBatches &&
      loaded.hasBatch(settings, hasReadAll || (hasGathered && queue.length === 0))
    )
      this.#formBatch(loaded.takeBatch(settings));
    this.nextOffset = Math.max(this.nextOffset, loaded.firstOffset ?? this.readOffset);
    const passed = this.nextOffset - this.progress.nextOffset;
    if (passed >= NOTED_EVERY_RECORDS || (passed > 0 && this.nextOffset >= this.endOffset))
      this.events.onProgress(this, false);
  }

  /** Whether the batch's numbers are on disk. If not, it has them written. */
  maySend(batch: Batch): boolean {
    const { producer, epoch } = this.partition;
    const { recorded } = payloadOf(batch);
    const isRecorded =
      recorded?.sequence === batch.sequence &&
      recorded.epoch === epoch &&
      recorded.producerId === producer?.producerId;
    if (!isRecorded) this.events.onProgress(this, true);
    return isRecorded;
  }

  /** Brings `progress` up to date. Returns what to do once that is on disk. */
  takeProgress(): () => void {
    const { partition, endOffset, nextOffset } = this;
    const failures = this.#failures;
    const formOf = ({ form, recordCount, failure }: SpooledPayload, sequence: number) => ({
      ...form,
      recordCount,
      sequence,
      refusal: failure && JSON.stringify(failure),
    });
    const queued = partition.queue.map(payloadOf);
    const forms = partition.queue.map((batch) => formOf(payloadOf(batch), batch.sequence));
    const producerId = partition.producer?.producerId ?? -1n;
    // An epoch beyond the last is never used: its batches have no numbers, and wait for a new producer id.
    const epoch = forms.some(({ sequence }) => sequence !== NO_SEQUENCE) ? partition.epoch : -1;
    const batches = [...this.refused.map((payload) => formOf(payload, NO_SEQUENCE)), ...forms].filter(
      ({ recordCount }) => recordCount > 0,
    );
    this.progress = { partition: partition.index, producerId, epoch, batches, nextOffset, endOffset };
    return () => {
      // A broker remembers five batches, so only so many may be sent beyond what the disk knows to be settled.
      for (const [index, payload] of queued.entries()) {
        const { sequence, recordCount } = forms[index];
        const isCurrent = failures === this.#failures && payload.recordCount === recordCount;
        payload.recorded = isCurrent && index < MAX_IN_FLIGHT ? { producerId, epoch, sequence } : null;
      }
      if (partition.queue.length > 0) this.parts.core.resume(partition);
    };
  }

  /** Puts other refused batches, or none, in the place of one. */
  replaceRefused(payload: SpooledPayload, pieces: SpooledPayload[]): void {
    this.refused.splice(this.refused.indexOf(payload), 1, ...pieces);
    this.#onSettled();
  }

  onChanged(): void {
    this.events.onChanged(this);
  }

  onFilled(payload: SpooledPayload, hasLostSome: boolean): void {
    const batch = hasLostSome && this.partition.queue.find((each) => each.payload === payload);
    // The records that are left keep the batch's first sequence number.
    if (batch) batch.leavesGap = batch.sequence !== NO_SEQUENCE;
    if (!payload.failure) this.parts.core.resume(this.partition);
    this.onChanged();
  }

  onUnreadable(cause: Failure): void {
    const { surroundings } = this.parts;
    const { partition } = this;
    partition.lastError = {
      ...cause,
      message: `${partition.label}: its records stay in the spool. ${cause.message}`,
    };
    partition.backoff.fail();
    surroundings.status.note(partition.lastError, 'warn');
    this.mayReadAtMs = surroundings.nowMs() + REREAD_AFTER_MS;
    this.evict();
    this.onChanged();
  }

  onDelivered(payload: SpooledPayload, acknowledgement: Acknowledgement): void {
    this.events.onDelivered(this, payload, acknowledgement);
    this.#onSettled();
  }

  /** No later batch goes until the refusal is on disk. After a restart it could pass for proof of the refused one. */
  onFailed(payload: SpooledPayload): void {
    this.#failures++;
    for (const batch of this.partition.queue) payloadOf(batch).recorded = null;
    this.refused.push(payload);
    this.#onSettled();
  }

  #onSettled(): void {
    this.events.onProgress(this, false);
    this.onChanged();
  }

  /** The first offset whose record it lacks in memory, or has in no batch. */
  get #neededOffset(): number {
    return this.batches.reduce(
      (first, { needsRecords, form }) => (needsRecords ? Math.min(first, form.fromOffset) : first),
      this.nextOffset,
    );
  }

  #formBatch(sources: Records[]): void {
    const { partition, doubtful } = this;
    const payload = new SpooledPayload(this, {
      fromOffset: sources[0].offset,
      toOffset: endOf(sources.at(-1) as Records),
      omitted: [],
      recordCount: sources.reduce((sum, { recordCount }) => sum + recordCount, 0),
      sequence: NO_SEQUENCE,
      acceptedAtMs: sources[0].acceptedAtMs,
      maxTimestamp: sources.reduce((most, { maxTimestamp }) => Math.max(most, maxTimestamp), -Infinity),
      refusal: null,
    });
    this.nextOffset = payload.form.toOffset;
    this.parts.core.enqueue(partition, payload);
    if (partition.index >= 0 && sources[0].offset < doubtful.endOffset && doubtful.batches-- > 0)
      partition.countAsRepeat(partition.queue.at(-1) as Batch);
    payload.fill(sources);
  }
}
