// Not simulated: transactional ids. Without one, Kafka too answers every request with a new id.
import { InitProducerId, KafkaError } from '@millrace/protocol';
import { defineHandler } from '../handler';
import { NO_TRANSACTIONS } from './find-coordinator';

export const initProducerId = defineHandler(InitProducerId, ({ transactionalId }, { cluster }) => {
  if (transactionalId !== null) {
    cluster.warnOnce(NO_TRANSACTIONS.errorMessage);
    return {
      reply: { throttleTimeMs: 0, errorCode: NO_TRANSACTIONS.errorCode, producerId: -1n, producerEpoch: -1 },
    };
  }
  const producerId = cluster.nextProducerId++;
  return { reply: { throttleTimeMs: 0, errorCode: KafkaError.NONE, producerId, producerEpoch: 0 } };
});
