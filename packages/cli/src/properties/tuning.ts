import type { ProducerOptions } from 'millrace';
import { badProperty, choose, type Property, toBoolean, toNumber } from './property';

type Translate = (property: Property) => Partial<ProducerOptions>;

const number =
  (option: keyof ProducerOptions): Translate =>
  (property) => ({ [option]: toNumber(property) });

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
  'client.id': ({ value }) => ({ clientId: value }),
  acks,
  'request.required.acks': acks,
  'enable.idempotence': (property) => ({ idempotent: toBoolean(property) }),
  'linger.ms': number('lingerMs'),
  'queue.buffering.max.ms': number('lingerMs'),
  'batch.size': number('batchBytes'),
  'buffer.memory': number('bufferBytes'),
  'queue.buffering.max.kbytes': (property) => ({ bufferBytes: toNumber(property) * 1024 }),
  'max.request.size': number('maxRequestBytes'),
  'message.max.bytes': number('maxRequestBytes'),
  'max.block.ms': number('maxBlockMs'),
  'request.timeout.ms': number('requestTimeoutMs'),
  'delivery.timeout.ms': deliveryTimeout,
  'message.timeout.ms': deliveryTimeout,
  'metadata.max.age.ms': number('metadataMaxAgeMs'),
  'topic.metadata.refresh.interval.ms': number('metadataMaxAgeMs'),
  'allow.auto.create.topics': (property) => ({ allowAutoTopicCreation: toBoolean(property) }),
  'compression.type': compression,
  'compression.codec': compression,
  'transactional.id': ({ value }) => ({ transactionalId: value }),
  'transaction.timeout.ms': number('transactionTimeoutMs'),
  // Ignoring a partitioner would send keys to other partitions, so one that we lack is refused.
  partitioner: (property) => ({
    partitioner: choose(property, {
      murmur2_random: 'murmur2',
      murmur2: 'murmur2',
      consistent_random: 'crc32',
      consistent: 'crc32',
      crc32: 'crc32',
    } as const),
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
