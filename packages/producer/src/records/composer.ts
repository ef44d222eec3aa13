import { refusal, type Settings } from '@millrace/contract';
import { type Clock, HeaderMemo, hashKey, KEYLESS } from '@millrace/shared-memory';
import { isWhole, show } from '../options/rules';
import { CODECS } from '../options/thread-options';
import type { Route } from '../session/route';
import type { Bytes, Message, Partitioner, PartitionFunction, Serializer, TopicOptions } from '../types';
import {
  checkMessage,
  checkPartition,
  checkTimestamp,
  copyOf,
  fieldOf,
  reasonOf,
  setHeaders,
} from './fields';
import { Choice, type Outgoing } from './outgoing';

export type AnyMessage = Message<unknown, unknown>;

/** Falling back to a hash would scatter one key over two partitions. */
const missingPartitioner: PartitionFunction = () => {
  throw new Error(
    'the producer was created with a function, which cannot cross threads. Pass it to attach() too.',
  );
};

/** Turns one topic's messages into records. All of the user's code runs here, before any lock. */
export class Composer {
  /** Whether a record's bytes may be a scratch buffer that the next record overwrites. */
  readonly hasSerializer: boolean;
  readonly runsUserCode: boolean;
  readonly useCrc32: boolean;
  /** See `Batch.tag`. */
  readonly tag: number;
  readonly headerMemo = new HeaderMemo();
  readonly #keySerializer: Serializer<never> | null;
  readonly #valueSerializer: Serializer<never> | null;
  readonly #partitioner: PartitionFunction | null;

  constructor(
    private readonly route: Route,
    private readonly clock: Clock,
    settings: Settings,
    options: TopicOptions<never, never>,
    threadPartitioner: Partitioner | undefined,
  ) {
    const partitioner = options.partitioner ?? threadPartitioner ?? settings.partitioner;
    const custom = partitioner === 'function' ? missingPartitioner : partitioner;
    this.#partitioner = typeof custom === 'function' ? custom : null;
    this.useCrc32 = partitioner === 'crc32';
    this.#keySerializer = options.keySerializer ?? null;
    this.#valueSerializer = options.valueSerializer ?? null;
    this.hasSerializer = this.#keySerializer !== null || this.#valueSerializer !== null;
    this.runsUserCode = this.hasSerializer || this.#partitioner !== null;
    this.tag = CODECS.indexOf(options.compression ?? settings.compression) + 1;
  }

  compose(record: Outgoing, message: AnyMessage): void {
    checkMessage(message);
    const { key, headers, partition, timestamp } = message;
    record.key = key === undefined ? null : fieldOf('key', key, this.#keySerializer);
    if (this.#keySerializer !== null && this.#valueSerializer !== null) record.key = copyOf(record.key);
    record.value = fieldOf('value', message.value, this.#valueSerializer);
    record.headerFields = 0;
    if (headers !== undefined && headers !== null) {
      setHeaders(record, headers);
      record.encodedHeaders = this.headerMemo.recall(record);
    }
    if (timestamp === undefined || timestamp === null) {
      this.clock.update();
      record.timestamp = this.clock.nowMs;
    } else record.timestamp = checkTimestamp(timestamp);
    record.route = this.route;
    record.tag = this.tag;
    if (partition !== undefined && partition !== null) record.partition = checkPartition(partition);
    else if (this.#partitioner === null) this.#hash(record);
    else this.#askPartitioner(record, message);
    record.measure(false);
    if (this.route.hasWideText) this.#measureWideText(record);
  }

  #hash(record: Outgoing): void {
    const hash = hashKey(record.key, this.useCrc32);
    record.partition = hash === KEYLESS ? Choice.keyless : Choice.hashed;
    record.hash = hash | 0;
    record.useCrc32 = this.useCrc32;
  }

  /** Expects each record to be like the last, since a wrong guess of ASCII costs a second write. */
  #measureWideText(record: Outgoing): void {
    const guessed = record.bodyBytes;
    record.measure(true);
    this.route.hasWideText = record.bodyBytes !== guessed;
  }

  #askPartitioner(record: Outgoing, message: AnyMessage): void {
    this.route.sync();
    if (this.route.partitions.length > 0) record.partition = this.#choose(record.key, record.value, message);
    else this.#deferPartitioner(record, message);
  }

  #deferPartitioner(record: Outgoing, message: AnyMessage): void {
    const key = copyOf(record.key);
    const value = copyOf(record.value);
    const kept = { ...message };
    if (kept.key === record.key) kept.key = key;
    if (kept.value === record.value) kept.value = value;
    record.partition = Choice.deferred;
    record.choose = () => this.#choose(key, value, kept);
  }

  #choose(key: Bytes, value: Bytes, message: AnyMessage): number {
    const { name: topic, partitions } = this.route;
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
}
