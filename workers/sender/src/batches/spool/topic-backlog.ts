import { becauseOf, type Failure, failure } from '@millrace/contract';
import { Gauge, type Marks, NO_TOPIC, NONE } from '@millrace/shared-memory';
import {
  type BatchHead,
  endOffsetOf,
  firstOffsetOf,
  NoPartition,
  type PartitionProgress,
  type StagedRange,
  type TopicProgress,
  unsentProgress,
} from '@millrace/spool';
import type { Acknowledgement } from '../../core/batch-queue';
import { isFinal } from '../../core/metadata';
import type { Topic } from '../../core/topic';
import type { EndedBatch } from '../outcomes';
import { Listeners } from './listeners';
import { PartitionBacklog, type PartitionEvents } from './partition-backlog';
import type { SpoolParts } from './parts';
import type { Records } from './records';
import type { StoredPayload } from './stored-payload';

const ASK_AGAIN_MS = 1000;
/** A lagging broker may not know of a new partition, so its records fail only once it has been missing this long. */
const BELIEVE_MISSING_AFTER_MS = 30_000;

export const LOST = failure(
  'SPOOL_DAMAGED',
  'Damage to the spool has taken them. What is left of the bytes is in its .damaged files.',
  'maybe',
);

export interface TopicEvents {
  onChanged(topic: TopicBacklog, backlog: PartitionBacklog): void;
  onProgress(topic: TopicBacklog, isAwaited: boolean): void;
  onSettled(offset: number, records: number, reason: Failure | null): void;
  onMayRepeat(topic: TopicBacklog, records: number): void;
}

/** One topic's spooled records: it finds their partitions, counts them, and gives them their outcomes. */
export class TopicBacklog implements PartitionEvents {
  readonly topic: Topic;
  /** By partition, or by `NoPartition`. */
  readonly partitions = new Map<number, PartitionBacklog>();
  readonly listeners: Listeners;
  stagedRanges: StagedRange[];
  #id: string | null;
  #records = 0;
  #plainBytes = 0;
  /** What it has added to its topic's statistics. */
  #published = { records: 0, plainBytes: 0 };
  readonly #unwritten = new Set<PartitionBacklog>();
  #withdrawQuestion: (() => void) | null = null;
  #mayAskAtMs = 0;
  /** When the cluster first and last described the topic to this backlog. */
  #firstFoundAtMs = Infinity;
  #lastFoundAtMs = -Infinity;
  #refusal: Failure | null = null;
  #isHalted = false;

  constructor(
    private readonly parts: SpoolParts,
    private readonly events: TopicEvents,
    found: TopicProgress,
  ) {
    this.topic = parts.core.metadata.topic(found.name);
    this.listeners = new Listeners(parts.threads);
    this.stagedRanges = found.stagedRanges;
    this.#id = found.id;
    this.#count(found.records, found.plainBytes);
    for (const progress of found.partitions) this.#addPartition(progress);
  }

  /** Says that a batch is on disk. */
  add(head: BatchHead, marks: Marks): PartitionBacklog {
    this.#count(head.recordCount, head.plainBytes);
    this.listeners.add(head.offset, head.recordCount, marks);
    const isStaged = head.partition === NoPartition.staged;
    const fromOffset = isStaged ? head.offset : Math.min(head.offset, this.firstUnplacedOffset());
    return this.#extend(head.partition, fromOffset, endOffsetOf(head));
  }

  firstUnplacedOffset(backlog?: PartitionBacklog): number {
    const staged = this.partitions.get(NoPartition.staged);
    return staged && staged !== backlog && !staged.isFinished ? staged.firstOffset : Infinity;
  }

  /** For a backlog that the core does not have yet. Returns when to call again. */
  findPartition(backlog: PartitionBacklog, nowMs: number): number {
    const { topic } = this;
    const { index } = backlog;
    if (topic.id !== null && topic.id !== this.#id) this.#adoptId(topic.id);
    const state = this.parts.topics.stateOf(topic);
    if (index === NoPartition.staged && state && state.phase !== 'staging') this.#placeStaged();
    else if (index >= 0 && index < topic.partitionCount && !backlog.hasFailedBatch)
      backlog.attach(topic.partitions[index]);
    if (backlog.partition || backlog.isFinished) return Infinity;
    if (index !== NoPartition.invalid) this.#ask(nowMs);
    const sinceMs = backlog.batches[0]?.createdAtMs ?? Infinity;
    const reason = sinceMs < Infinity && this.#failureOf(index, sinceMs, nowMs);
    if (reason) backlog.failOldest(reason);
    const expiresAtMs = reason ? Infinity : sinceMs + this.parts.core.context.settings.deliveryTimeoutMs;
    return Math.min(
      expiresAtMs,
      this.#withdrawQuestion || index === NoPartition.invalid ? Infinity : this.#mayAskAtMs,
    );
  }

  onPartitionFinished({ index }: PartitionBacklog): void {
    if (index === NoPartition.staged) this.#reviewAll();
  }

  /** Call this once all its partitions have finished. Records that are still counted then are lost. */
  onFinished(): void {
    const lost = this.#records;
    this.#count(-lost, -this.#plainBytes);
    if (this.listeners.failBefore(Infinity, LOST)) this.events.onSettled(0, 0, LOST);
    if (lost === 0) return;
    const reason = {
      ...LOST,
      message: `Topic "${this.topic.name}" lost ${lost} spooled records. ${LOST.message}`,
    };
    this.parts.outcomes.tellLost(this.#destinationOf(null), lost, reason);
    this.events.onSettled(0, 0, reason);
  }

  /** Returns the progress of the partitions that have changed, and what to do once it is on disk, or is not. */
  takeProgress(): { progress: TopicProgress; onEnded(isWritten: boolean): void } {
    const changed = [...this.#unwritten];
    const actions = changed.map((backlog) => backlog.takeProgress());
    this.#unwritten.clear();
    if (this.stagedRanges.length > 0) this.#dropUsedRanges();
    const progress = {
      name: this.topic.name,
      id: this.#id,
      records: this.#records,
      plainBytes: this.#plainBytes,
      stagedRanges: this.stagedRanges,
      partitions: changed.map((backlog) => backlog.progress),
    };
    const onEnded = (isWritten: boolean): void => {
      for (const [index, backlog] of changed.entries()) {
        if (!isWritten) this.onProgress(backlog, true);
        else if (backlog.isFinished && !this.#unwritten.has(backlog)) this.partitions.delete(backlog.index);
        else actions[index]();
      }
      if (this.partitions.size === 0) this.#withdrawQuestion?.();
    };
    return { progress, onEnded };
  }

  /** Ends all sending. The records stay in the spool, and no longer count as their topic's pending ones. */
  halt(): void {
    if (this.#isHalted) return;
    this.#isHalted = true;
    this.#withdrawQuestion?.();
    for (const backlog of this.partitions.values()) {
      backlog.takeProgress();
      backlog.isHalted = true;
    }
    this.publish();
  }

  /** Brings the topic's statistics up to date, if a thread uses it. */
  publish(): void {
    const isHalted = this.#isHalted;
    const { arena, topics } = this.parts;
    const state = topics.stateOf(this.topic);
    if (!state) return;
    const { records, plainBytes } = this.#published;
    const next = { records: isHalted ? 0 : this.#records, plainBytes: isHalted ? 0 : this.#plainBytes };
    arena.topics.counters.addHeld(state.index, next.records - records, next.plainBytes - plainBytes);
    this.#published = next;
    state.oldestSpooledAtMs = this.partitions.get(NoPartition.staged)?.batches[0]?.createdAtMs ?? Infinity;
    arena.deques.setOldest(state.stagingDeque.deque, state.oldestUnplacedAtMs);
  }

  onChanged(backlog: PartitionBacklog): void {
    this.events.onChanged(this, backlog);
  }

  onProgress(backlog: PartitionBacklog, isAwaited: boolean): void {
    this.#unwritten.add(backlog);
    this.events.onProgress(this, isAwaited);
  }

  onMayRepeat(_backlog: PartitionBacklog, records: number): void {
    this.events.onMayRepeat(this, records);
  }

  onDelivered(backlog: PartitionBacklog, payload: StoredPayload, acknowledgement: Acknowledgement): void {
    const { baseOffset, appendTimeMs, logStartOffset } = acknowledgement;
    const ended = this.#end(backlog, payload, payload.records as Records, 0);
    this.parts.outcomes.tellDelivered(ended, baseOffset, appendTimeMs, logStartOffset);
  }

  onFailed(backlog: PartitionBacklog, payload: StoredPayload, plain: Records): void {
    const { outcomes, threads } = this.parts;
    const ended = this.#end(backlog, payload, plain, threads.readerOfSpooled.writer);
    outcomes.tellFailed(ended, payload.failure as Failure, () => {});
  }

  #end(
    { partition }: PartitionBacklog,
    payload: StoredPayload,
    records: Records,
    reader: number,
  ): EndedBatch {
    const { recordCount, plainBytes, baseTimestamp, bytes, fromOffset } = records;
    const marks = this.listeners.take(records, reader);
    const destination = this.#destinationOf(partition);
    if (partition && destination.deque !== NONE)
      this.parts.arena.deques.setOldest(destination.deque, partition.oldestAtMs);
    this.#count(-recordCount, -plainBytes);
    this.events.onSettled(fromOffset, recordCount, payload.failure);
    const { createdAtMs, byteLength } = payload;
    return {
      destination,
      recordCount,
      byteLength,
      createdAtMs,
      baseTimestamp,
      marks: () => marks,
      read: (then) => then(bytes),
    };
  }

  #destinationOf(partition: PartitionBacklog['partition']): EndedBatch['destination'] {
    const { topics } = this.parts;
    const { topic } = this;
    const deque = (partition && topics.dequeOf(partition)) ?? NONE;
    return { topic, topicIndex: topics.stateOf(topic)?.index ?? NO_TOPIC, partition, deque };
  }

  /** After a restart, records that were settled may be settled again, so the counts stop at zero. */
  #count(records: number, plainBytes: number): void {
    const change = Math.max(records, -this.#records);
    this.#records += change;
    this.#plainBytes = Math.max(0, this.#plainBytes + plainBytes);
    this.parts.arena.addToGauge(Gauge.spooledRecords, change);
  }

  #addPartition(progress: PartitionProgress): PartitionBacklog {
    const backlog = new PartitionBacklog(this.parts, this, progress);
    backlog.isHalted = this.#isHalted;
    this.partitions.set(backlog.index, backlog);
    this.onChanged(backlog);
    return backlog;
  }

  #extend(index: number, fromOffset: number, toOffset: number): PartitionBacklog {
    const known = this.partitions.get(index);
    known?.extend(fromOffset, toOffset);
    return known ?? this.#addPartition(unsentProgress(index, fromOffset, toOffset));
  }

  #reviewAll(): void {
    for (const backlog of this.partitions.values()) if (!backlog.isFinished) this.onChanged(backlog);
  }

  #adoptId(id: string): void {
    if (this.#id !== null) for (const backlog of this.partitions.values()) backlog.isForgotten = true;
    this.#id = id;
  }

  /** Staged frames are not written again. Fixing the partition count lets each partition find its records in them. */
  #placeStaged(): void {
    const { partitionCount } = this.topic;
    const staged = this.partitions.get(NoPartition.staged);
    if (!staged || staged.isFinished || staged.isHalted) return;
    const { firstOffset: fromOffset, endOffset: toOffset } = staged;
    this.stagedRanges = [...this.stagedRanges, { fromOffset, toOffset, partitionCount }];
    for (const index of [NoPartition.invalid, ...Array(partitionCount).keys()]) {
      const backlog = this.#extend(index, fromOffset, toOffset);
      backlog.doubtfulBatches = Math.max(backlog.doubtfulBatches, staged.doubtfulBatches);
      backlog.doubtfulEndOffset = Math.max(backlog.doubtfulEndOffset, staged.doubtfulEndOffset);
      this.onProgress(backlog, false);
    }
    staged.batches = [];
    staged.nextOffset = toOffset;
    staged.evict();
    this.onProgress(staged, false);
    this.onChanged(staged);
  }

  #dropUsedRanges(): void {
    let firstOffset = Infinity;
    for (const { progress } of this.partitions.values())
      if (firstOffsetOf(progress) < progress.endOffset)
        firstOffset = Math.min(firstOffset, firstOffsetOf(progress));
    this.stagedRanges = this.stagedRanges.filter(({ toOffset }) => toOffset > firstOffset);
  }

  #ask(nowMs: number): void {
    const { core, surroundings, topics, onProblem } = this.parts;
    if (this.#withdrawQuestion || nowMs < this.#mayAskAtMs) return;
    this.#withdrawQuestion = core.metadata.describe(this.topic.name, (error) => {
      const answeredAtMs = surroundings.nowMs();
      const state = topics.stateOf(this.topic);
      this.#withdrawQuestion = null;
      this.#mayAskAtMs = answeredAtMs + ASK_AGAIN_MS;
      this.#refusal = error && isFinal(error) ? error : null;
      if (error && state) onProblem(state.index, error);
      if (!error) {
        this.#firstFoundAtMs = Math.min(this.#firstFoundAtMs, answeredAtMs);
        this.#lastFoundAtMs = answeredAtMs;
        this.#placeStaged();
      }
      this.#reviewAll();
    });
  }

  /** Why records that have no partition in the core must fail now, or null if they need not. */
  #failureOf(index: number, sinceMs: number, nowMs: number): Failure | null {
    const { core } = this.parts;
    const { topic } = this;
    const { deliveryTimeoutMs } = core.context.settings;
    if (index === NoPartition.invalid) {
      const message = `A record named a partition that topic "${topic.name}" does not have. Use one that exists, or leave partition out.`;
      return failure('INVALID_PARTITION', message);
    }
    if (index >= 0 && this.#lastFoundAtMs - this.#firstFoundAtMs >= BELIEVE_MISSING_AFTER_MS) {
      const message = `Topic "${topic.name}" partition ${index} is gone: the topic now has ${topic.partitionCount} partitions. Send the records again.`;
      return failure('INVALID_PARTITION', message);
    }
    if (this.#refusal || sinceMs + deliveryTimeoutMs > nowMs)
      return this.#refusal ?? topic.unknownTopicTimeoutOf(sinceMs);
    const message = `Topic "${topic.name}": no metadata within ${deliveryTimeoutMs} ms. Check the brokers and the topic's name.`;
    return becauseOf(failure('METADATA_TIMEOUT', message), core.causeOfMissingMetadata(topic));
  }
}
