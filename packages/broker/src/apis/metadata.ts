// Not simulated: replicas (a leader is its partition's only one), racks, authorization, stale views,
// and the moment in which a new topic has no leader yet.
import { KafkaError, Metadata, type ReplyOf } from '@millrace/protocol';
import { isTopicName } from '../checks';
import type { Cluster } from '../cluster';
import { defineHandler } from '../handler';
import { NO_LEADER } from '../partition';
import type { Topic } from '../store';

type TopicReply = ReplyOf<typeof Metadata>['topics'][number];

export const metadata = defineHandler(Metadata, (request, { cluster }) => {
  const { nodes, store } = cluster;
  const topics =
    request.topics?.map((wanted) => lookUp(cluster, wanted, request.allowAutoTopicCreation)) ??
    [...store.topics.values()].map(describe);
  const brokers = nodes.map((node) => node.endpoint);
  return { reply: { brokers, clusterId: 'millrace-embedded', controllerId: nodes[0].id, topics } };
});

function lookUp(
  { store, settings }: Cluster,
  { name, topicId }: { name: string | null; topicId: string | null },
  mayCreate: boolean,
): TopicReply {
  const refuse = (errorCode: number): TopicReply => ({
    errorCode,
    name,
    topicId,
    isInternal: false,
    partitions: [],
  });
  const topic = topicId === null ? store.topics.get(name ?? '') : store.topicsById.get(topicId);
  if (topic) return describe(topic);
  if (topicId !== null) return refuse(KafkaError.UNKNOWN_TOPIC_ID);
  if (!isTopicName(name)) return refuse(KafkaError.INVALID_TOPIC_EXCEPTION);
  if (!mayCreate || !settings.autoCreateTopics) return refuse(KafkaError.UNKNOWN_TOPIC_OR_PARTITION);
  if (!store.hasRoomFor(settings.partitions)) return refuse(KafkaError.POLICY_VIOLATION);
  return describe(store.createTopic(name, settings.partitions));
}

function describe({ name, id, partitions }: Topic): TopicReply {
  return {
    errorCode: KafkaError.NONE,
    name,
    topicId: id,
    isInternal: false,
    partitions: partitions.map(({ index, leaderId, leaderEpoch }) => {
      const replicas = leaderId === NO_LEADER ? [] : [leaderId];
      return {
        errorCode: leaderId === NO_LEADER ? KafkaError.LEADER_NOT_AVAILABLE : KafkaError.NONE,
        partitionIndex: index,
        leaderId,
        leaderEpoch,
        replicaNodes: replicas,
        isrNodes: replicas,
      };
    }),
  };
}
