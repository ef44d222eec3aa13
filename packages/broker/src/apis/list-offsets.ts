// Not simulated: leader epoch checks, isolation levels, and queries for the largest timestamp or tiers.
import { KafkaError, ListOffsets } from '@millrace/protocol';
import { defineHandler } from '../handler';
import type { Partition } from '../partition';
import { recordsOf } from '../stored-records';
import { ledPartition } from './led-partition';

const LATEST = -1;
const EARLIEST = -2;
const NOT_FOUND = { offset: -1, timestamp: -1 };

export const listOffsets = defineHandler(ListOffsets, (request, context) => {
  const topics = request.topics.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map(({ partitionIndex, timestamp }) => {
      const partition = ledPartition(context, name, partitionIndex);
      if (typeof partition === 'number') return { partitionIndex, errorCode: partition, ...NOT_FOUND };
      const { leaderEpoch } = partition;
      return { partitionIndex, errorCode: KafkaError.NONE, leaderEpoch, ...find(partition, timestamp) };
    }),
  }));
  return { reply: { topics } };
});

function find(partition: Partition, timestamp: number): { offset: number; timestamp: number } {
  if (timestamp === LATEST) return { offset: partition.endOffset, timestamp: -1 };
  if (timestamp === EARLIEST) return { offset: partition.startOffset, timestamp: -1 };
  for (const batch of partition.batchesFrom(0)) {
    if (batch.maxTimestamp < timestamp) continue;
    const record = recordsOf(partition, batch).find((candidate) => candidate.timestamp >= timestamp);
    if (record) return { offset: record.offset, timestamp: record.timestamp };
  }
  return NOT_FOUND;
}
