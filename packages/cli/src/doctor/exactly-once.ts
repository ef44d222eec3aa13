import { AddOffsetsToTxn, FindCoordinator, KafkaError, OffsetFetch } from '@millrace/protocol';
import type { Probe } from './probe';
import { caution, type Finding, fault, ok } from './report';
import { describeTopic, explainTopicError, OPERATIONS_UNKNOWN } from './topic';

const READ_BIT = 1 << 3;
const GROUP_KEY = 0;

const acl = (operation: string, resource: string, name: string) =>
  `kafka-acls.sh --add --allow-principal User:NAME --operation ${operation} --${resource} ${name}`;

/** Checks what `--exactly-once` needs. It fences no shipper, and changes no offset. */
export async function examineExactlyOnce(
  probe: Probe,
  id: string,
  topic: string | undefined,
): Promise<Finding[]> {
  if (![AddOffsetsToTxn, OffsetFetch].every(({ key }) => probe.connection.versions.has(key)))
    return [fault('API versions', 'Exactly-once shipping needs the transactions of Kafka 2.5 or later.')];
  // A broker checks both rights before it looks at the producer id, so an invalid id tests them harmlessly.
  const { errorCode } = await probe.ask(AddOffsetsToTxn, {
    transactionalId: id,
    producerId: -1n,
    producerEpoch: -1,
    groupId: id,
  });
  const isIdDenied = errorCode === KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
  const isGroupDenied =
    errorCode === KafkaError.GROUP_AUTHORIZATION_FAILED || (isIdDenied && (await isGroupHidden(probe, id)));
  const group = isIdDenied
    ? caution('group', 'Read on it can be checked only once the id may be written.')
    : ok('group', 'may read');
  return [
    isIdDenied
      ? fault('id', `Grant Write on the transactional id: ${acl('Write', 'transactional-id', id)}`)
      : ok('id', 'may write'),
    isGroupDenied ? fault('group', `Grant Read on the group: ${acl('Read', 'group', id)}`) : group,
    topic === undefined
      ? caution('marker topic', 'Name it with -t or --marker-topic, to check it too.')
      : await checkMarkerTopic(probe, topic),
  ];
}

async function isGroupHidden(probe: Probe, key: string): Promise<boolean> {
  const answer = await probe.ask(FindCoordinator, { key, coordinatorKeys: [key], keyType: GROUP_KEY });
  return (answer.coordinators[0] ?? answer).errorCode === KafkaError.GROUP_AUTHORIZATION_FAILED;
}

async function checkMarkerTopic(probe: Probe, name: string): Promise<Finding> {
  const step = 'marker topic';
  const { topic, errorCode } = await describeTopic(probe, name);
  if (errorCode === KafkaError.NONE) {
    const allowed = topic.topicAuthorizedOperations;
    if (allowed === OPERATIONS_UNKNOWN)
      return ok(step, `may see ${name}; the broker does not say who may read`);
    if (allowed & READ_BIT) return ok(step, `may read ${name}`);
  } else if (errorCode !== KafkaError.TOPIC_AUTHORIZATION_FAILED) {
    return fault(step, `${name}: ${explainTopicError(errorCode, name).detail}`);
  }
  return fault(
    step,
    `Name an empty topic with --marker-topic, or grant Read on ${name}: ${acl('Read', 'topic', name)}`,
  );
}
