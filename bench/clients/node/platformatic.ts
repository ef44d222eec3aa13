import { npmPeers, pinned } from '../../lib/peers';
import { arrayOf, type OpenDriver, RETRY_MS, streamArrays, transactionalIdOf } from './driver';

export const open: OpenDriver = async (options, records) => {
  const { Producer, ProduceAcks, stringSerializers } = npmPeers()('@platformatic/kafka');
  const { topic } = options;
  const producer = new Producer({
    clientId: 'bench',
    bootstrapBrokers: options.brokers.split(','),
    idempotent: true,
    retryDelay: RETRY_MS,
    retries: 100,
    transactionalId: transactionalIdOf(options),
    acks: ProduceAcks.ALL,
    ...(options.text && { serializers: stringSerializers }),
  });
  if (options.awaited !== 'transaction') await producer.initIdempotentProducer({});

  function next(): object {
    const { key, value, headers } = records.next();
    return { topic, key, value, headers };
  }

  return {
    version: pinned['@platformatic/kafka'],
    stream: (quota) => streamArrays(options, quota, next, (messages) => producer.send({ messages })),
    send: () => producer.send({ messages: [next()] }),
    sendBatch: (count) => producer.send({ messages: arrayOf(count, next) }),
    async transact() {
      const transaction = await producer.beginTransaction();
      await transaction.send({ messages: [next()] });
      await transaction.commit();
    },
    close: () => producer.close(),
  };
};
