import type { Failure } from '@millrace/contract';
import { firstOffsetOf, type PartitionProgress } from '@millrace/spool';
import { type Batch, NO_SEQUENCE } from '../../core/batch';
import { MAX_IN_FLIGHT } from '../../core/broker-node';
import { HeapEntry } from '../../core/heap';
import type { Acknowledgement } from '../../core/payload';
import { NO_LEADER, type Partition } from '../../core/topic';
import { LoadedRecords } from './loaded-records';
import type { SpoolParts } from './parts';
import { endOf, type Records } from './records';
import { SpooledPayload } from './spooled-payload';

/** Every progress names the partition's refused batches, so with this many it forms no more batches. */
const MAX_REFUSED = 4096;
/** A partition whose oldest batch has waited this long has a backlog. */
const BEHIND_AFTER_MS = 1000;
/** Thousands of partitions get a few records from each read, so each gathers those of this many before it sends. */
const READS_PER_ROUND = 88;
const REREAD_AFTER_MS = 1000;
/** Passing other partitions' records is progress that matters only for freeing space, so it is noted seldom. */
const NOTED_EVERY_RECORDS = 50_000;

interface PartitionOwner {
  readonly maybeWrittenEndOffset: number;
  firstUnplacedOffset(backlog: PartitionBacklog): number;
  onChanged(backlog: PartitionBacklog): void;
  onProgress(backlog: PartitionBacklog, isAwaited: boolean): void;
  onDelivered(payload: SpooledPayload, partition: Partition, acknowledgement: Acknowledgement): void;
}

const payloadOf = ({ payload }: Batch): SpooledPayload => payload as SpooledPayload;

/**
 * Feeds one partition's queue in the core from the log. Its records are, oldest first: refused batches that nobody
 * has taken yet, the batches of that queue, records that have been read, and the rest on disk.
 */
export class PartitionBacklog {
  refused: SpooledPayload[] = [];
  /** Its records from here on are in no batch yet, and it has none from `endOffset` on. */
  nextOffset: number;
  endOffset: number;
  /** The log has been read for it up to here, and may be read for it again from this time on. */
  readOffset: number;
  mayReadAtMs = 0;
  /** So many of its next batches before this offset may have been delivered: the frames that would say so are damaged. */
  doubtful = { batches: 0, endOffset: 0 };
  readonly order: HeapEntry<PartitionBacklog> = new HeapEntry(this);
  readonly loaded: LoadedRecords;
  /** The progress that is being written, and that which is on disk. A refusal voids both. */
  #writing: PartitionProgress | null = null;
  #written: PartitionProgress | null = null;
  /** Partitions end their rounds at different reads, so that reading and sending go on side by side. */
  #reads: number;
  #hasGathered = false;

  constructor(
    readonly parts: SpoolParts,
    readonly owner: PartitionOwner,
    readonly partition: Partition,
    /** The progress that it last gave for writing, or that a restart found. */
    public progress: PartitionProgress,
  ) {
    this.loaded = new LoadedRecords(parts);
    this.nextOffset = this.#reads = progress.nextOffset;
    this.endOffset = progress.endOffset;
    this.readOffset = firstOffsetOf(progress);
    for (const payload of progress.batches.map((form) => new SpooledPayload(this, form))) {
      if (payload.failure) this.refused.push(payload);
      else parts.core.enqueue(partition, payload);
    }
    const sequences = partition.queue.map((batch) => payloadOf(batch).form.sequence);
    if (sequences.some((sequence) => sequence !== NO_SEQUENCE)) partition.restore(progress, sequences);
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
    return Math.min(this.endOffset, this.owner.firstUnplacedOffset(this));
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

  /** Records that are read again for a formed batch must not share a copy with those of a batch to come. */
  loadedFrom(offset: number): LoadedRecords {
    if (offset >= this.nextOffset) this.loaded.closeIfBefore(this.nextOffset);
    return this.loaded;
  }

  /** Drops what it has in memory, except for the batches in flight. It will read that again. */
  evict(): void {
    const { queue, probe } = this.partition;
    for (const payload of this.refused) if (!payload.isHandedOver) payload.records = null;
    for (const batch of queue.slice(probe.skipped))
      if (!batch.inFlight && !batch.acknowledgement) payloadOf(batch).records = null;
    this.loaded.dropBefore(Infinity);
    this.readOffset = this.#neededOffset;
    if (queue.length > 0) this.parts.core.resume(this.partition);
  }

  /** It has been given all its records before this offset. With `isAtEnd`, later ones were written during the read. */
  onRead(toOffset: number, isAtEnd: boolean, hasGotRecords: boolean): void {
    const { readLimit } = this;
    this.readOffset = Math.max(this.readOffset, Math.min(toOffset, readLimit));
    // The core asks for the metadata of a partition only once that has a batch.
    this.#hasGathered ||=
      ++this.#reads % READS_PER_ROUND === 0 ||
      isAtEnd ||
      (hasGotRecords && this.partition.leaderId === NO_LEADER);
    if (this.#hasGathered || toOffset >= readLimit || (hasGotRecords && this.loaded.hasBatch(false)))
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
    // A small batch waits for more records while they can be read. With full memory or a busy broker, it waits for
    // the batch before it.
    const mayFollow =
      queue.length === 0 || this.parts.core.cluster.nodeOf(this.partition.leaderId)?.canSend === true;
    const hasGathered = mayFollow && (this.#hasGathered || this.readOffset >= this.readLimit);
    this.#hasGathered = false;
    const maxBatches = this.awaitsTakers ? 0 : this.partition.health === 'well' ? MAX_IN_FLIGHT : 1;
    while (queue.length < maxBatches && loaded.hasBatch(hasGathered || (isMemoryFull && queue.length === 0)))
      this.#formBatch(loaded.takeBatch());
    this.nextOffset = Math.max(this.nextOffset, loaded.firstOffset ?? this.readOffset);
    const passed = this.nextOffset - this.progress.nextOffset;
    if (passed >= NOTED_EVERY_RECORDS || (passed > 0 && this.nextOffset >= this.endOffset))
      this.owner.onProgress(this, false);
  }

  /** Whether the batch's numbers are on disk. If not, it has them written. */
  maySend({ payload, sequence, doubt }: Batch): boolean {
    const { producer, epoch, lastOffset, queue } = this.partition;
    // While the partition's end is unknown, only the first batch may go, and no write would change that.
    if (lastOffset === -1 && !doubt && payload !== queue[0].payload) return false;
    const written = this.#written;
    const isSameEpoch = written?.epoch === epoch && written.producerId === producer?.producerId;
    const queued = isSameEpoch ? written.batches.filter(({ refusal }) => refusal === null) : [];
    // A broker remembers five batches, so only so many may be sent beyond what the disk knows to be settled.
    // After a restart, a later batch is proof of an earlier one only if the disk knows where the partition ended.
    const most = written?.lastKafkaOffset === -1 && !doubt ? 1 : MAX_IN_FLIGHT;
    const numbered = queued.filter((each, at) => at < most && each.sequence === sequence);
    return this.isWritten(payload as SpooledPayload, numbered);
  }

  /** Whether the disk knows of this batch. If not, it has that written. */
  isWritten({ form, recordCount }: SpooledPayload, among = this.#written?.batches ?? []): boolean {
    const has = among.some((each) => each.fromOffset === form.fromOffset && each.recordCount === recordCount);
    if (!has) this.owner.onProgress(this, true);
    return has;
  }

  /** Brings `progress` up to date, to be written. */
  takeProgress(): PartitionProgress {
    const { partition, endOffset, nextOffset } = this;
    const { index, lastOffset: lastKafkaOffset } = partition;
    const batches = [
      ...this.refused.map((payload) => payload.formWith(NO_SEQUENCE)),
      ...partition.queue.map((batch) => payloadOf(batch).formWith(batch.sequence)),
    ].filter(({ recordCount }) => recordCount > 0);
    const producerId = partition.producer?.producerId ?? -1n;
    // An epoch beyond the last is never used: its batches have no numbers, and wait for a new producer id.
    const epoch = batches.some(({ sequence }) => sequence !== NO_SEQUENCE) ? partition.epoch : -1;
    this.progress = { partition: index, producerId, epoch, lastKafkaOffset, batches, nextOffset, endOffset };
    this.#writing = this.progress;
    return this.progress;
  }

  onProgressWritten(): void {
    this.#written = this.#writing;
    if (this.partition.queue.length > 0) this.parts.core.resume(this.partition);
  }

  /** Puts other refused batches, or none, in the place of one. */
  replaceRefused(payload: SpooledPayload, pieces: SpooledPayload[]): void {
    this.refused.splice(this.refused.indexOf(payload), 1, ...pieces);
    this.#onSettled();
  }

  onChanged(): void {
    this.owner.onChanged(this);
  }

  /** A batch has got its records. `hasLostSome` says that damage has taken others. */
  onFilled(payload: SpooledPayload, hasLostSome: boolean): void {
    const batch = hasLostSome && this.partition.queue.find((each) => each.payload === payload);
    // The records that are left keep the batch's first sequence number.
    if (batch) batch.leavesGap = batch.sequence !== NO_SEQUENCE;
    if (!payload.failure) this.parts.core.resume(this.partition);
    this.onChanged();
  }

  /** A batch's records cannot be decompressed, because this process lacks their codec. */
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
    this.owner.onDelivered(payload, this.partition, acknowledgement);
    this.#onSettled();
  }

  /** No later batch goes until the refusal is on disk. After a restart it could pass for proof of the refused one. */
  onFailed(payload: SpooledPayload, reason: Failure): void {
    const mayBeWritten = payload.form.fromOffset < this.owner.maybeWrittenEndOffset;
    payload.failure = mayBeWritten ? { ...reason, written: 'maybe' } : reason;
    this.#writing = this.#written = null;
    this.refused.push(payload);
    this.#onSettled();
  }

  #onSettled(): void {
    this.owner.onProgress(this, false);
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
