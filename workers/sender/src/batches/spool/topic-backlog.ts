import type { Failure } from '@millrace/contract';
import { Gauge, type Marks, NO_TOPIC, NONE } from '@millrace/shared-memory';
import {
  type BatchHead,
  endOffsetOf,
  firstOffsetOf,
  isFinished,
  type PartitionProgress,
  type SpoolLog,
  type StagedRange,
  type StoredBatch,
  type TopicProgress,
  unsentProgress,
} from '@millrace/spool';
import { Heap } from '../../core/heap';
import type { Acknowledgement } from '../../core/payload';
import { NO_SUCH_PARTITION, type Partition, type Topic, UNPLACED } from '../../core/topic';
import type { EndedBatch, Offer } from '../outcomes';
import { partitionerOf, placementReader, placingOf } from '../placement';
import { forEachRecord } from '../records';
import { Listeners } from './listeners';
import type { Loader } from './loader';
import { PartitionBacklog } from './partition-backlog';
import type { SpoolParts } from './parts';
import { LOST, SPOOLED } from './problems';
import type { Records } from './records';
import type { SpooledPayload } from './spooled-payload';

interface SharedByTopics {
  readonly log: SpoolLog;
  readonly loader: Loader;
  readonly changed: Set<TopicBacklog>;
  readonly unwritten: Set<TopicBacklog>;
  isProgressAwaited: boolean;
  readonly hasDamage: boolean;
}

/** One topic's spooled records: it places the staged ones, counts them all, and gives them their outcomes. */
export class TopicBacklog {
  readonly topic: Topic;
  /** By partition, or by `UNPLACED` or `NO_SUCH_PARTITION`. */
  readonly partitions = new Map<number, PartitionBacklog>();
  readonly listeners = new Listeners();
  /** About how much of the spool its records take. */
  storedBytes: number;
  /** The size of its refused records that are held in memory. It belongs to `Refusals`. */
  refusedBytes = 0;
  /** The records that were last moved from partitions that are gone end here. */
  movedEndOffset = 0;
  /** The last moved records that the deleted topic may have had end here. */
  maybeWrittenEndOffset = 0;
  #stagedRanges: StagedRange[];
  #staged: PartitionBacklog | undefined;
  #id: string | null;
  /** What is in the spool, and how much of that has failed and only waits to be taken. */
  readonly #kept: Count;
  readonly #failed: Count = { records: 0, plainBytes: 0 };
  /** What it has added to the spool's statistics, and to its topic's. */
  #published = { spooled: 0, records: 0, plainBytes: 0 };
  #readLimit = Infinity;
  /** The partitions that have records without an outcome, by their first offsets. */
  readonly #unfinished = new Heap<PartitionBacklog>();
  readonly #changed = new Set<PartitionBacklog>();
  readonly #unwritten = new Set<PartitionBacklog>();
  #beingWritten: PartitionBacklog[] = [];

  constructor(
    private readonly parts: SpoolParts,
    private readonly shared: SharedByTopics,
    found: TopicProgress,
    storedBytes: number,
  ) {
    this.topic = parts.core.metadata.topic(found.name);
    this.storedBytes = storedBytes;
    this.#stagedRanges = found.stagedRanges;
    this.#id = found.id;
    this.#kept = { records: found.records, plainBytes: found.plainBytes };
    for (const progress of found.partitions) this.#addPartition(progress);
    this.#publish();
  }

  /**
   * Whether a record that was spooled before `endOffset` has no outcome. A move gives a record a later offset.
   * A partition that has just finished still counts, because the next poll may find records lost.
   */
  hasRecordsBefore(endOffset: number): boolean {
    return this.#unfinished.firstAtMs < Math.max(endOffset, this.movedEndOffset);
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
    this.#publish();
    const stagedOffset = head.partition === UNPLACED ? Infinity : this.firstUnplacedOffset();
    return this.#extend(head.partition, Math.min(head.offset, stagedOffset), endOffsetOf(head));
  }

  /** Gives the records of a frame to those of its partitions for which it was read. */
  distribute(frame: StoredBatch, isServed: (backlog: PartitionBacklog) => boolean): void {
    const { offset, partition } = frame;
    const readerOf = (index: number): PartitionBacklog | undefined => {
      const backlog = this.partitions.get(index);
      const isUnread = backlog && endOffsetOf(frame) > backlog.readOffset && offset < backlog.readLimit;
      return isUnread && isServed(backlog) ? backlog : undefined;
    };
    const range =
      partition === UNPLACED &&
      this.#stagedRanges.find((each) => offset < each.toOffset && offset >= each.fromOffset);
    if (!range) {
      readerOf(partition)?.loadedFrom(offset).add(frame);
      return;
    }
    const partitionOf = partitionerOf(range, frame.keylessChoice);
    const placementOf = placementReader(frame.runs);
    let start = 0;
    forEachRecord(frame, (record, index) => {
      const placement = placementOf(index);
      const backlog = readerOf(partitionOf(record, placement));
      const at = offset + index;
      if (backlog && at >= backlog.readOffset)
        backlog.loadedFrom(at).gather(frame, frame.bytes.subarray(start, record.bodyEnd), at, 1, placement);
      start = record.bodyEnd;
    });
  }

  /** The first staged record that may turn out to be this partition's, or Infinity. */
  firstUnplacedOffset(backlog?: PartitionBacklog): number {
    const staged = this.#staged;
    if (!staged || staged === backlog) return Infinity;
    const offset =
      (staged.partition.queue[0]?.payload as SpooledPayload | undefined)?.form.fromOffset ??
      staged.nextOffset;
    return offset < staged.endOffset ? offset : Infinity;
  }

  /** Gives `review` the partitions that have changed, and acts on what they are then. */
  poll(review: (backlog: PartitionBacklog) => void): void {
    const { isHalted } = this.parts;
    const unfinished = this.#unfinished;
    this.onMetadata();
    for (const backlog of this.#changed) {
      if (!isHalted) backlog.advance(this.shared.loader.isFull);
      this.#changed.delete(backlog);
      if (!isHalted) review(backlog);
      if (backlog.isFinished) unfinished.delete(backlog.order);
      else unfinished.set(backlog.order, backlog.firstOffset);
    }
    this.shared.changed.delete(this);
    if (unfinished.size === 0) this.#onFinished();
    if (this.shared.hasDamage || unfinished.size === 0) this.#failListeners(unfinished.firstAtMs, LOST);
    if (isHalted) this.#failListeners(Infinity, SPOOLED);
    // Staged records that expire let the partitions behind them read on, as those that are placed do.
    const limit = this.firstUnplacedOffset();
    if (limit > this.#readLimit) for (const backlog of this.partitions.values()) this.onChanged(backlog);
    this.#readLimit = limit;
    this.#publish();
  }

  /** Acts on what is known of the topic. It runs before the core sends anything with new metadata. */
  onMetadata(): void {
    const { topic } = this;
    if (this.parts.isHalted) return;
    if (topic.id !== null && this.#id !== null && topic.id !== this.#id) {
      topic.onCreatedAgain();
      // The new topic knows no old numbers, so no answer can show whether a batch in doubt is written.
      for (const { partition } of this.partitions.values())
        if (partition.inFlight === 0 && partition.queue[0]?.doubt) partition.resequence();
    }
    this.#id = topic.id ?? this.#id;
    if (topic.partitionCount > 0 && this.firstUnplacedOffset() < Infinity) this.#placeStaged();
  }

  /** Returns the progress of the partitions that have changed. */
  takeProgress(): TopicProgress {
    this.#beingWritten = [...this.#unwritten];
    this.#unwritten.clear();
    const partitions = this.#beingWritten.map((backlog) => backlog.takeProgress());
    if (this.#stagedRanges.length > 0) this.#dropUsedRanges();
    return {
      name: this.topic.name,
      id: this.#id,
      ...this.#kept,
      stagedRanges: this.#stagedRanges,
      partitions,
    };
  }

  onProgressEnded(isWritten: boolean): void {
    for (const backlog of this.#beingWritten.splice(0)) {
      const isOver = isFinished(backlog.progress) && backlog.isFinished && !this.#unwritten.has(backlog);
      if (!isWritten) this.onProgress(backlog, true);
      else if (isOver) this.partitions.delete(backlog.partition.index);
      else backlog.onProgressWritten();
    }
  }

  onChanged(backlog: PartitionBacklog): void {
    if (!this.#has(backlog)) return;
    this.#changed.add(backlog);
    this.shared.changed.add(this);
    if (!backlog.order.heap && !backlog.isFinished) this.#unfinished.set(backlog.order, backlog.firstOffset);
  }

  /** The partition's progress must be written: at once if a batch waits for that. */
  onProgress(backlog: PartitionBacklog, isAwaited: boolean): void {
    if (!this.#has(backlog)) return;
    this.#unwritten.add(backlog);
    this.shared.unwritten.add(this);
    this.shared.isProgressAwaited ||= isAwaited;
  }

  onDelivered(payload: SpooledPayload, partition: Partition, acknowledgement: Acknowledgement): void {
    const records = payload.records as Records;
    this.parts.outcomes.tellDelivered(this.#end(partition, payload, records, 0), acknowledgement);
    this.remove(records, false);
  }

  /** Gives refused records their outcome. They stay in the spool until `remove`. */
  tellRefused(payload: SpooledPayload, partition: Partition, offer: Offer): void {
    const { outcomes, threads, flushes } = this.parts;
    const reason = payload.failure as Failure;
    const plain = payload.records as Records;
    outcomes.countFailed(this.#destinationOf(partition), plain.recordCount, reason);
    addTo(this.#failed, plain, 1);
    this.#publish();
    // A moved record has a later offset than it had when a flush began, so its failure concerns every flush.
    flushes.onSpooledFailure(this.topic.name, plain.offset < this.movedEndOffset ? 0 : plain.offset, reason);
    const ended = this.#end(partition, payload, plain, threads.readerOfSpooled.writer);
    outcomes.tellFailed(ended, reason, () => {}, offer);
  }

  remove(records: Records, haveFailed: boolean): void {
    this.storedBytes *= Math.max(0, 1 - records.plainBytes / (this.#kept.plainBytes || 1));
    addTo(this.#kept, records, -1);
    if (haveFailed) addTo(this.#failed, records, -1);
    this.#publish();
    this.shared.log.noteSettled(records.offset, records.recordCount);
  }

  /** Records that are still counted once all its partitions have finished are lost. */
  #onFinished(): void {
    const lost = this.#kept.records - this.#failed.records;
    Object.assign(this.#kept, this.#failed);
    this.storedBytes = this.#failed.plainBytes;
    if (lost <= 0) return;
    const { name, unplaced } = this.topic;
    const reason = { ...LOST, message: `Topic "${name}" lost ${lost} spooled records. ${LOST.message}` };
    this.#publish();
    this.parts.outcomes.tellLost(this.#destinationOf(unplaced), lost, reason);
    this.parts.flushes.onSpooledFailure(name, 0, reason);
  }

  /** Fails the promises and callbacks of the records before `endOffset`, and nothing else. */
  #failListeners(endOffset: number, reason: Failure): void {
    const { marks, recordCount } = this.listeners.takeBefore(endOffset);
    if (recordCount === 0) return;
    this.parts.outcomes.failListeners(marks, recordCount, reason);
    if (reason === LOST) this.parts.flushes.onSpooledFailure(this.topic.name, 0, LOST);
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
    const partition = queue.index < 0 ? null : queue;
    return topics.dequeOf(queue) ?? { topic, topicIndex, queue, partition, deque: NONE };
  }

  /** Brings the statistics up to date. A topic has its own if a thread uses it, without what is left for the next run. */
  #publish(): void {
    const { arena, topics, isHalted } = this.parts;
    const state = topics.stateOf(this.topic);
    const before = this.#published;
    const spooled = Math.max(0, this.#kept.records - this.#failed.records);
    const isPending = state && !isHalted;
    const records = isPending ? spooled : 0;
    const plainBytes = isPending ? Math.max(0, this.#kept.plainBytes - this.#failed.plainBytes) : 0;
    arena.addToGauge(Gauge.spooledRecords, spooled - before.spooled);
    if (state)
      arena.topics.counters.addHeld(state.index, records - before.records, plainBytes - before.plainBytes);
    this.#published = { spooled, records, plainBytes };
  }

  #addPartition(progress: PartitionProgress): PartitionBacklog {
    const partition = this.topic.partitionAt(progress.partition);
    const backlog = new PartitionBacklog(this.parts, this, partition, progress);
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
