import type { Delivery, PartitionFunction, PartitionInfo, Producer, ProducerError, Topic } from 'millrace';
import { KafkaJSNonRetriableError } from './errors';
import type { ConvertedMessage } from './messages';
import type { ChosenPartitioner } from './partitioners';
import type { PartitionMetadata, RecordMetadata } from './types';

/** Indexed by `CompressionTypes`. */
const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;

/** Bounds the cache of `Topic` objects, because a program may keep using new topics. An evicted one is made again. */
const MAX_KEPT_TOPICS = 16_384;

/** The part of a call that goes to one topic. */
interface Part {
  topic: Topic;
  messages: ConvertedMessage[];
}

/** Sends the messages of KafkaJS calls through one millrace producer or transaction. */
export class BatchSender {
  readonly #target: Pick<Producer, 'topic'>;
  readonly #partitioner: PartitionFunction;
  readonly #isDefaultPartitioner: boolean;
  readonly #topics = new Map<string, Topic>();

  constructor(target: Pick<Producer, 'topic'>, { choose, isDefault }: ChosenPartitioner) {
    this.#target = target;
    this.#isDefaultPartitioner = isDefault;
    this.#partitioner = ({ topic, partitions, message }) => {
      const partitionMetadata = toPartitionMetadata(partitions);
      const chosen = choose({ topic, partitionMetadata, message: (message as ConvertedMessage).original });
      // KafkaJS uses the result as an object's key, so a numeric string works there.
      return typeof chosen === 'string' ? Number(chosen) : chosen;
    };
  }

  /** Queues every message before it first yields, so that calls keep their order. */
  async send(
    byTopic: Map<string, ConvertedMessage[]>,
    compression: number | undefined,
  ): Promise<RecordMetadata[]> {
    // All topics are made first, so that a bad name refuses the call before any of it is queued.
    const parts = Array.from(byTopic, ([name, messages]) => ({
      topic: this.#topic(name, compression, this.#isDefaultPartitioner && messages.every(isPlacedByKey)),
      messages,
    }));
    const results = await Promise.allSettled(parts.map(({ topic, messages }) => topic.sendBatch(messages)));
    if (!results.every((result) => result.status === 'fulfilled')) throw failureOfCall(parts, results);
    return results.flatMap(({ value }, index) => summarize(parts[index], value));
  }

  /** The default partitioner places keys as millrace's own murmur2 does, which needs no call for each message. */
  #topic(name: string, type: number | undefined, byMurmur2: boolean): Topic {
    const key = `${type}:${byMurmur2}:${name}`;
    let topic = this.#topics.get(key);
    if (!topic) {
      const compression = type === undefined ? undefined : CODECS[type];
      if (type !== undefined && typeof compression !== 'string') {
        throw new KafkaJSNonRetriableError(
          `Unknown compression ${JSON.stringify(type)}. Use CompressionTypes.`,
        );
      }
      topic = this.#target.topic(name, {
        partitioner: byMurmur2 ? 'murmur2' : this.#partitioner,
        compression,
      });
      if (this.#topics.size === MAX_KEPT_TOPICS) this.#topics.clear();
      this.#topics.set(key, topic);
    }
    return topic;
  }
}

function isPlacedByKey({ key, original }: ConvertedMessage): boolean {
  return key !== undefined && key !== null && (original.partition ?? null) === null;
}

/** A list of partitions is an immutable snapshot, so it is converted once and not for each message. */
const converted = new WeakMap<readonly PartitionInfo[], PartitionMetadata[]>();

function toPartitionMetadata(partitions: readonly PartitionInfo[]): PartitionMetadata[] {
  let metadata = converted.get(partitions);
  if (!metadata) {
    metadata = partitions.map(({ id, leader, replicas, inSyncReplicas }) => ({
      partitionErrorCode: leader === null ? 5 : 0, // LEADER_NOT_AVAILABLE
      partitionId: id,
      leader: leader ?? -1,
      replicas: [...replicas],
      isr: [...inSyncReplicas],
      offlineReplicas: [],
    }));
    converted.set(partitions, metadata);
  }
  return metadata;
}

/** One entry for each partition, which describes the first message that went there. */
function summarize({ topic, messages }: Part, deliveries: Delivery[]): RecordMetadata[] {
  const byPartition = new Map<number, RecordMetadata>();
  for (let index = 0; index < deliveries.length; index++) {
    const { partition, offset, timestamp } = deliveries[index];
    if (byPartition.has(partition)) continue;
    byPartition.set(partition, {
      topicName: topic.name,
      partition,
      errorCode: 0,
      baseOffset: String(offset ?? -1),
      // A delivery's timestamp differs from the one sent only if the broker replaced it.
      logAppendTime: String(timestamp === messages[index].timestamp ? -1 : timestamp),
      logStartOffset: String(topic.logStartOffset(partition) ?? -1),
    });
  }
  return [...byPartition.values()].sort((a, b) => a.partition - b.partition);
}

/** A program retries a whole call, so `written` and `outcomes` must cover all of its topics. */
function failureOfCall(parts: Part[], results: PromiseSettledResult<Delivery[]>[]): ProducerError {
  const errors: ProducerError[] = results.flatMap((result) =>
    result.status === 'rejected' ? result.reason : [],
  );
  const [first] = errors;
  if (parts.length === 1) return first;
  const outcomes = results.flatMap((result, index): (Delivery | ProducerError)[] => {
    if (result.status === 'fulfilled') return result.value;
    return result.reason.outcomes ?? parts[index].messages.map(() => result.reason);
  });
  const isTotal = errors.length === parts.length;
  const written = isTotal && errors.every((error) => error.written === 'no') ? 'no' : 'maybe';
  if (isTotal && errors.every(({ code }) => code === first.code)) {
    return Object.assign(new Error(first.message), first, { written, outcomes } as const);
  }
  const message = `Messages failed in ${errors.length} of ${parts.length} topics. See outcomes for each. The first: ${first.message}`;
  return Object.assign(new Error(message), {
    name: first.name,
    code: 'PARTIAL_FAILURE',
    written,
    outcomes,
  } as const);
}
