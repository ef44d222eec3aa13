// Not simulated: NOT_COORDINATOR (any node answers), and a group's members and generations.
import { AddOffsetsToTxn, AddPartitionsToTxn, EndTxn, KafkaError, TxnOffsetCommit } from '@millrace/protocol';
import { defineHandler } from '../handler';
import type { Partition } from '../partition';
import type { Topic } from '../store';

/** Later versions of EndTxn and TxnOffsetCommit imply the second transaction protocol. */
const FIRST_PROTOCOL = { maxVersion: 4 };
/** Kafka's default `offset.metadata.max.bytes`. */
const MAX_METADATA_LENGTH = 4096;

/** Adds all the partitions or, if one is unknown, none. */
export const addPartitionsToTxn = defineHandler(AddPartitionsToTxn, (request, { cluster }) => {
  const { store, coordinator } = cluster;
  const caller = {
    transactionalId: request.v3AndBelowTransactionalId,
    producerId: request.v3AndBelowProducerId,
    producerEpoch: request.v3AndBelowProducerEpoch,
  };
  const find = (name: string, index: number): [Partition, Topic] | undefined => {
    const topic = store.topics.get(name);
    return topic?.partitions[index] && [topic.partitions[index], topic];
  };
  const found = request.v3AndBelowTopics.flatMap(({ name, partitions }) =>
    partitions.map((index) => find(name, index)),
  );
  const errorCode = found.every((entry) => entry !== undefined)
    ? coordinator.addPartitions(caller, found)
    : KafkaError.OPERATION_NOT_ATTEMPTED;
  const resultsByTopicV3AndBelow = request.v3AndBelowTopics.map(({ name, partitions }) => ({
    name,
    resultsByPartition: partitions.map((partitionIndex) => ({
      partitionIndex,
      partitionErrorCode: find(name, partitionIndex) ? errorCode : KafkaError.UNKNOWN_TOPIC_OR_PARTITION,
    })),
  }));
  return { reply: { throttleTimeMs: 0, resultsByTopicV3AndBelow } };
});

export const addOffsetsToTxn = defineHandler(AddOffsetsToTxn, (request, { cluster }) => ({
  reply: { throttleTimeMs: 0, errorCode: cluster.coordinator.addGroup(request, request.groupId) },
}));

// The offsets' topics need not exist: with no consumer groups here, a test's input comes from elsewhere.
export const txnOffsetCommit = defineHandler(
  { ...TxnOffsetCommit, ...FIRST_PROTOCOL },
  (request, { cluster: { coordinator } }) => {
    const topics = request.topics.map(({ name: topic, partitions }) => ({
      name: topic,
      partitions: partitions.map(({ partitionIndex: partition, committedOffset, committedMetadata }) => {
        const offset = {
          topic,
          partition,
          offset: Number(committedOffset),
          metadata: committedMetadata ?? '',
        };
        const errorCode =
          offset.metadata.length > MAX_METADATA_LENGTH
            ? KafkaError.OFFSET_METADATA_TOO_LARGE
            : coordinator.addOffset(request, request.groupId, offset);
        return { partitionIndex: partition, errorCode };
      }),
    }));
    return { reply: { throttleTimeMs: 0, topics } };
  },
);

export const endTxn = defineHandler({ ...EndTxn, ...FIRST_PROTOCOL }, (request, { cluster }) => ({
  reply: { throttleTimeMs: 0, errorCode: cluster.coordinator.end(request, request.committed) },
}));
