import { Reader, Writer } from '@millrace/protocol';
import { MAX_INT32, NoPartition } from './batch';
import { readList, readNumber, readText, writeList, writeText } from './fields';

const MAX_EPOCH = 32_767;
const MAX_PARTITIONS = 131_072;

/** A partition's records from `fromOffset` up to `toOffset`, less the `omitted`, which have their outcomes. */
export interface Selection {
  fromOffset: number;
  toOffset: number;
  omitted: number[];
}

/** A batch as it is sent. It may join several frames, or hold part of one. */
export interface FormedBatch extends Selection {
  recordCount: number;
  /** -1 if it has none yet. */
  sequence: number;
  acceptedAtMs: number;
  maxTimestamp: number;
  /** Why it has failed, as JSON. It is never sent again, and stays until somebody has taken its records. */
  refusal: string | null;
}

/** The partition's records without an outcome are those of `batches`, and all from `nextOffset` up to `endOffset`. */
export interface PartitionProgress {
  partition: number;
  producerId: bigint;
  epoch: number;
  /** Kafka's offset of the last record that it acknowledged before `batches`, or -1. */
  lastKafkaOffset: number;
  batches: FormedBatch[];
  nextOffset: number;
  endOffset: number;
}

/** The staged records in this range are divided among so many partitions, in every run alike. */
export interface StagedRange {
  fromOffset: number;
  toOffset: number;
  partitionCount: number;
  /** Keyless records avoid these partitions, which had no leader or one in another rack. They rise. */
  avoided: number[];
}

export interface TopicProgress {
  name: string;
  id: string | null;
  /** The records without an outcome, and their size before compression. */
  records: number;
  plainBytes: number;
  stagedRanges: StagedRange[];
  partitions: PartitionProgress[];
}

export interface Progress {
  clusterId: string | null;
  topics: TopicProgress[];
}

/** All of the partition's records before this offset have their outcomes. */
export const firstOffsetOf = ({ batches, nextOffset }: PartitionProgress): number =>
  batches.reduce((first, { fromOffset }) => Math.min(first, fromOffset), nextOffset);

export const isFinished = (progress: PartitionProgress): boolean =>
  firstOffsetOf(progress) >= progress.endOffset;

export function encodeProgress({ clusterId, topics }: Progress): Uint8Array[] {
  const writer = new Writer();
  const writeNumbers = (...values: number[]): void => {
    for (const value of values) writer.varint(value);
  };
  writeText(writer, clusterId);
  writeList(writer, topics, (topic) => {
    writeText(writer, topic.name);
    writeText(writer, topic.id);
    writeNumbers(topic.records, topic.plainBytes);
    writeList(writer, topic.stagedRanges, (range) => {
      writeNumbers(range.fromOffset, range.toOffset, range.partitionCount);
      writeList(writer, range.avoided, (partition) => writer.varint(partition));
    });
    writeList(writer, topic.partitions, (progress) => {
      writeNumbers(progress.partition, progress.nextOffset, progress.endOffset);
      writer.bigInt64(progress.producerId);
      writeNumbers(progress.epoch, progress.lastKafkaOffset);
      let lastRefusal: string | null = null;
      writeList(writer, progress.batches, (batch) => {
        writeNumbers(batch.fromOffset, batch.toOffset, batch.recordCount, batch.sequence);
        writeNumbers(batch.acceptedAtMs, batch.maxTimestamp);
        writeList(writer, batch.omitted, (offset) => writer.varint(offset));
        // An empty text stands for the refusal of the batch before.
        writeText(writer, batch.refusal !== null && batch.refusal === lastRefusal ? '' : batch.refusal);
        lastRefusal = batch.refusal;
      });
    });
  });
  return writer.finish();
}

export function decodeProgress(body: Buffer, version: number): Progress {
  const reader = new Reader(body);
  let lastRefusal: string | null = null;
  const readRefusal = (): string | null => {
    const text = readText(reader);
    if (text !== '') lastRefusal = text;
    return lastRefusal;
  };
  const readBatch = (): FormedBatch => ({
    fromOffset: readNumber(reader),
    toOffset: readNumber(reader),
    recordCount: readNumber(reader, 1, MAX_INT32),
    sequence: readNumber(reader, -1, MAX_INT32),
    acceptedAtMs: reader.varlong(),
    maxTimestamp: reader.varlong(),
    omitted: readList(reader, () => readNumber(reader)),
    refusal: version < 2 ? null : readRefusal(),
  });
  const readPartition = (): PartitionProgress => ({
    partition: readNumber(reader, NoPartition.invalid, MAX_INT32),
    nextOffset: readNumber(reader),
    endOffset: readNumber(reader),
    producerId: reader.bigInt64(),
    epoch: readNumber(reader, -1, MAX_EPOCH),
    lastKafkaOffset: version < 3 ? -1 : readNumber(reader, -1, Infinity),
    batches: readList(reader, readBatch),
  });
  const readRange = (): StagedRange => ({
    fromOffset: readNumber(reader),
    toOffset: readNumber(reader),
    partitionCount: readNumber(reader, 1, MAX_PARTITIONS),
    avoided: version < 2 ? [] : readList(reader, () => readNumber(reader, 0, MAX_PARTITIONS)),
  });
  return {
    clusterId: readText(reader),
    topics: readList(reader, () => ({
      name: readText(reader) ?? '',
      id: readText(reader),
      records: readNumber(reader),
      plainBytes: readNumber(reader),
      stagedRanges: readList(reader, readRange),
      partitions: readList(reader, readPartition),
    })),
  };
}
