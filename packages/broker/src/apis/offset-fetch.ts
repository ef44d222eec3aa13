// Not simulated: a request for all of a group's offsets.
import { KafkaError, OffsetFetch } from '@millrace/protocol';
import { defineHandler } from '../handler';

export const offsetFetch = defineHandler(OffsetFetch, (request, { cluster: { coordinator } }) => {
  const { groupId, requireStable } = request;
  const topics = (request.topics ?? []).map(({ name, partitionIndexes }) => ({
    name,
    partitions: partitionIndexes.map((partitionIndex) => {
      const isUnstable = requireStable && coordinator.isPending(groupId, name, partitionIndex);
      const found = isUnstable
        ? undefined
        : coordinator.groups.get(groupId)?.get(`${name}:${partitionIndex}`);
      return {
        partitionIndex,
        committedOffset: BigInt(found?.offset ?? -1),
        committedLeaderEpoch: -1,
        metadata: found?.metadata ?? '',
        errorCode: isUnstable ? KafkaError.UNSTABLE_OFFSET_COMMIT : KafkaError.NONE,
      };
    }),
  }));
  return { reply: { throttleTimeMs: 0, topics, errorCode: KafkaError.NONE } };
});
