import { npmPeers, pinned } from '../../lib/peers';
import { kafkaJsCalls, type OpenDriver, transactionalIdOf } from './driver';

export const open: OpenDriver = async (options, records) => {
  const load = npmPeers();
  const { Kafka, CompressionCodecs, CompressionTypes, Partitioners, logLevel } = load('kafkajs');
  // KafkaJS leaves lz4 to a plug-in. This one is native, and runs off the event loop.
  CompressionCodecs[CompressionTypes.LZ4] = () => {
    const { compressFrame } = load('lz4-napi');
    return { compress: (encoder: { buffer: Buffer }) => compressFrame(encoder.buffer) };
  };
  const kafka = new Kafka({ brokers: options.brokers.split(','), logLevel: logLevel.ERROR });
  const producer = kafka.producer({
    idempotent: true,
    transactionalId: transactionalIdOf(options),
    createPartitioner: Partitioners.DefaultPartitioner,
  });
  await producer.connect();
  const compression = options.compression && CompressionTypes.LZ4;
  return { version: pinned.kafkajs, ...kafkaJsCalls(producer, options, records, compression) };
};
