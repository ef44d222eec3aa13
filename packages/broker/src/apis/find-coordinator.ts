// Not simulated: transactions and consumer groups. Both start here, and are refused with the
// errors that clients take as final; with any other, some retry until they time out.
import { FindCoordinator, KafkaError } from '@millrace/protocol';
import { defineHandler } from '../handler';

const TRANSACTION_KEY = 1;

export const NO_TRANSACTIONS = {
  errorCode: KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
  errorMessage: 'The embedded broker does not simulate transactions. Use real Kafka, or no transactional id.',
};

const NO_GROUPS = {
  errorCode: KafkaError.GROUP_AUTHORIZATION_FAILED,
  errorMessage: 'The embedded broker does not simulate consumer groups. Assign partitions directly.',
};

export const findCoordinator = defineHandler(FindCoordinator, ({ keyType, coordinatorKeys }, { cluster }) => {
  const refusal = keyType === TRANSACTION_KEY ? NO_TRANSACTIONS : NO_GROUPS;
  cluster.warnOnce(refusal.errorMessage);
  const nobody = { ...refusal, nodeId: -1, host: '', port: -1 };
  return { reply: { ...nobody, coordinators: coordinatorKeys.map((key) => ({ key, ...nobody })) } };
});
