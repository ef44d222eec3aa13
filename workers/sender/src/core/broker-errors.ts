import { type BrokerAddress, type ErrorCode, type Failure, failure, formatAddress } from '@millrace/contract';
import { type Api, isRetriable, KafkaError, type KafkaErrorName, kafkaErrorName } from '@millrace/protocol';

/** `split` and `findBadRecords` are for answers about the records. `fail` and `fatal` are about all else. */
export type Action =
  'retry' | 'refreshAndRetry' | 'resequence' | 'split' | 'findBadRecords' | 'fail' | 'fatal';

export interface ProduceRule {
  action: Action;
  /** Whether this attempt may have been written. */
  unknown: boolean;
}

function rules(action: Action, unknown: boolean, names: KafkaErrorName[]): [number, ProduceRule][] {
  return names.map((name) => [KafkaError[name], { action, unknown }]);
}

const PRODUCE_RULES = new Map<number, ProduceRule>([
  ...rules('retry', true, ['REQUEST_TIMED_OUT', 'NOT_ENOUGH_REPLICAS_AFTER_APPEND']),
  // Each of these can also arise after the append, while the leader waits for its replicas.
  ...rules('refreshAndRetry', true, [
    'NETWORK_EXCEPTION',
    'NOT_LEADER_OR_FOLLOWER',
    'UNKNOWN_TOPIC_OR_PARTITION',
    'KAFKA_STORAGE_ERROR',
  ]),
  ...rules('refreshAndRetry', false, [
    'LEADER_NOT_AVAILABLE',
    'REPLICA_NOT_AVAILABLE',
    'FENCED_LEADER_EPOCH',
    'UNKNOWN_TOPIC_ID',
    'INCONSISTENT_TOPIC_ID',
  ]),
  ...rules('retry', false, ['NOT_ENOUGH_REPLICAS', 'CONCURRENT_TRANSACTIONS', 'CORRUPT_MESSAGE']),
  ...rules('split', false, ['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE']),
  ...rules('findBadRecords', false, ['INVALID_RECORD', 'INVALID_TIMESTAMP']),
  ...rules('fail', false, [
    'INVALID_TOPIC_EXCEPTION',
    'INVALID_REQUIRED_ACKS',
    'TOPIC_AUTHORIZATION_FAILED',
    'UNSUPPORTED_FOR_MESSAGE_FORMAT',
    'UNSUPPORTED_COMPRESSION_TYPE',
    'TRANSACTION_ABORTABLE',
    'INVALID_TXN_STATE',
  ]),
  ...rules('resequence', false, [
    'OUT_OF_ORDER_SEQUENCE_NUMBER',
    'UNKNOWN_PRODUCER_ID',
    'INVALID_PRODUCER_EPOCH',
  ]),
  ...rules('fatal', false, [
    'CLUSTER_AUTHORIZATION_FAILED',
    'UNSUPPORTED_VERSION',
    'INVALID_PRODUCER_ID_MAPPING',
    'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
    'PRODUCER_FENCED',
  ]),
]);

/** Of a code that the table lacks, only Kafka's own word on whether it is retriable is known. */
export function produceRule(code: number): ProduceRule {
  return PRODUCE_RULES.get(code) ?? { action: isRetriable(code) ? 'refreshAndRetry' : 'fail', unknown: true };
}

const FENCED_REMEDY =
  'This producer is fenced and can write nothing more: another took its transactionalId, ' +
  'or a transaction outlived transactionTimeoutMs. Close it.';

const REMEDIES: Partial<Record<KafkaErrorName, string>> = {
  UNKNOWN_TOPIC_OR_PARTITION: 'Create the topic, or check its name.',
  UNKNOWN_TOPIC_ID: 'The topic was deleted: create it again.',
  LEADER_NOT_AVAILABLE: 'Check that the brokers which hold it are running.',
  MESSAGE_TOO_LARGE: "Send a smaller record, or raise the topic's max.message.bytes.",
  RECORD_LIST_TOO_LARGE: "Send a smaller record, or raise the topic's segment.bytes.",
  NOT_ENOUGH_REPLICAS: "Bring the topic's replicas back, or lower its min.insync.replicas.",
  THROTTLING_QUOTA_EXCEEDED: 'Send more slowly, or raise the quota.',
  TOPIC_AUTHORIZATION_FAILED: 'Grant this user Write on the topic.',
  GROUP_AUTHORIZATION_FAILED: 'Grant this user Read on the group.',
  CLUSTER_AUTHORIZATION_FAILED:
    'Grant this user Write on a topic (IdempotentWrite on the cluster before Kafka 2.8).',
  TRANSACTIONAL_ID_AUTHORIZATION_FAILED: 'Grant this user Write on the transactional id.',
  INVALID_TIMESTAMP: "Check the record's timestamp, which is in milliseconds, against the topic's limits.",
  INVALID_RECORD: 'Correct the record. A compacted topic needs a key on each.',
  UNSUPPORTED_COMPRESSION_TYPE: 'Choose another compression.',
  OUT_OF_ORDER_SEQUENCE_NUMBER:
    'The broker lacks an earlier batch or has lost track of this producer, so a retry could duplicate or reorder these records. Send them again if that is acceptable.',
  INVALID_TRANSACTION_TIMEOUT: "Lower transactionTimeoutMs to the broker's transaction.max.timeout.ms.",
  INVALID_PRODUCER_EPOCH:
    'The transaction outlived transactionTimeoutMs, or another producer took its transactionalId.',
  PRODUCER_FENCED: FENCED_REMEDY,
};

const OWN_CODES: Partial<Record<KafkaErrorName, ErrorCode>> = {
  MESSAGE_TOO_LARGE: 'RECORD_TOO_LARGE',
  PRODUCER_FENCED: 'FENCED',
};

export function brokerFailure(kafkaCode: number, subject: string, detail?: string | null): Failure {
  const kafkaError = kafkaErrorName(kafkaCode) as KafkaErrorName;
  const remedy = REMEDIES[kafkaError] ?? "The broker's log may say more.";
  return {
    code: OWN_CODES[kafkaError] ?? 'BROKER_ERROR',
    message: `${subject}: the broker answered ${kafkaError} (${kafkaCode})${detail ? `, ${JSON.stringify(detail)}` : ''}. ${remedy}`,
    written: 'no',
    kafkaError,
    kafkaCode,
  };
}

/** A group's offsets need another right on their topic than records do. */
export function offsetsDenied(subject: string): Failure {
  const denied = brokerFailure(KafkaError.TOPIC_AUTHORIZATION_FAILED, subject);
  return { ...denied, message: denied.message.replace('Write on the topic', "Read on the offsets' topic") };
}

/** Restates any answer that shows the producer to be fenced. */
export function fencedBy(answer: Failure, subject: string): Failure {
  const message = `${subject}: the broker answered ${answer.kafkaError} (${answer.kafkaCode}). ${FENCED_REMEDY}`;
  return { ...answer, code: 'FENCED', message };
}

const WAYS_TO_AVOID = {
  idempotence:
    'Set idempotent: false (enable.idempotence=false) to write without it. A retry may then store a record twice.',
  transactions: 'Remove transactionalId to write without it.',
  sendOffsets: "Commit the offsets with the consumer, and do not call the transaction's sendOffsets.",
  committedOffsets: 'Kafka has it from release 2.5.',
};

export type Feature = keyof typeof WAYS_TO_AVOID;

/** The failure for a broker that offers no version of an API that we speak. */
export function missingApi(address: BrokerAddress, api: Api, neededFor: Feature): Failure {
  const message =
    `Broker ${formatAddress(address)} does not offer ${api.name} in versions ${api.minVersion} to ` +
    `${api.maxVersion}, which is needed for ${neededFor}. ${WAYS_TO_AVOID[neededFor]}`;
  return {
    ...failure('BROKER_ERROR', message),
    kafkaError: 'UNSUPPORTED_VERSION',
    kafkaCode: KafkaError.UNSUPPORTED_VERSION,
  };
}
