import { refusal, type Settings, toError } from '@millrace/contract';
import { bodyEncoder, type Clock, type Field, Partitioning, type TopicView } from '@millrace/shared-memory';
import { maxBodyBytesOf } from '../options/producer-options';
import { isWhole, show } from '../options/rules';
import { CODECS } from '../options/thread-options';
import type {
  Bytes,
  Interceptor,
  PartitionFunction,
  Serializer,
  ThreadOptions,
  TopicOptions,
} from '../types';
import { tooLarge } from './failures';
import {
  type AnyMessage,
  checkMessage,
  checkPartition,
  checkTimestamp,
  copyOf,
  fieldOf,
  readHeaders,
  reasonOf,
} from './fields';
import { Interception, intercept } from './interception';
import type { PendingSend } from './pending';

/** Falling back to a hash would scatter one key over two partitions. */
const missingPartitioner: PartitionFunction = () => {
  throw new Error(
    'the producer was created with a function, which cannot cross threads. Pass it to attach() too.',
  );
};

/** Reads one topic's messages into pending records. The user's code runs here, once, and before any lock. */
export class RecordSerializer {
  /** Whether the user's code runs for each record, and so may overwrite a buffer that it gave for the last. */
  readonly runsUserCode: boolean;
  /** Whether an interceptor awaits each record's outcome. */
  readonly hearsOutcomes: boolean;
  readonly maxBodyBytes: number;
  readonly #interceptors: readonly Interceptor[] | null;
  readonly #keySerializer: Serializer<never> | null;
  readonly #valueSerializer: Serializer<never> | null;
  readonly #partitioner: PartitionFunction | null;
  readonly #useCrc32: boolean;
  readonly #tag: number;

  constructor(
    private readonly topic: TopicView,
    private readonly clock: Clock,
    private readonly settings: Settings,
    { partitioner: threadPartitioner, interceptors = [] }: ThreadOptions,
    options: TopicOptions<never, never>,
  ) {
    const partitioner = options.partitioner ?? threadPartitioner ?? settings.partitioner;
    const custom = partitioner === 'function' ? missingPartitioner : partitioner;
    this.#interceptors = interceptors.length > 0 ? [...interceptors] : null;
    this.#keySerializer = options.keySerializer ?? null;
    this.#valueSerializer = options.valueSerializer ?? null;
    this.#partitioner = typeof custom === 'function' ? custom : null;
    this.#useCrc32 = partitioner === 'crc32';
    this.#tag = CODECS.indexOf(options.compression ?? settings.compression) + 1;
    this.maxBodyBytes = maxBodyBytesOf(settings);
    this.hearsOutcomes = interceptors.some((interceptor) => interceptor.onOutcome);
    this.runsUserCode =
      (this.#interceptors ?? this.#keySerializer ?? this.#valueSerializer ?? this.#partitioner) !== null;
  }

  /** Checks, serializes and encodes a message. */
  read(record: PendingSend, given: AnyMessage): void {
    checkMessage(given);
    const message = this.#interceptors === null ? given : this.#intercept(record, given);
    const { key: givenKey, value: givenValue, headers: givenHeaders, partition, timestamp } = message;
    const { headers } = record;
    const fields =
      givenHeaders === undefined || givenHeaders === null ? 0 : readHeaders(givenHeaders, headers);
    const key = givenKey === undefined ? null : this.#keyOf(givenKey);
    const value = fieldOf('value', givenValue, this.#valueSerializer);

    if (timestamp === undefined || timestamp === null) {
      this.clock.update();
      record.timestamp = this.clock.nowMs;
    } else record.timestamp = checkTimestamp(timestamp);
    if (partition !== undefined && partition !== null) record.partition = checkPartition(partition);
    else if (this.#partitioner === null) record.partition = Partitioning.sticky;
    else record.partition = this.#askPartitioner(record, key, value, message);
    record.useCrc32 = this.#useCrc32;
    record.tag = this.#tag;

    bodyEncoder.encode(record, key, value, headers, fields);
    if (record.bodyBytes > this.maxBodyBytes) throw this.#tooLarge(record.bodyBytes);
  }

  #intercept(record: PendingSend, message: AnyMessage): AnyMessage {
    const interceptors = this.#interceptors as readonly Interceptor[];
    if (this.hearsOutcomes) record.interception = new Interception(interceptors);
    return intercept(interceptors, this.topic.name, message, record.interception?.seen);
  }

  /** The two serializers may share one buffer, so the key's bytes are copied before the value's are made. */
  #keyOf(given: unknown): Field {
    const key = fieldOf('key', given, this.#keySerializer);
    return this.#keySerializer !== null && this.#valueSerializer !== null ? copyOf(key) : key;
  }

  #askPartitioner(record: PendingSend, key: Field, value: Field, message: AnyMessage): number {
    const { topic } = this;
    if (topic.partitions.length === 0 || topic.isStale) topic.sync();
    if (topic.partitions.length > 0) return this.#choose(key, value, message);
    record.choosePartition = this.#deferPartitioner(key, value, message);
    return Partitioning.deferred;
  }

  /** The function will see copies, because the caller may reuse its buffers as soon as the call returns. */
  #deferPartitioner(key: Field, value: Field, message: AnyMessage): () => number {
    const [keptKey, keptValue] = [copyOf(key), copyOf(value)];
    const kept = { ...message };
    if (kept.key === key) kept.key = keptKey;
    if (kept.value === value) kept.value = keptValue;
    return () => this.#choose(keptKey, keptValue, kept);
  }

  #choose(key: Bytes, value: Bytes, message: AnyMessage): number {
    const { name: topic, partitions } = this.topic;
    let partition: unknown;
    try {
      partition = this.#partitioner?.({ topic, key, value, message, partitions });
    } catch (error) {
      throw refusal('INVALID_PARTITION', `The partitioner failed: ${reasonOf(error)}`, error);
    }
    if (isWhole(partition, 0, partitions.length - 1)) return partition | 0;
    throw refusal(
      'INVALID_PARTITION',
      `The partitioner must return one of the partitions of "${topic}", 0 to ${partitions.length - 1}, but gave ${show(partition)}.`,
    );
  }

  #tooLarge(bodyBytes: number): Error {
    return toError(tooLarge(this.topic, bodyBytes, this.maxBodyBytes, this.settings));
  }
}
