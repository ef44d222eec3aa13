import { type BatchHead, endOffsetOf, NoPartition } from './batch';
import {
  firstOffsetOf,
  isFinished,
  type PartitionProgress,
  type Progress,
  type TopicProgress,
} from './progress';

type TopicState = Omit<TopicProgress, 'partitions'> & { partitions: Map<number, PartitionProgress> };

/** The progress of a partition none of whose records has been put into a batch. */
export const unsentProgress = (
  partition: number,
  nextOffset: number,
  endOffset: number,
): PartitionProgress => ({
  partition,
  producerId: -1n,
  epoch: -1,
  lastKafkaOffset: -1,
  batches: [],
  nextOffset,
  endOffset,
});

/** What the frames on disk add up to. Its size depends on the partitions with records, and not on the records. */
export class SpoolState {
  clusterId: string | null = null;
  /** No frame names this offset, or a later one. */
  endOffset = 0;
  readonly #topics = new Map<string, TopicState>();

  get isEmpty(): boolean {
    return this.#topics.size === 0;
  }

  /** All records before this offset have their outcomes. */
  get firstOffset(): number {
    let first = Infinity;
    for (const topic of this.#topics.values()) first = Math.min(first, firstOffsetIn(topic));
    return first;
  }

  addBatch(batch: BatchHead): void {
    const { topic: name, partition, offset } = batch;
    const topic = this.#topics.get(name) ?? {
      name,
      id: null,
      records: 0,
      plainBytes: 0,
      stagedRanges: [],
      partitions: new Map<number, PartitionProgress>(),
    };
    const endOffset = endOffsetOf(batch);
    const progress = topic.partitions.get(partition) ?? unsentProgress(partition, offset, endOffset);
    progress.endOffset = endOffset;
    topic.partitions.set(partition, progress);
    if (!dropReplaced(topic, batch)) {
      topic.records += batch.recordCount;
      topic.plainBytes += batch.plainBytes;
    }
    this.#topics.set(name, topic);
    this.endOffset = Math.max(this.endOffset, endOffset);
  }

  update({ clusterId, topics }: Progress): void {
    this.clusterId = clusterId;
    for (const topic of topics) {
      const partitions = this.#topics.get(topic.name)?.partitions ?? new Map<number, PartitionProgress>();
      for (const progress of topic.partitions) {
        if (isFinished(progress)) partitions.delete(progress.partition);
        else partitions.set(progress.partition, { ...progress });
        this.endOffset = Math.max(this.endOffset, progress.endOffset);
      }
      if (partitions.size === 0) this.#topics.delete(topic.name);
      else this.#topics.set(topic.name, { ...topic, partitions });
    }
  }

  replace(snapshot: Progress): void {
    this.#topics.clear();
    this.update(snapshot);
  }

  snapshot(): Progress {
    const topics = [...this.#topics.values()];
    return {
      clusterId: this.clusterId,
      topics: topics.map((topic) => ({ ...topic, partitions: [...topic.partitions.values()] })),
    };
  }

  /** Whether any of the batch's records may lack an outcome. */
  needs(batch: BatchHead): boolean {
    const topic = this.#topics.get(batch.topic);
    if (!topic) return false;
    const isAhead = (progress?: PartitionProgress): boolean =>
      progress !== undefined &&
      firstOffsetOf(progress) < endOffsetOf(batch) &&
      batch.offset < progress.endOffset;
    const isStaged = batch.partition === NoPartition.staged;
    return isStaged
      ? [...topic.partitions.values()].some(isAhead)
      : isAhead(topic.partitions.get(batch.partition));
  }
}

/** One frame both adds the moved records and ends their old batch, so no crash can leave them in both places. */
function dropReplaced({ partitions }: TopicState, { replaces }: BatchHead): boolean {
  const source = replaces && partitions.get(replaces.partition);
  if (!source?.batches.some(({ fromOffset }) => fromOffset === replaces?.fromOffset)) return false;
  source.batches = source.batches.filter(({ fromOffset }) => fromOffset !== replaces?.fromOffset);
  return true;
}

function firstOffsetIn({ partitions }: TopicState): number {
  let first = Infinity;
  for (const progress of partitions.values()) first = Math.min(first, firstOffsetOf(progress));
  return first;
}
