import { Reader, Writer } from '@millrace/protocol';
import { readList, readNumber, readText, writeList, writeText } from './fields';

export const MAX_INT32 = 2 ** 31 - 1;
const LAST_CODEC = 4;

/** These stand in place of a partition's number. */
export enum NoPartition {
  /** The records were accepted before their topic's metadata was known. */
  staged = -1,
  /** The records were staged, and named a partition that does not exist. */
  invalid = -2,
}

/** How the records from `firstRecord` up to the next run's asked to be given their partitions. */
export interface PlacementRun {
  firstRecord: number;
  /** The partition that the caller named, -1 for the key's CRC-32, or -2 for its murmur2. */
  placement: number;
}

/** What a frame says of its batch. */
export interface BatchHead {
  /** The spool numbers all its records in one rising sequence. This is the first record's number. */
  offset: number;
  recordCount: number;
  topic: string;
  partition: number;
  /** Milliseconds since 1970. */
  acceptedAtMs: number;
  /** The codec that it travels with, and whether that has been applied. */
  codec: number;
  isCompressed: boolean;
  /** The size of the records before compression. */
  plainBytes: number;
  baseTimestamp: number;
  maxTimestamp: number;
  /** Keyless staged records go to the partition that this number picks among those that are not avoided. */
  keylessChoice: number;
  /** A batch with a partition may have none, and then no caller named it. */
  runs: PlacementRun[];
  /** Its records come from the batch that began at this offset of a partition that is gone. That batch ends here. */
  replaces: { partition: number; fromOffset: number } | null;
}

export interface StoredBatch extends BatchHead {
  /** The records, as they follow the header of a Kafka batch. */
  bytes: Buffer;
}

export function encodeBatch(head: BatchHead, records: Uint8Array[]): Uint8Array[] {
  const writer = new Writer();
  writer.varint(head.offset);
  writer.varint(head.recordCount);
  writeText(writer, head.topic);
  writer.varint(head.partition);
  writer.varint(head.acceptedAtMs);
  writer.varint(head.codec);
  writer.varint(head.isCompressed ? 1 : 0);
  writer.varint(head.plainBytes);
  writer.varint(head.baseTimestamp);
  writer.varint(head.maxTimestamp);
  writer.varint(head.keylessChoice);
  writeList(writer, head.runs, ({ firstRecord, placement }) => {
    writer.varint(firstRecord);
    writer.varint(placement);
  });
  writer.varint(head.replaces?.partition ?? -1);
  if (head.replaces) writer.varint(head.replaces.fromOffset);
  writer.refer(records);
  return writer.finish();
}

const readRun = (reader: Reader): PlacementRun => ({
  firstRecord: readNumber(reader),
  placement: readNumber(reader, -2, MAX_INT32),
});

function readReplaced(reader: Reader): BatchHead['replaces'] {
  const partition = readNumber(reader, -1, MAX_INT32);
  return partition < 0 ? null : { partition, fromOffset: readNumber(reader) };
}

/** The records are a view of `body`. */
export function decodeBatch(body: Buffer, version: number): StoredBatch {
  const reader = new Reader(body);
  return {
    offset: readNumber(reader),
    recordCount: readNumber(reader, 1, MAX_INT32),
    topic: readText(reader) ?? '',
    partition: readNumber(reader, NoPartition.staged, MAX_INT32),
    acceptedAtMs: reader.varlong(),
    codec: readNumber(reader, 0, LAST_CODEC),
    isCompressed: readNumber(reader, 0, 1) === 1,
    plainBytes: readNumber(reader, 1, MAX_INT32),
    baseTimestamp: reader.varlong(),
    maxTimestamp: reader.varlong(),
    keylessChoice: readNumber(reader),
    runs: readList(reader, readRun),
    replaces: version < 2 ? null : readReplaced(reader),
    bytes: reader.bytes(reader.remaining),
  };
}

export const endOffsetOf = ({ offset, recordCount }: BatchHead): number => offset + recordCount;
