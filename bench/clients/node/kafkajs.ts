import { npmPeers, pinned } from '../../lib/peers';
import { type Message, type OpenDriver, streamArrays } from './driver';

export const open: OpenDriver = async (options, records) => {
  const load = npmPeers();
  const { Kafka, CompressionCodecs, CompressionTypes, Partitioners, logLevel } = load('kafkajs');
  // KafkaJS leaves lz4 to a plug-in. This one is native, and runs off the event loop.
  CompressionCodecs[CompressionTypes.LZ4] = () => {
    const { compressFrame } = load('lz4-napi');
    return { compress: (encoder: { buffer: Buffer }) => compressFrame(encoder.buffer) };
  };
  const kafka = new Kafka({ brokers: options.brokers.split(','), logLevel: logLevel.ERROR });
  const producer = kafka.producer({ idempotent: true, createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();

  const { topic } = options;
  const compression = options.compression ? CompressionTypes.LZ4 : CompressionTypes.None;
  const send = (messages: Message[]): Promise<unknown> =>
    producer.send({ topic, acks: -1, compression, messages });
  return {
    version: pinned.kafkajs,
    stream: (quota) => streamArrays(options, quota, () => records.next(), send),
    send: () => send([records.next()]),
    close: () => producer.disconnect(),
  };
};
