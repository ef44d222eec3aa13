import type { Marks } from '@millrace/shared-memory';
import type { BatchHead, Reading, SpoolLog, TopicProgress } from '@millrace/spool';
import { MAX_IN_FLIGHT } from '../../core/broker-node';
import { Heap } from '../../core/heap';
import type { Partition } from '../../core/topic';
import { Loader } from './loader';
import type { PartitionBacklog } from './partition-backlog';
import type { SpoolParts } from './parts';
import type { Refusals } from './refusals';
import { LOST, TopicBacklog, type TopicEvents } from './topic-backlog';

/** All the records in the spool. A poll visits only the partitions that have changed. */
export class Backlog implements TopicEvents {
  readonly topics = new Map<string, TopicBacklog>();
  readonly loader: Loader;
  /** A batch waits for its numbers to be written. */
  isProgressAwaited = false;
  hasDamage = false;
  /** Nothing more is sent or handed over. What is left stays on disk for the next run. */
  isHalted = false;
  readonly #unwritten = new Set<TopicBacklog>();
  readonly #grown = new Map<PartitionBacklog, TopicBacklog>();
  readonly #changed = new Map<PartitionBacklog, TopicBacklog>();
  /** The partitions that have records without an outcome. */
  readonly #byFirstOffset = new Heap<PartitionBacklog>();

  constructor(
    private readonly parts: SpoolParts,
    private readonly log: SpoolLog,
    private readonly refusals: Refusals,
  ) {
    const { doubtful, hasLostProgress } = log.recovery;
    const { topics } = log.state.snapshot();
    const storedShare = Math.min(1, log.bytes / topics.reduce((sum, { plainBytes }) => sum + plainBytes, 1));
    this.loader = new Loader(parts.settings.memoryBytes);
    for (const found of topics) {
      const topic = this.#addTopic(found, storedShare * found.plainBytes);
      for (const progress of found.partitions) {
        const batches = hasLostProgress ? Infinity : doubtful.has(progress) ? MAX_IN_FLIGHT : 0;
        (topic.partitions.get(progress.partition) as PartitionBacklog).doubtful = {
          batches,
          endOffset: log.state.endOffset,
        };
      }
    }
  }

  /** All spooled records before this offset have their outcomes. */
  get firstOffset(): number {
    return this.#byFirstOffset.firstAtMs;
  }

  get hasUnwrittenProgress(): boolean {
    return this.#unwritten.size > 0;
  }

  /** Whether a partition has changed since the last poll. */
  get hasChanges(): boolean {
    return this.#changed.size > 0;
  }

  /** As `firstOffset`. A partition that has just finished still counts, because the next poll may find records lost. */
  firstOffsetOf(topic: string): number {
    let first = Infinity;
    for (const { order } of this.topics.get(topic)?.partitions.values() ?? [])
      first = Math.min(first, this.#byFirstOffset.timeOf(order));
    return first;
  }

  of({ topic, index }: Partition): PartitionBacklog | undefined {
    return this.topics.get(topic.name)?.partitions.get(index);
  }

  /** Says that a batch is on disk. */
  add(head: BatchHead, storedBytes: number, marks: Marks): void {
    const { topic: name } = head;
    const topic =
      this.topics.get(name) ??
      this.#addTopic({ name, id: null, records: 0, plainBytes: 0, stagedRanges: [], partitions: [] }, 0);
    this.#grown.set(topic.add(head, storedBytes, marks), topic);
  }

  /** Has the progress of the partitions that got frames written, so that a restart knows of a frame that is damaged. */
  confirmFrames(): void {
    for (const [backlog, topic] of this.#grown) if (!backlog.isFinished) topic.onProgress(backlog, true);
    this.#grown.clear();
  }

  onRead(reading: Reading, chosen: PartitionBacklog): void {
    this.loader.onRead(reading, chosen, (read) => {
      for (const frame of reading.batches) this.topics.get(frame.topic)?.distribute(frame, read);
    });
  }

  poll(nowMs: number): void {
    this.loader.poll(nowMs);
    if (this.#changed.size === 0) return;
    const touched = new Set<TopicBacklog>();
    for (const [backlog, topic] of this.#changed) {
      if (!touched.has(topic)) topic.onMetadata();
      this.#changed.delete(backlog);
      if (!this.isHalted) this.#review(topic, backlog, nowMs);
      if (!backlog.isFinished) this.#byFirstOffset.set(backlog.order, backlog.firstOffset);
      else if (backlog.order.heap) {
        this.#byFirstOffset.delete(backlog.order);
        topic.unfinished--;
      }
      touched.add(topic);
    }
    for (const topic of touched) {
      if (topic.unfinished === 0) topic.onFinished();
      if (this.hasDamage) topic.failListeners(this.firstOffset, LOST);
      topic.reviewReadLimit();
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
          if (topic.partitions.size === 0) this.topics.delete(topic.topic.name);
        }
      },
    };
  }

  onChanged(topic: TopicBacklog, backlog: PartitionBacklog): void {
    this.#changed.set(backlog, topic);
    if (backlog.order.heap || backlog.isFinished) return;
    this.#byFirstOffset.set(backlog.order, backlog.firstOffset);
    topic.unfinished++;
  }

  onProgress(topic: TopicBacklog, isAwaited: boolean): void {
    this.#unwritten.add(topic);
    this.isProgressAwaited ||= isAwaited;
  }

  onRemoved(offset: number, records: number): void {
    this.log.noteSettled(offset, records);
  }

  #addTopic(found: TopicProgress, storedBytes: number): TopicBacklog {
    const topic = new TopicBacklog(this.parts, this, found, storedBytes);
    this.topics.set(found.name, topic);
    return topic;
  }

  #review(topic: TopicBacklog, backlog: PartitionBacklog, nowMs: number): void {
    const { partition } = backlog;
    backlog.advance(this.loader.isFull);
    if (backlog.refused.length > 0) this.refusals.review(topic, backlog);
    this.loader.review(backlog, backlog.refused.length > 0 && this.refusals.hasRoomFor(topic), nowMs);
    const source = this.parts.topics.dequeOf(partition);
    if (source) this.parts.topics.publishAge(source);
  }
}
