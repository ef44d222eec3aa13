import type { Failure, SpoolSettings } from '@millrace/contract';
import { Gauge, type Marks } from '@millrace/shared-memory';
import type { BatchHead, Reading, SpoolLog, TopicProgress } from '@millrace/spool';
import { MAX_IN_FLIGHT } from '../../core/broker-node';
import { Heap } from '../../core/heap';
import type { Partition } from '../../core/topic';
import { Loader } from './loader';
import type { PartitionBacklog } from './partition-backlog';
import type { SpoolParts } from './parts';
import { LOST, TopicBacklog, type TopicEvents } from './topic-backlog';

const RECHECK_ON_ERROR_MS = 20;

export interface FailedRecords {
  offset: number;
  failure: Failure;
}

/** All the records in the spool that have no outcome yet. A poll visits only the partitions that have changed. */
export class Backlog implements TopicEvents {
  readonly loader: Loader;
  /** A batch waits for its numbers to be written. */
  isProgressAwaited = false;
  hasDamage = false;
  #isHalted = false;
  readonly #topics = new Map<string, TopicBacklog>();
  readonly #unwritten = new Set<TopicBacklog>();
  readonly #grown = new Set<PartitionBacklog>();
  readonly #changed = new Set<PartitionBacklog>();
  readonly #topicOf = new WeakMap<PartitionBacklog, TopicBacklog>();
  /** How many of each topic's partitions have records. Those are the ones in `#byFirstOffset`. */
  readonly #unfinishedCounts = new Map<TopicBacklog, number>();
  readonly #byFirstOffset = new Heap<PartitionBacklog>();
  /** The partitions that the core does not have, by the age of their oldest batch. */
  readonly #byAge = new Heap<PartitionBacklog>();
  readonly #timers = new Heap<PartitionBacklog>();
  #oldestFailed: FailedRecords | null = null;
  readonly #repeats = new Map<string, number>();

  constructor(
    private readonly parts: SpoolParts,
    private readonly log: SpoolLog,
    { memoryBytes }: SpoolSettings,
  ) {
    const { doubtful, hasLostProgress } = log.recovery;
    this.loader = new Loader(parts, memoryBytes);
    for (const found of log.state.snapshot().topics) {
      const { partitions } = this.#addTopic(found);
      for (const progress of found.partitions) {
        const backlog = partitions.get(progress.partition) as PartitionBacklog;
        backlog.doubtfulBatches = hasLostProgress ? Infinity : doubtful.has(progress) ? MAX_IN_FLIGHT : 0;
        backlog.doubtfulEndOffset = log.state.endOffset;
      }
    }
  }

  /** All spooled records before this offset have their outcomes. */
  get firstOffset(): number {
    return this.#byFirstOffset.firstAtMs;
  }

  get oldestAtMs(): number {
    return this.#byAge.firstAtMs;
  }

  get nextReviewAtMs(): number {
    return this.#isHalted ? Infinity : this.#timers.firstAtMs;
  }

  get hasUnwrittenProgress(): boolean {
    return this.#unwritten.size > 0;
  }

  /** As `firstOffset`. A partition that has just finished still counts, because the next poll may find records lost. */
  firstOffsetOf(topic: string): number {
    let first = Infinity;
    for (const backlog of this.#topics.get(topic)?.partitions.values() ?? [])
      if (backlog.order.heap) first = Math.min(first, backlog.isFinished ? 0 : backlog.firstOffset);
    return first;
  }

  topic(name: string): TopicBacklog | undefined {
    return this.#topics.get(name);
  }

  of({ topic, index }: Partition): PartitionBacklog | undefined {
    return this.#topics.get(topic.name)?.partitions.get(index);
  }

  /** Says that a batch is on disk. */
  add(head: BatchHead, marks: Marks): void {
    const { topic: name } = head;
    const topic =
      this.#topics.get(name) ??
      this.#addTopic({ name, id: null, records: 0, plainBytes: 0, stagedRanges: [], partitions: [] });
    this.#grown.add(topic.add(head, marks));
    if (this.#isHalted) topic.halt();
  }

  /** Has the progress of the partitions that got frames written, so that a restart knows of a frame that is damaged. */
  confirmFrames(): void {
    for (const backlog of this.#grown)
      if (!backlog.isFinished) this.#topicOf.get(backlog)?.onProgress(backlog, true);
    this.#grown.clear();
  }

  onRead(reading: Reading, chosen: PartitionBacklog): void {
    if (!this.#isHalted) this.loader.distribute(reading, chosen, (name) => this.#topics.get(name));
  }

  poll(nowMs: number): void {
    const timers = this.#timers;
    const touched = new Set<TopicBacklog>();
    for (let due = timers.firstBy(nowMs); due; due = timers.firstBy(nowMs)) {
      timers.delete(due.timer);
      this.#changed.add(due);
    }
    for (const backlog of this.#changed) {
      const topic = this.#topicOf.get(backlog) as TopicBacklog;
      this.#changed.delete(backlog);
      if (!this.#isHalted) this.#review(topic, backlog, nowMs);
      this.#reorder(topic, backlog);
      touched.add(topic);
    }
    for (const topic of touched) {
      if (this.#unfinishedCounts.get(topic) === 0) topic.onFinished();
      if (this.hasDamage && topic.listeners.failBefore(this.firstOffset, LOST)) this.onSettled(0, 0, LOST);
      topic.publish();
    }
  }

  /** Returns the progress of the topics that have changed, and what to do once it is on disk, or is not. */
  takeProgress(): { topics: TopicProgress[]; onEnded(isWritten: boolean): void } {
    const taken = [...this.#unwritten].map((topic) => ({ topic, ...topic.takeProgress() }));
    this.#unwritten.clear();
    this.isProgressAwaited = false;
    return {
      topics: taken.map(({ progress }) => progress),
      onEnded: (isWritten) => {
        for (const { topic, onEnded } of taken) {
          onEnded(isWritten);
          if (topic.partitions.size > 0) continue;
          this.#topics.delete(topic.topic.name);
          this.#unfinishedCounts.delete(topic);
        }
      },
    };
  }

  /** Ends all sending. What is left stays on disk for the next run. */
  halt(): void {
    this.#isHalted = true;
    for (const topic of this.#topics.values()) topic.halt();
  }

  failListeners(reason: Failure): void {
    for (const { listeners } of this.#topics.values()) listeners.failBefore(Infinity, reason);
  }

  takeOldestFailed(): FailedRecords | null {
    const failed = this.#oldestFailed;
    this.#oldestFailed = null;
    return failed;
  }

  /** For each topic, how many records have been counted as possible duplicates since the last call. */
  takeRepeats(): [string, number][] {
    const repeats = [...this.#repeats];
    this.#repeats.clear();
    return repeats;
  }

  onChanged(topic: TopicBacklog, backlog: PartitionBacklog): void {
    this.#topicOf.set(backlog, topic);
    this.#changed.add(backlog);
    if (backlog.order.heap || backlog.isFinished) return;
    this.#byFirstOffset.set(backlog.order, backlog.firstOffset);
    this.#unfinishedCounts.set(topic, (this.#unfinishedCounts.get(topic) ?? 0) + 1);
  }

  /** Whether a partition has changed since the last poll. */
  get hasChanges(): boolean {
    return this.#changed.size > 0;
  }

  onProgress(topic: TopicBacklog, isAwaited: boolean): void {
    this.#unwritten.add(topic);
    this.isProgressAwaited ||= isAwaited;
  }

  onSettled(offset: number, records: number, failure: Failure | null): void {
    this.log.noteSettled(offset, records);
    if (failure && offset < (this.#oldestFailed?.offset ?? Infinity))
      this.#oldestFailed = { offset, failure };
  }

  onMayRepeat({ topic }: TopicBacklog, records: number): void {
    this.parts.arena.addToGauge(Gauge.possibleDuplicates, records);
    this.#repeats.set(topic.name, (this.#repeats.get(topic.name) ?? 0) + records);
  }

  #addTopic(found: TopicProgress): TopicBacklog {
    const topic = new TopicBacklog(this.parts, this, found);
    this.#topics.set(found.name, topic);
    return topic;
  }

  #review(topic: TopicBacklog, backlog: PartitionBacklog, nowMs: number): void {
    backlog.advance();
    const findAtMs = backlog.partition || backlog.isFinished ? Infinity : topic.findPartition(backlog, nowMs);
    const loadAtMs = this.loader.review(backlog, this.#byFirstOffset.size, nowMs);
    const reportAtMs = backlog.awaitsOnError ? nowMs + RECHECK_ON_ERROR_MS : Infinity;
    const oldest = backlog.partition ? undefined : backlog.batches[0];
    setOrDelete(this.#timers, backlog.timer, Math.min(findAtMs, loadAtMs, reportAtMs));
    setOrDelete(this.#byAge, backlog.age, oldest?.createdAtMs ?? Infinity);
  }

  #reorder(topic: TopicBacklog, backlog: PartitionBacklog): void {
    if (!backlog.order.heap) return;
    setOrDelete(this.#byFirstOffset, backlog.order, backlog.isFinished ? Infinity : backlog.firstOffset);
    if (!backlog.isFinished) return;
    this.#unfinishedCounts.set(topic, (this.#unfinishedCounts.get(topic) as number) - 1);
    topic.onPartitionFinished(backlog);
  }
}

function setOrDelete(heap: Heap<PartitionBacklog>, entry: PartitionBacklog['order'], key: number): void {
  if (key === Infinity) heap.delete(entry);
  else heap.set(entry, key);
}
