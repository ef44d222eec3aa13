import { COMPRESSION_LEVELS, type Compression } from '@millrace/contract';
import type { ProducerOptions } from 'millrace';
import { badProperty, choose, type Property, toBoolean, toNumber, type Warn } from './property';

export interface CommandOptions extends ProducerOptions {
  /**
   * Set for librdkafka's partitioners that hash a missing key as an empty one, so that all such records go to
   * one partition. The command must place them, and must not pass this to `createProducer`.
   */
  keylessHash?: number;
}

const MURMUR2_OF_NOTHING = 0x106e08d9;
const CRC32_OF_NOTHING = 0;

type Translate = (property: Property, warn: Warn) => Partial<CommandOptions>;

const number =
  (option: keyof ProducerOptions): Translate =>
  (property) => ({ [option]: toNumber(property) });

const KIB = 1024;
const GIB = 1024 ** 3;
const MAX_INT32 = 2 ** 31 - 1;

/** Other clients take sizes that millrace does not, so a size outside our range becomes the nearest within it. */
const bytes =
  (option: keyof ProducerOptions, least: number, unit = 1): Translate =>
  (property, warn) => {
    const wanted = toNumber(property) * unit;
    const nearest = Math.min(Math.max(wanted, least), GIB);
    if (nearest !== wanted) {
      warn(
        `${property.origin}: ${property.name} is beyond millrace's range, and is taken as ${nearest / unit}.`,
      );
    }
    return { [option]: nearest };
  };

/** Timers count whole milliseconds. */
const linger: Translate = (property) => ({ lingerMs: Math.ceil(toNumber(property)) });
/** For librdkafka, -1 and 0 mean that only errors cause a refresh. */
const refreshInterval: Translate = (property) => ({
  metadataMaxAgeMs: (property.value !== '-1' && toNumber(property)) || MAX_INT32,
});
const brokers: Translate = ({ value }) => ({ brokers: value });
const acks: Translate = (property) => ({
  acks: choose(property, { all: 'all', '-1': -1, 0: 0, 1: 1 } as const),
});
const compression: Translate = (property) => ({
  compression: choose(property, {
    none: 'none',
    gzip: 'gzip',
    snappy: 'snappy',
    lz4: 'lz4',
    zstd: 'zstd',
  } as const),
});
/** Zero is librdkafka's word for never. */
const deliveryTimeout: Translate = (property) => ({ deliveryTimeoutMs: toNumber(property) || Infinity });

/** The properties that are not about security, by Java's name and then librdkafka's. */
export const TUNING: Record<string, Translate> = {
  'bootstrap.servers': brokers,
  'metadata.broker.list': brokers,
  addresses: (property) => {
    const pairs = property.value.split(',').map((pair) => pair.split('='));
    if (pairs.every(({ length }) => length === 2)) return { addresses: Object.fromEntries(pairs) };
    throw badProperty(property, 'must look like kafka-1:9092=localhost:19092,kafka-2:9092=localhost:29092.');
  },
  'client.id': ({ value }) => ({ clientId: value }),
  acks,
  'request.required.acks': acks,
  'enable.idempotence': (property) => ({ idempotent: toBoolean(property) }),
  'linger.ms': linger,
  'queue.buffering.max.ms': linger,
  'batch.size': bytes('batchBytes', 1),
  'buffer.memory': bytes('bufferBytes', 64 * KIB),
  'queue.buffering.max.kbytes': bytes('bufferBytes', 64 * KIB, KIB),
  'max.request.size': bytes('maxRequestBytes', KIB),
  'message.max.bytes': bytes('maxRequestBytes', KIB),
  'max.block.ms': number('maxBlockMs'),
  'request.timeout.ms': number('requestTimeoutMs'),
  'delivery.timeout.ms': deliveryTimeout,
  'message.timeout.ms': deliveryTimeout,
  'metadata.max.age.ms': number('metadataMaxAgeMs'),
  'topic.metadata.refresh.interval.ms': refreshInterval,
  'allow.auto.create.topics': (property) => ({ allowAutoTopicCreation: toBoolean(property) }),
  'compression.type': compression,
  'compression.codec': compression,
  // A level means something only once the codec is known.
  'compression.level': () => ({}),
  'compression.gzip.level': () => ({}),
  'compression.zstd.level': () => ({}),
  'transactional.id': ({ value }) => ({ transactionalId: value }),
  'transaction.timeout.ms': number('transactionTimeoutMs'),
  // Ignoring a partitioner would send keys to other partitions, so one that we lack is refused.
  partitioner: (property) =>
    choose<Partial<CommandOptions>>(property, {
      murmur2_random: { partitioner: 'murmur2' },
      murmur2: { partitioner: 'murmur2', keylessHash: MURMUR2_OF_NOTHING },
      consistent_random: { partitioner: 'crc32' },
      consistent: { partitioner: 'crc32', keylessHash: CRC32_OF_NOTHING },
      crc32: { partitioner: 'crc32' },
    }),
  'partitioner.class': (property) => {
    if (/^org\.apache\.kafka\..*\.DefaultPartitioner$/.test(property.value))
      return { partitioner: 'murmur2' };
    throw badProperty(
      property,
      "names Java code, which cannot run here. Remove it to place keys as Java's default partitioner does.",
    );
  },
};

/** librdkafka has one level for all codecs, and Java one for each. */
export function compressionLevelFrom(
  properties: Property[],
  codec: Compression = 'none',
  warn: Warn,
): Pick<ProducerOptions, 'compressionLevel'> {
  const property = properties.findLast(({ name }) =>
    ['compression.level', `compression.${codec}.level`].includes(name),
  );
  if (!property) return {};
  const isNegative = property.value.startsWith('-');
  const level = (isNegative ? -1 : 1) * toNumber({ ...property, value: property.value.slice(+isNegative) });
  // -1 means the codec's default, except in Java's zstd level, where it is a level like any other.
  if (level === -1 && property.name !== 'compression.zstd.level') return {};
  const levels = COMPRESSION_LEVELS[codec];
  if (levels) return { compressionLevel: Math.min(level, levels[1]) };
  warn(`${property.origin}: ${property.name} has no effect with compression ${codec}.`);
  return {};
}
