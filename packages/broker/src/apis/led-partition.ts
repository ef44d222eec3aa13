import { KafkaError } from '@millrace/protocol';
import type { Context } from '../handler';
import type { Partition } from '../partition';

export const READ_COMMITTED = 1;

/** The offset at which a reader must stop. */
export function readableEnd(partition: Partition, isolationLevel: number): number {
  return isolationLevel === READ_COMMITTED ? partition.lastStableOffset : partition.endOffset;
}

/** The partition if this node leads it, and otherwise the error code for a reader. */
export function ledPartition({ cluster, node }: Context, topic: string, index: number): Partition | number {
  const partition = cluster.store.topics.get(topic)?.partitions[index];
  if (!partition) return KafkaError.UNKNOWN_TOPIC_OR_PARTITION;
  return partition.leaderId === node.id ? partition : KafkaError.NOT_LEADER_OR_FOLLOWER;
}
