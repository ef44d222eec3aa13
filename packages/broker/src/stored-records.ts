import { createRequire } from 'node:module';
import { CODECS, createCodecs } from '@millrace/codecs';
import { BATCH_HEADER_BYTES, BatchAttribute, decodeRecords, readBatchHeader } from '@millrace/protocol';
import type { Partition, StoredBatch } from './partition';
import type { StoredRecord } from './types';

// Resolved on first use: a user's bundler may leave `import.meta.url` undefined.
const codecs = createCodecs((name) => createRequire(import.meta.url)(name));

/** Decodes a copy, so that what a caller does with the Buffers cannot change the log. */
export function recordsOf({ index: partition }: Partition, { bytes, isMarker }: StoredBatch): StoredRecord[] {
  if (isMarker) return [];
  const { baseOffset, baseTimestamp, attributes, recordCount } = readBatchHeader(bytes);
  const codec = CODECS[attributes & BatchAttribute.CODEC];
  const body = bytes.subarray(BATCH_HEADER_BYTES);
  const records = decodeRecords(codec === 'none' ? Buffer.from(body) : codecs.decompressSync(codec, body));
  if (records.length !== recordCount || records.some(({ offsetDelta }, index) => offsetDelta !== index)) {
    throw new Error(
      `The batch at offset ${baseOffset} of partition ${partition} does not hold the ${recordCount} ` +
        'consecutive records that it claims. Kafka would have refused it: the client that wrote it is at fault.',
    );
  }
  return records.map(({ offsetDelta, timestampDelta, key, value, headers }) => ({
    partition,
    offset: baseOffset + offsetDelta,
    timestamp: baseTimestamp + timestampDelta,
    key,
    value,
    headers,
  }));
}
