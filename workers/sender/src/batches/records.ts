import {
  BATCH_HEADER_BYTES,
  BatchAttribute,
  byteLengthOf,
  type Crc32c,
  RecordCopier,
  RecordCursor,
  writeBatchHeader,
} from '@millrace/protocol';
import type { BatchSequence } from '../core/payload';

/** What a batch's header says of its records. */
export interface BatchBody {
  readonly recordCount: number;
  readonly codec: number;
  readonly isCompressed: boolean;
  readonly baseTimestamp: number;
  readonly maxTimestamp: number;
}

/** Records that are not compressed. */
export interface PlainRecords {
  readonly bytes: Buffer;
  readonly recordCount: number;
  readonly baseTimestamp: number;
}

/** Batches are split, joined and placed by giving each record to a `RecordCopier` from here. */
export function forEachRecord(
  { bytes, recordCount, baseTimestamp }: PlainRecords,
  visit: (record: RecordCursor, index: number) => void,
): void {
  const record = new RecordCursor(bytes, baseTimestamp);
  for (let index = 0; index < recordCount; index++) {
    record.next();
    visit(record, index);
  }
}

/** Copies groups of a batch's records, given by their rising indexes, into batches of their own. */
export function copyGroups(records: PlainRecords, groups: number[][]): RecordCopier[] {
  const copies = groups.map(() => new RecordCopier());
  const copyOf = new Array<RecordCopier | undefined>(records.recordCount);
  for (const [group, indexes] of groups.entries()) for (const index of indexes) copyOf[index] = copies[group];
  forEachRecord(records, (record, index) => copyOf[index]?.copy(record));
  return copies;
}

/** Puts a header in front of the chunks. Each attempt gets a new one, because a socket may still hold the last. */
export function withHeader(
  body: BatchBody,
  chunks: Buffer[],
  sequence: BatchSequence,
  crc: Crc32c,
): Buffer[] {
  const header = Buffer.allocUnsafe(BATCH_HEADER_BYTES);
  const fields = {
    recordCount: body.recordCount,
    recordBytes: byteLengthOf(chunks),
    attributes:
      (body.isCompressed ? body.codec : 0) | (sequence.transactional ? BatchAttribute.TRANSACTIONAL : 0),
    baseTimestamp: body.baseTimestamp,
    maxTimestamp: body.maxTimestamp,
    producerId: sequence.producerId,
    producerEpoch: sequence.epoch,
    baseSequence: sequence.sequence,
  };
  writeBatchHeader(header, fields, chunks, crc);
  chunks.unshift(header);
  return chunks;
}
