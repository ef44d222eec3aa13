import { refusal, type Settings, toError } from '@millrace/contract';
import {
  bodyEncoder,
  type Clock,
  type Field,
  MAX_BYTES_PER_CHAR,
  Partitioning,
  Placement,
  type TopicView,
} from '@millrace/shared-memory';
import { maxBodyBytesOf } from '../options/producer-options';
import { isWhole, show } from '../options/rules';
import { CODECS } from '../options/thread-options';
import type { Bytes, PartitionFunction, ThreadOptions, TopicOptions } from '../types';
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

/** A serializer of `millrace/schema-registry` has this method, and reuses the memory of the bytes that it is given. */
const TAKE_BACK = Symbol.for('millrace.takeBack');
type TakingBack = { [TAKE_BACK]?: (bytes: Field) => void };

export type RecordSerializer = ReturnType<typeof createRecordSerializer>;

/**
 * Reads one topic's messages into pending records. The user's code runs here, once, and before any lock. It is a
 * closure because V8 compiles captured values as constants.
 */
export function createRecordSerializer(
  topic: TopicView,
  clock: Clock,
  settings: Settings,
  threadOptions: ThreadOptions,
  options: TopicOptions<never, never>,
) {
  const { encode } = bodyEncoder;
  const interceptors = [...(threadOptions.interceptors ?? [])];
  const hasInterceptors = interceptors.length > 0;
  const keySerializer = options.keySerializer ?? null;
  const valueSerializer = options.valueSerializer ?? null;
  const chosen = options.partitioner ?? threadOptions.partitioner ?? settings.partitioner;
  const custom = chosen === 'function' ? missingPartitioner : chosen;
  const partitioner = typeof custom === 'function' ? custom : null;
  const useCrc32 = chosen === 'crc32';
  const tag = CODECS.indexOf(options.compression ?? settings.compression) + 1;
  const maxBodyBytes = maxBodyBytesOf(settings);
  const surelyFitsBytes = Math.floor(maxBodyBytes / MAX_BYTES_PER_CHAR);
  /** Whether an interceptor awaits each record's outcome. */
  const hearsOutcomes = interceptors.some((interceptor) => interceptor.onOutcome);
  /** Whether the user's code runs for each record, and so may overwrite a buffer that it gave for the last. */
  const runsUserCode = hasInterceptors || (keySerializer ?? valueSerializer ?? partitioner) !== null;
  /** Of the user's code, only a partitioner sees a serialized value, and it may keep one. */
  const takeBack = (partitioner === null && (valueSerializer as TakingBack | null)?.[TAKE_BACK]) || null;
  let lastRecord: PendingSend | null = null;
  let lastValue: Field = null;

  /** Checks, serializes and encodes a message. */
  function read(record: PendingSend, given: AnyMessage): void {
    checkMessage(given);
    const message = hasInterceptors ? passInterceptors(record, given) : given;
    const { key: givenKey, value: givenValue, headers: givenHeaders, partition, timestamp } = message;
    const { headers } = record;
    const fields =
      givenHeaders === undefined || givenHeaders === null ? 0 : readHeaders(givenHeaders, headers);
    // Once a value is encoded, only its record's `long` can refer to it. That may be so during a send within a send.
    if (takeBack !== null && lastRecord !== null && lastRecord.long !== lastValue)
      takeBack.call(valueSerializer, lastValue);
    const key = givenKey === undefined ? null : keyOf(givenKey);
    const value = fieldOf('value', givenValue, valueSerializer);

    if (timestamp === undefined || timestamp === null) {
      clock.update();
      record.timestamp = clock.nowMs;
    } else record.timestamp = checkTimestamp(timestamp);
    if (partition !== undefined && partition !== null) record.partition = checkPartition(partition);
    else if (partitioner === null) record.partition = Partitioning.sticky;
    else record.partition = askPartitioner(record, key, value, message);
    record.placement = record.partition >= 0 ? record.partition : Placement.decided;
    record.useCrc32 = useCrc32;
    record.tag = tag;

    encode(record, key, value, headers, fields);
    if (takeBack !== null) {
      lastRecord = record;
      lastValue = value;
    }
    if (record.bodyBytes > surelyFitsBytes) checkSize(record);
  }

  function checkSize(record: PendingSend): void {
    bodyEncoder.measureText(record);
    if (record.bodyBytes > maxBodyBytes)
      throw toError(tooLarge(topic, record.bodyBytes, maxBodyBytes, settings));
  }

  function passInterceptors(record: PendingSend, message: AnyMessage): AnyMessage {
    if (hearsOutcomes) record.interception = new Interception(interceptors);
    return intercept(interceptors, topic.name, message, record.interception?.seen);
  }

  /** The two serializers may share one buffer, so the key's bytes are copied before the value's are made. */
  function keyOf(given: unknown): Field {
    const key = fieldOf('key', given, keySerializer);
    return keySerializer !== null && valueSerializer !== null ? copyOf(key) : key;
  }

  function askPartitioner(record: PendingSend, key: Field, value: Field, message: AnyMessage): number {
    if (topic.partitions.length === 0 || topic.isStale) topic.sync();
    if (topic.partitions.length > 0) return choose(key, value, message);
    record.choosePartition = deferPartitioner(key, value, message);
    return Partitioning.deferred;
  }

  /** The function will see copies, because the caller may reuse its buffers as soon as the call returns. */
  function deferPartitioner(key: Field, value: Field, message: AnyMessage): () => number {
    const [keptKey, keptValue] = [copyOf(key), copyOf(value)];
    const kept = { ...message };
    if (kept.key === key) kept.key = keptKey;
    if (kept.value === value) kept.value = keptValue;
    return () => choose(keptKey, keptValue, kept);
  }

  function choose(key: Bytes, value: Bytes, message: AnyMessage): number {
    const { name, partitions } = topic;
    let partition: unknown;
    try {
      partition = partitioner?.({ topic: name, key, value, message, partitions });
    } catch (error) {
      throw refusal('INVALID_PARTITION', `The partitioner failed: ${reasonOf(error)}`, error);
    }
    if (isWhole(partition, 0, partitions.length - 1)) return partition | 0;
    throw refusal(
      'INVALID_PARTITION',
      `The partitioner must return one of the partitions of "${name}", 0 to ${partitions.length - 1}, but gave ${show(partition)}.`,
    );
  }

  return { read, maxBodyBytes, runsUserCode };
}
