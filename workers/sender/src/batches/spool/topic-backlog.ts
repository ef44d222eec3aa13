import { type Failure, failure } from '@millrace/contract';
import { Gauge, type Marks, NO_TOPIC, NONE } from '@millrace/shared-memory';
import {
  type BatchHead,
  endOffsetOf,
  firstOffsetOf,
  isFinished,
  type PartitionProgress,
  type StagedRange,
  type StoredBatch,
  type TopicProgress,
  unsentProgress,
} from '@millrace/spool';
import type { Acknowledgement } from '../../core/payload';
import { NO_SUCH_PARTITION, type Partition, type Topic, UNPLACED } from '../../core/topic';
import type { EndedBatch } from '../outcomes';
import { partitionerOf, placementReader, placingOf } from '../placement';
import { forEachRecord } from '../records';
import { Listeners } from './listeners';
import { PartitionBacklog, type PartitionEvents } from './partition-backlog';
import type { SpoolParts } from './parts';
import { type Records, withBytes } from './records';
import type { SpooledPayload } from './spooled-payload';

export const LOST = failure(
  'SPOOL_DAMAGED',
  'Damage to the spool has taken them. What is left of the bytes is in its .damaged files.',
  'maybe',
);

export interface TopicEvents {
  readonly isHalted: boolean;
  onChanged(topic: TopicBacklog, backlog: PartitionBacklog): void;
  onProgress(topic: TopicBacklog, isAwaited: boolean): void;
  onRemoved(offset: number, records: number): void;
}

/** One topic's spooled records: it places the staged ones, counts them all, and gives them their outcomes. */
export class TopicBacklog implements PartitionEvents {
  readonly topic: Topic;
  /** By partition, or by `UNPLACED` or `NO_SUCH_PARTITION`. */
  readonly partitions = new Map<number, PartitionBacklog>();
  readonly listeners = new Listeners();
  /** How many of those have records without an outcome. */
  unfinished = 0;
  /** About how much of the spool its records take. */
  storedBytes: number;
  /** The size of its refused records that are held in memory. It belongs to `Refusals`. */
  refusedBytes = 0;
  /** The records that were last moved from partitions that are gone end here. */
  movedEndOffset = 0;
  #stagedRanges: StagedRange[];
  #staged: PartitionBacklog | undefined;
  #id: string | null;
  /** What is in the spool, and how much of that has failed and only waits to be taken. */
  readonly #kept: Count;
  readonly #failed: Count = { records: 0, plainBytes: 0 };
  /** What it has added to the spool's statistics, and to its topic's. */
  #gaugedRecords = 0;
  #published: Count = { records: 0, plainBytes: 0 };
  #readLimit = Infinity;
  readonly #unwritten = new Set<PartitionBacklog>();

  constructor(
    private readonly parts: SpoolParts,
    private readonly events: TopicEvents,
    found: TopicProgress,
    storedBytes: number,
  ) {
    this.topic = parts.core.metadata.topic(found.name);
    this.storedBytes = storedBytes;
    this.#stagedRanges = found.stagedRanges;
    this.#id = found.id;
    this.#kept = { records: found.records, plainBytes: found.plainBytes };
    for (const progress of found.partitions) this.#addPartition(progress);
    this.#publishGauge();
  }

  /** A partition that waits for its refused batches does not count, since those may wait for the next move. */
  get hasDeliveredMoved(): boolean {
    const isDelivering = ({ partition, isFinished, awaitsTakers, firstOffset }: PartitionBacklog): boolean =>
      partition.index < this.topic.partitionCount &&
      !isFinished &&
      !awaitsTakers &&
      firstOffset < this.movedEndOffset;
    return ![...this.partitions.values()].some(isDelivering);
  }

  /** Says that a batch is on disk. */
  add(head: BatchHead, storedBytes: number, marks: Marks): PartitionBacklog {
    addTo(this.#kept, head, 1);
    this.storedBytes += storedBytes;
    this.listeners.add(head, marks);
    this.#publishGauge();
    const fromOffset = Math.min(
      head.offset,
      head.partition === UNPLACED ? Infinity : this.firstUnplacedOffset(),
    );
    return this.#extend(head.partition, fromOffset, endOffsetOf(head));
  }

  /** Gives the records of a frame to those of its partitions for which it was read. */
  distribute(frame: StoredBatch, read: number): void {
    const { offset, recordCount, baseTimestamp, records: bytes } = frame;
    const readerOf = (index: number): PartitionBacklog | undefined => {
      const backlog = this.partitions.get(index);
      const isWanted = backlog?.lastRead === read && offset + recordCount > backlog.readOffset;
      return isWanted && offset < backlog.readLimit ? backlog : undefined;
    };
    const range =
      frame.partition === UNPLACED &&
      this.#stagedRanges.find((each) => offset < each.toOffset && offset >= each.fromOffset);
    if (!range) {
      readerOf(frame.partition)?.loaded.add(
        withBytes(frame, this.parts.surroundings.buffers.copy([bytes]), frame.isCompressed),
      );
      return;
    }
    const placementOf = placementReader(frame.runs);
    const partitionOf = partitionerOf(range, frame.keylessChoice);
    forEachRecord({ bytes, recordCount, baseTimestamp }, (record, index) => {
      const placement = placementOf(index);
      readerOf(partitionOf(record, placement))?.loadStaged(frame, record, index, placement);
    });
  }

  firstUnplacedOffset(backlog?: PartitionBacklog): number {
    const staged = this.#staged;
    if (!staged || staged === backlog) return Infinity;
    const offset =
      (staged.partition.queue[0]?.payload as SpooledPayload | undefined)?.form.fromOffset ??
      staged.nextOffset;
    return offset < staged.endOffset ? offset : Infinity;
  }

  /** Staged records that expire let the partitions behind them read on, as those that are placed do. */
  reviewReadLimit(): void {
    const limit = this.firstUnplacedOffset();
    if (limit > this.#readLimit) for (const backlog of this.partitions.values()) this.onChanged(backlog);
    this.#readLimit = limit;
  }

  /** Acts on what is known of the topic. It runs before the core sends anything with new metadata. */
  onMetadata(): void {
    const { topic } = this;
    if (this.events.isHalted) return;
    if (topic.id !== null && this.#id !== null && topic.id !== this.#id) {
      topic.onCreatedAgain();
      // The new topic knows no old numbers, so no answer can show whether a batch in doubt is written.
      for (const { partition } of this.partitions.values())
        if (partition.inFlight === 0 && partition.queue[0]?.doubt) partition.resequence();
    }
    this.#id = topic.id ?? this.#id;
    if (topic.partitionCount > 0 && this.firstUnplacedOffset() < Infinity) this.#placeStaged();
  }

  /** Call this once all its partitions have finished. Records that are still counted then are lost. */
  onFinished(): void {
    const lost = Math.max(0, this.#kept.records - this.#failed.records);
    Object.assign(this.#kept, this.#failed);
    this.storedBytes = this.#failed.plainBytes;
    this.#publishGauge();
    this.failListeners(Infinity, LOST);
    if (lost === 0) return;
    const reason = {
      ...LOST,
      message: `Topic "${this.topic.name}" lost ${lost} spooled records. ${LOST.message}`,
    };
    this.parts.outcomes.tellLost(this.#destinationOf(this.topic.unplaced), lost, reason);
    this.parts.flushes.onSpooledFailure(this.topic.name, 0, reason);
  }

  /** Fails the promises and callbacks of the records before `endOffset`, and nothing else. */
  failListeners(endOffset: number, reason: Failure): void {
    const { marks, recordCount } = this.listeners.takeBefore(endOffset);
    if (recordCount === 0) return;
    this.parts.outcomes.failListeners(marks, recordCount, reason);
    if (reason === LOST) this.parts.flushes.onSpooledFailure(this.topic.name, 0, LOST);
  }

  /** Returns the progress of the partitions that have changed, and what to do once it is on disk, or is not. */
  takeProgress(): { progress: TopicProgress; onEnded(isWritten: boolean): void } {
    const changed = [...this.#unwritten];
    const actions = changed.map((backlog) => backlog.takeProgress());
    this.#unwritten.clear();
    if (this.#stagedRanges.length > 0) this.#dropUsedRanges();
    const partitions = changed.map((backlog) => backlog.progress);
    const onEnded = (isWritten: boolean): void => {
      for (const [index, backlog] of changed.entries()) {
        const isOver = isFinished(partitions[index]) && backlog.isFinished && !this.#unwritten.has(backlog);
        if (!isWritten) this.onProgress(backlog, true);
        else if (isOver) this.partitions.delete(backlog.partition.index);
        else actions[index]();
      }
    };
    const { name } = this.topic;
    return {
      progress: { name, id: this.#id, ...this.#kept, stagedRanges: this.#stagedRanges, partitions },
      onEnded,
    };
  }

  /** Brings the topic's statistics up to date, if a thread uses it. Records left for the next run are not pending. */
  publish(): void {
    const { arena, topics } = this.parts;
    const state = topics.stateOf(this.topic);
    if (!state) return;
    const pending = (field: keyof Count): number =>
      this.events.isHalted ? 0 : Math.max(0, this.#kept[field] - this.#failed[field]);
    const next = { records: pending('records'), plainBytes: pending('plainBytes') };
    const { records, plainBytes } = this.#published;
    arena.topics.counters.addHeld(state.index, next.records - records, next.plainBytes - plainBytes);
    this.#published = next;
  }

  onChanged(backlog: PartitionBacklog): void {
    if (this.#has(backlog)) this.events.onChanged(this, backlog);
  }

  onProgress(backlog: PartitionBacklog, isAwaited: boolean): void {
    if (!this.#has(backlog)) return;
    this.#unwritten.add(backlog);
    this.events.onProgress(this, isAwaited);
  }

  onDelivered(
    { partition }: PartitionBacklog,
    payload: SpooledPayload,
    acknowledgement: Acknowledgement,
  ): void {
    const records = payload.records as Records;
    this.parts.outcomes.tellDelivered(this.#end(partition, payload, records, 0), acknowledgement);
    this.remove(records, false);
  }

  /** Gives refused records their outcome. They stay in the spool until `remove`. */
  tellRefused(
    { partition }: PartitionBacklog,
    payload: SpooledPayload,
    plain: Records,
    offer: (indexes: number[]) => number,
  ): void {
    const { outcomes, threads } = this.parts;
    const reason = payload.failure as Failure;
    addTo(this.#failed, plain, 1);
    this.#publishGauge();
    this.parts.flushes.onSpooledFailure(this.topic.name, plain.offset, reason);
    outcomes.tellFailed(
      this.#end(partition, payload, plain, threads.readerOfSpooled.writer),
      reason,
      () => {},
      offer,
    );
  }

  remove(records: Records, haveFailed: boolean): void {
    this.storedBytes *= Math.max(0, 1 - records.plainBytes / (this.#kept.plainBytes || 1));
    addTo(this.#kept, records, -1);
    if (haveFailed) addTo(this.#failed, records, -1);
    this.#publishGauge();
    this.events.onRemoved(records.offset, records.recordCount);
  }

  #end(
    partition: Partition,
    { createdAtMs, byteLength }: SpooledPayload,
    records: Records,
    reader: number,
  ): EndedBatch {
    const { recordCount, baseTimestamp } = records;
    const marks = this.listeners.take(records, reader);
    return {
      destination: this.#destinationOf(partition),
      recordCount,
      byteLength,
      createdAtMs,
      baseTimestamp,
      marks: () => marks,
      read: (then) => then(records.bytes),
    };
  }

  /** A backlog that is over may still hear of late events, while a new one feeds its partition's queue. */
  #has(backlog: PartitionBacklog): boolean {
    return this.partitions.get(backlog.partition.index) === backlog;
  }

  #destinationOf(queue: Partition): EndedBatch['destination'] {
    const { topics } = this.parts;
    const { topic } = this;
    const topicIndex = topics.stateOf(topic)?.index ?? NO_TOPIC;
    return (
      topics.dequeOf(queue) ?? {
        topic,
        topicIndex,
        queue,
        partition: queue.index < 0 ? null : queue,
        deque: NONE,
      }
    );
  }

  #publishGauge(): void {
    const records = Math.max(0, this.#kept.records - this.#failed.records);
    this.parts.arena.addToGauge(Gauge.spooledRecords, records - this.#gaugedRecords);
    this.#gaugedRecords = records;
  }

  #addPartition(progress: PartitionProgress): PartitionBacklog {
    const backlog = new PartitionBacklog(
      this.parts,
      this,
      this.topic.partitionAt(progress.partition),
      progress,
    );
    this.partitions.set(progress.partition, backlog);
    if (progress.partition === UNPLACED) this.#staged = backlog;
    this.onChanged(backlog);
    return backlog;
  }

  #extend(index: number, fromOffset: number, toOffset: number): PartitionBacklog {
    const known = this.partitions.get(index);
    known?.extend(fromOffset, toOffset);
    return known ?? this.#addPartition(unsentProgress(index, fromOffset, toOffset));
  }

  /** Staged frames are not written again. With the placing fixed, each partition finds its records in them. */
  #placeStaged(): void {
    const staged = this.#staged as PartitionBacklog;
    const range = {
      fromOffset: this.firstUnplacedOffset(),
      toOffset: staged.endOffset,
      ...placingOf(this.topic),
    };
    this.#stagedRanges = [...this.#stagedRanges, range];
    this.parts.core.takeUnplaced(this.topic);
    staged.nextOffset = range.toOffset;
    staged.evict();
    for (const index of [NO_SUCH_PARTITION, ...Array(range.partitionCount).keys()]) {
      const { doubtful } = this.#extend(index, range.fromOffset, range.toOffset);
      doubtful.batches = Math.max(doubtful.batches, staged.doubtful.batches);
      doubtful.endOffset = Math.max(doubtful.endOffset, staged.doubtful.endOffset);
    }
    for (const backlog of this.partitions.values()) {
      this.onProgress(backlog, false);
      this.onChanged(backlog);
    }
  }

  #dropUsedRanges(): void {
    let firstOffset = Infinity;
    for (const { progress } of this.partitions.values())
      if (!isFinished(progress)) firstOffset = Math.min(firstOffset, firstOffsetOf(progress));
    this.#stagedRanges = this.#stagedRanges.filter(({ toOffset }) => toOffset > firstOffset);
  }
}

interface Count {
  records: number;
  plainBytes: number;
}

/** After a restart, records that were settled may be settled again, so the counts stop at zero. */
function addTo(count: Count, { recordCount, plainBytes }: Records | BatchHead, sign: 1 | -1): void {
  count.records = Math.max(0, count.records + sign * recordCount);
  count.plainBytes = Math.max(0, count.plainBytes + sign * plainBytes);
}
