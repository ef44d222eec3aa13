import { chosenOptions, importEntry, versionOf } from './checkout';
import { type Message, type OpenDriver, streamArrays } from './driver';

export const open: OpenDriver = async (options, records) => {
  const { Kafka } = await importEntry(options, 'kafkajs');
  const kafka = new Kafka({ brokers: options.brokers.split(',') });
  const producer = kafka.producer({ millrace: chosenOptions(options) });
  await producer.connect();

  const { topic } = options;
  const send = (messages: Message[]): Promise<unknown> => producer.send({ topic, messages });
  return {
    version: versionOf(options),
    stream: (quota) => streamArrays(options, quota, () => records.next(), send),
    send: () => send([records.next()]),
    close: () => producer.disconnect(),
  };
};
