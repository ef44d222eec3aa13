import { BATCH_HEADER_BYTES, BatchAttribute, encodeRecords, writeBatchHeader } from '@millrace/protocol';

export interface ProducerIdAndEpoch {
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

/** The control batch that ends a transaction in one partition. It takes one offset. */
export function encodeMarker({ producerId, producerEpoch }: ProducerIdAndEpoch, committed: boolean): Buffer {
  // The key is an int16 version and an int16 type. The value is a version and the coordinator's int32 epoch.
  const key = Buffer.of(0, 0, 0, committed ? 1 : 0);
  const body = encodeRecords([
    { timestampDelta: 0, offsetDelta: 0, key, value: Buffer.alloc(6), headers: [] },
  ]);
  const header = Buffer.alloc(BATCH_HEADER_BYTES);
  const now = Date.now();
  const fields = {
    recordCount: 1,
    recordBytes: body.length,
    attributes: BatchAttribute.TRANSACTIONAL | BatchAttribute.CONTROL,
    baseTimestamp: now,
    maxTimestamp: now,
    producerId,
    producerEpoch,
    baseSequence: -1,
  };
  writeBatchHeader(header, fields, [body]);
  return Buffer.concat([header, body]);
}
