import type { Marks } from '@millrace/shared-memory';
import type { BatchHead, Reading, SpoolLog, TopicProgress } from '@millrace/spool';
import { MAX_IN_FLIGHT } from '../../core/broker-node';
import type { Partition } from '../../core/topic';
import { Loader } from './loader';
import type { PartitionBacklog } from './partition-backlog';
import type { SpoolParts } from './parts';
import type { Refusals } from './refusals';
import { TopicBacklog } from './topic-backlog';

/** All the records in the spool. A poll visits only the partitions that have changed. */
export class Backlog {
  readonly topics = new Map<string, TopicBacklog>();
  readonly loader: Loader;
  /** The topics that the next poll must look at, and those whose progress must be written. */
  readonly changed = new Set<TopicBacklog>();
  readonly unwritten = new Set<TopicBacklog>();
  /** A batch waits for its numbers to be written. */
  isProgressAwaited = false;
  hasDamage = false;
  /** The partitions with frames that no progress follows yet. Damage to those might pass for a torn tail. */
  readonly grown = new Set<PartitionBacklog>();

  constructor(
    private readonly parts: SpoolParts,
    readonly log: SpoolLog,
    readonly refusals: Refusals,
  ) {
    const { doubtful, hasLostProgress } = log.recovery;
    const { topics } = log.state.snapshot();
    const storedShare = Math.min(1, log.bytes / topics.reduce((sum, { plainBytes }) => sum + plainBytes, 1));
    this.loader = new Loader(parts.settings.memoryBytes);
    for (const found of topics) {
      const topic = this.#addTopic(found, storedShare * found.plainBytes);
      for (const backlog of topic.partitions.values()) {
        const batches = hasLostProgress ? Infinity : doubtful.has(backlog.progress) ? MAX_IN_FLIGHT : 0;
        backlog.doubtful = { batches, endOffset: log.state.endOffset };
      }
    }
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
    this.grown.add(topic.add(head, storedBytes, marks));
  }

  /** Has the progress of the partitions that got frames written, so that a restart knows of a frame that is damaged. */
  confirmFrames(): void {
    for (const backlog of this.grown) if (!backlog.isFinished) backlog.owner.onProgress(backlog, true);
    this.grown.clear();
  }

  onRead(reading: Reading, chosen: PartitionBacklog): void {
    this.loader.onRead(reading, chosen, (isServed) => {
      for (const frame of reading.batches) this.topics.get(frame.topic)?.distribute(frame, isServed);
    });
  }

  poll(nowMs: number): void {
    const { loader, refusals } = this;
    const { topics, isHalted } = this.parts;
    loader.poll(nowMs);
    for (const topic of isHalted ? this.topics.values() : []) this.changed.add(topic);
    for (const topic of this.changed)
      topic.poll((backlog) => {
        if (backlog.refused.length > 0) refusals.review(topic, backlog);
        loader.review(backlog, backlog.refused.length > 0 && refusals.hasRoomFor(topic), nowMs);
        const source = topics.dequeOf(backlog.partition);
        if (source) topics.publishAge(source);
      });
  }

  /** Returns the progress of the topics that have changed, and what to do once it is on disk, or is not. */
  takeProgress(): { topics: TopicProgress[]; onEnded(isWritten: boolean): void } {
    const taken = [...this.unwritten];
    this.unwritten.clear();
    this.isProgressAwaited = false;
    const onEnded = (isWritten: boolean): void => {
      for (const topic of taken) {
        topic.onProgressEnded(isWritten);
        if (topic.partitions.size === 0) this.topics.delete(topic.topic.name);
      }
    };
    return { topics: taken.map((topic) => topic.takeProgress()), onEnded };
  }

  #addTopic(found: TopicProgress, storedBytes: number): TopicBacklog {
    const topic = new TopicBacklog(this.parts, this, found, storedBytes);
    this.topics.set(found.name, topic);
    return topic;
  }
}
