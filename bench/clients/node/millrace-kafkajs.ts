import { chosenOptions, importEntry, versionOf } from './checkout';
import { kafkaJsCalls, type OpenDriver } from './driver';

export const open: OpenDriver = async (options, records) => {
  const { Kafka } = await importEntry(options, 'kafkajs');
  const kafka = new Kafka({ brokers: options.brokers.split(',') });
  const producer = kafka.producer({ millrace: chosenOptions(options) });
  await producer.connect();
  return { version: versionOf(options), ...kafkaJsCalls(producer, options, records) };
};
