import { npmPeers, pinned } from '../../lib/peers';
import { kafkaJsCalls, type OpenDriver, RETRY_MS, transactionalIdOf } from './driver';

export const open: OpenDriver = async (options, records) => {
  const { Kafka, Partitioners, logLevel } = npmPeers()('kafkajs');
  const kafka = new Kafka({ brokers: options.brokers.split(','), logLevel: logLevel.NOTHING });
  const producer = kafka.producer({
    idempotent: true,
    retry: { initialRetryTime: RETRY_MS, retries: 100 },
    transactionalId: transactionalIdOf(options),
    createPartitioner: Partitioners.DefaultPartitioner,
  });
  await producer.connect();
  return { version: pinned.kafkajs, ...kafkaJsCalls(producer, options, records) };
};
