import { BATCH_HEADER_BYTES, decodeRecords, readBatchHeader } from '@millrace/protocol';
import type { Partition, StoredBatch } from './partition';
import type { StoredRecord } from './types';

/** Decodes a copy, so that what a caller does with the Buffers cannot change the log. */
export function recordsOf({ index: partition }: Partition, { bytes }: StoredBatch): StoredRecord[] {
  const { baseOffset, baseTimestamp } = readBatchHeader(bytes);
  const body = Buffer.from(bytes.subarray(BATCH_HEADER_BYTES));
  return decodeRecords(body).map(({ offsetDelta, timestampDelta, key, value, headers }) => ({
    partition,
    offset: baseOffset + offsetDelta,
    timestamp: baseTimestamp + timestampDelta,
    key,
    value,
    headers,
  }));
}
