import type * as millrace from 'millrace';
import type { Bytes, Delivery, PartitionFunction, PartitionInfo, Topic } from 'millrace';
import { KafkaJSNonRetriableError } from './errors';
import type {
  ICustomPartitioner,
  IHeaders,
  Message,
  PartitionMetadata,
  RecordMetadata,
  TopicMessages,
} from './types';

/** Indexed by `CompressionTypes`. */
const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;

/** Carries the caller's message to its partitioner, which may read any property of it. */
type Outgoing = millrace.Message & { timestamp: number; original: Message };

/** Sends KafkaJS's messages through one millrace producer or transaction. */
export class Channel {
  readonly #target: Pick<millrace.Producer, 'topic'>;
  readonly #partitioner: PartitionFunction;
  readonly #topics = new Map<string, Topic>();

  constructor(target: Pick<millrace.Producer, 'topic'>, partitioner: ReturnType<ICustomPartitioner>) {
    this.#target = target;
    this.#partitioner = ({ topic, partitions, message }) =>
      // KafkaJS uses the result as an object's key, so a numeric string works there.
      toNumber(
        partitioner({
          topic,
          partitionMetadata: toPartitionMetadata(partitions),
          message: (message as Outgoing).original,
        }),
      );
  }

  /** Queues before it first yields, so that calls keep their order. */
  async send(batch: TopicMessages[], compression: number | undefined): Promise<RecordMetadata[]> {
    const nowMs = Date.now();
    const byTopic = new Map<Topic, Outgoing[]>();
    for (const { topic: name, messages } of batch) {
      const topic = this.#topic(name, compression);
      const outgoing = byTopic.get(topic) ?? [];
      for (const message of messages) outgoing.push(toOutgoing(message, nowMs));
      if (outgoing.length > 0) byTopic.set(topic, outgoing);
    }
    const results = await Promise.allSettled(
      Array.from(byTopic, async ([topic, outgoing]) => summarize(outgoing, await topic.sendBatch(outgoing))),
    );
    return results.flatMap((result) => {
      if (result.status === 'rejected') throw result.reason;
      return result.value;
    });
  }

  #topic(name: string, type: number | undefined): Topic {
    const key = `${type}:${name}`;
    let topic = this.#topics.get(key);
    if (!topic) {
      const compression = type === undefined ? undefined : CODECS[type];
      if (type !== undefined && typeof compression !== 'string') {
        throw new KafkaJSNonRetriableError(
          `Unknown compression ${JSON.stringify(type)}. Use CompressionTypes.`,
        );
      }
      topic = this.#target.topic(name, { partitioner: this.#partitioner, compression });
      this.#topics.set(key, topic);
    }
    return topic;
  }
}

const toNumber = (value: number | string) => (typeof value === 'string' ? Number(value) : value);

function toOutgoing(original: Message, nowMs: number): Outgoing {
  const { key, value, headers, timestamp } = original;
  return {
    key,
    value,
    headers: headers ? toHeaderList(headers) : undefined,
    timestamp: timestamp ? Number(timestamp) : nowMs,
    original,
  };
}

function toHeaderList(headers: IHeaders): [string, Bytes][] {
  const list: [string, Bytes][] = [];
  for (const [name, values] of Object.entries(headers)) {
    if (Array.isArray(values)) for (const value of values) list.push([name, value]);
    else if (values !== undefined) list.push([name, values]);
  }
  return list;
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
function summarize(outgoing: Outgoing[], deliveries: Delivery[]): RecordMetadata[] {
  const byPartition = new Map<number, RecordMetadata>();
  deliveries.forEach(({ topic, partition, offset, timestamp }, index) => {
    if (byPartition.has(partition)) return;
    byPartition.set(partition, {
      topicName: topic,
      partition,
      errorCode: 0,
      baseOffset: String(offset ?? -1),
      // A delivery's timestamp differs from the one sent only if the broker replaced it.
      logAppendTime: String(timestamp === outgoing[index].timestamp ? -1 : timestamp),
      logStartOffset: '-1',
    });
  });
  return [...byPartition.values()].sort((a, b) => a.partition - b.partition);
}
