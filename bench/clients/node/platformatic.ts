import { npmPeers, pinned } from '../../lib/peers';
import { type OpenDriver, streamArrays } from './driver';

export const open: OpenDriver = async (options, records) => {
  const { Producer, ProduceAcks, stringSerializers } = npmPeers()('@platformatic/kafka');
  const { topic } = options;
  const producer = new Producer({
    clientId: 'bench',
    bootstrapBrokers: options.brokers.split(','),
    idempotent: true,
    acks: ProduceAcks.ALL,
    ...(options.compression && { compression: options.compression }),
    ...(options.text && { serializers: stringSerializers }),
  });
  await producer.initIdempotentProducer({});

  function next(): object {
    const { key, value, headers } = records.next();
    return { topic, key, value, headers };
  }

  return {
    version: pinned['@platformatic/kafka'],
    stream: (quota) => streamArrays(options, quota, next, (messages) => producer.send({ messages })),
    send: () => producer.send({ messages: [next()] }),
    close: () => producer.close(),
  };
};
