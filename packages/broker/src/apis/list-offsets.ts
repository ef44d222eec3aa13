// Not simulated: leader epoch checks, and queries for the largest timestamp or tiers.
import { KafkaError, ListOffsets } from '@millrace/protocol';
import { defineHandler } from '../handler';
import type { Partition } from '../partition';
import { recordsOf } from '../stored-records';
import { ledPartition, readableEnd } from './led-partition';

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
      const found = find(partition, timestamp, readableEnd(partition, request.isolationLevel));
      return { partitionIndex, errorCode: KafkaError.NONE, leaderEpoch, ...found };
    }),
  }));
  return { reply: { topics } };
});

function find(partition: Partition, timestamp: number, end: number): { offset: number; timestamp: number } {
  if (timestamp === LATEST) return { offset: end, timestamp: -1 };
  if (timestamp === EARLIEST) return { offset: partition.startOffset, timestamp: -1 };
  for (const batch of partition.batchesFrom(0)) {
    if (batch.baseOffset >= end) break;
    if (batch.maxTimestamp < timestamp) continue;
    const record = recordsOf(partition, batch).find((candidate) => candidate.timestamp >= timestamp);
    if (record) return { offset: record.offset, timestamp: record.timestamp };
  }
  return NOT_FOUND;
}
