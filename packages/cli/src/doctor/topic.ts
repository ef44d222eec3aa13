import { InitProducerId, KafkaError, kafkaErrorName, Metadata } from '@millrace/protocol';
import type { Cluster } from './broker';
import type { Probe } from './probe';
import { counted, type Finding, fault, ok } from './report';

type Topic = Cluster['topics'][number];

/** Kafka numbers its ACL operations, and reports the allowed ones as bits. */
const WRITE_BIT = 1 << 4;
export const OPERATIONS_UNKNOWN = -(2 ** 31);
const MAX_LISTED_PARTITIONS = 10;

const grant = (name: string) =>
  `Grant Write on it: kafka-acls.sh --add --allow-principal User:NAME --producer --topic ${name}`;

export async function describeTopic(probe: Probe, name: string) {
  const request = {
    topics: [{ name }],
    allowAutoTopicCreation: false,
    includeTopicAuthorizedOperations: true,
  };
  const [topic] = (await probe.ask(Metadata, request)).topics;
  return { topic, errorCode: topic?.errorCode ?? KafkaError.UNKNOWN_TOPIC_OR_PARTITION };
}

/** Asks about the topic without creating it or writing to it. */
export async function examineTopic(probe: Probe, name: string, isIdempotent: boolean): Promise<Finding[]> {
  const { topic, errorCode } = await describeTopic(probe, name);
  if (errorCode !== KafkaError.NONE) return [explainTopicError(errorCode, name)];
  const rights = checkWriteRight(topic, name);
  const findings = [ok('exists', counted(topic.partitions.length, 'partition')), checkLeaders(topic), rights];
  if (isIdempotent && rights.verdict !== 'FAIL' && (await isIdempotenceDenied(probe))) {
    findings.push(fault('rights', 'Grant IdempotentWrite on the cluster, or set enable.idempotence=false.'));
  }
  return findings;
}

export function explainTopicError(errorCode: number, name: string): Finding {
  switch (errorCode) {
    case KafkaError.UNKNOWN_TOPIC_OR_PARTITION:
      return fault(
        'exists',
        'There is no such topic. Check the name, or create it. ' +
          'The first record creates it only if the cluster has auto.create.topics.enable=true.',
      );
    case KafkaError.TOPIC_AUTHORIZATION_FAILED:
      return fault('rights', `This user may not see the topic, if it exists. ${grant(name)}`);
    default:
      return fault(
        'exists',
        `The broker answered ${kafkaErrorName(errorCode)}. If the topic is new, try again.`,
      );
  }
}

function checkLeaders({ partitions }: Topic): Finding {
  const leaderless = partitions
    .filter(({ leaderId }) => leaderId < 0)
    .map(({ partitionIndex }) => partitionIndex);
  if (leaderless.length === 0) return ok('leaders', 'every partition has one');
  const listed = leaderless.sort((a, b) => a - b).slice(0, MAX_LISTED_PARTITIONS);
  return fault(
    'leaders',
    `None for ${counted(leaderless.length, 'partition')} (${listed.join(', ')}${listed.length < leaderless.length ? ', ...' : ''}). ` +
      'Start the brokers that hold them, and check that each has this listener.',
  );
}

function checkWriteRight({ topicAuthorizedOperations: allowed }: Topic, name: string): Finding {
  if (allowed === OPERATIONS_UNKNOWN)
    return ok('rights', 'may see it; the broker does not say who may write');
  if (allowed & WRITE_BIT) return ok('rights', 'may write');
  return fault('rights', `This user may see the topic, but not write to it. ${grant(name)}`);
}

/** Never with a transactional id, which would fence the producer that is using it. */
async function isIdempotenceDenied(probe: Probe): Promise<boolean> {
  const { errorCode } = await probe.ask(InitProducerId, { transactionalId: null, transactionTimeoutMs: 0 });
  return errorCode === KafkaError.CLUSTER_AUTHORIZATION_FAILED;
}
