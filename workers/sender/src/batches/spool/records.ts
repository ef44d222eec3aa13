import { RecordCopier, RecordCursor } from '@millrace/protocol';
import type { StoredBatch } from '@millrace/spool';
import type { BatchBody } from '../payload';
import type { Compressor } from '../surroundings';

/** Some of one partition's records, read back from the spool and encoded as the body of a batch. */
export interface Records extends BatchBody {
  readonly bytes: Buffer;
  readonly plainBytes: number;
  readonly acceptedAtMs: number;
  readonly fromOffset: number;
  readonly toOffset: number;
  /** Each record's offset in the spool, or null if they follow one another. */
  readonly offsets: number[] | null;
}

export const offsetAt = ({ offsets, fromOffset }: Records, index: number): number =>
  offsets ? offsets[index] : fromOffset + index;

/** The result is a view of the frame. */
export function recordsOf(batch: StoredBatch): Records {
  const { offset, recordCount, codec, isCompressed, baseTimestamp, maxTimestamp, plainBytes, acceptedAtMs } =
    batch;
  return {
    recordCount,
    codec,
    isCompressed,
    baseTimestamp,
    maxTimestamp,
    bytes: batch.records,
    plainBytes,
    acceptedAtMs,
    fromOffset: offset,
    toOffset: offset + recordCount,
    offsets: null,
  };
}

/** Copies uncompressed records into one new batch for each group. A record whose group is undefined is left out. */
export function regroup<Group>(
  sources: Records[],
  groupOf: (offset: number) => Group | undefined,
): Map<Group, Records> {
  const copies = new Map<Group, { copier: RecordCopier; offsets: number[]; first: Records }>();
  const copierByRecord: (RecordCopier | undefined)[] = [];
  for (const source of sources) {
    const record = new RecordCursor(source.bytes, source.baseTimestamp);
    for (let index = 0; index < source.recordCount; index++) {
      const offset = offsetAt(source, index);
      const group = groupOf(offset);
      let copy = copies.get(group as Group);
      if (!copy && group !== undefined) {
        copy = { copier: new RecordCopier(), offsets: [], first: source };
        copies.set(group, copy);
      }
      record.next();
      copy?.copier.reserve(record);
      copy?.offsets.push(offset);
      copierByRecord.push(copy?.copier);
    }
  }
  let next = 0;
  for (const source of sources) {
    const record = new RecordCursor(source.bytes, source.baseTimestamp);
    for (let index = 0; index < source.recordCount; index++) {
      record.next();
      copierByRecord[next++]?.copy(record);
    }
  }
  return new Map(
    Array.from(copies, ([group, { copier, offsets, first }]) => [
      group,
      {
        recordCount: copier.recordCount,
        codec: first.codec,
        isCompressed: false,
        baseTimestamp: copier.baseTimestamp,
        maxTimestamp: copier.maxTimestamp,
        bytes: copier.bytes,
        plainBytes: copier.byteLength,
        acceptedAtMs: first.acceptedAtMs,
        fromOffset: offsets[0],
        toOffset: (offsets.at(-1) as number) + 1,
        offsets,
      },
    ]),
  );
}

/** Calls back at once if none of the sources is compressed. */
export function decompressAll(
  sources: Records[],
  compressor: Compressor,
  then: (plain: Records[]) => void,
): void {
  const plain = [...sources];
  let left = 1;
  const onOneDone = (): void => {
    if (--left === 0) then(plain);
  };
  for (const [index, source] of sources.entries()) {
    if (!source.isCompressed) continue;
    left++;
    compressor.decompress(source.codec, source.bytes, (bytes) => {
      plain[index] = { ...source, bytes, isCompressed: false };
      onOneDone();
    });
  }
  onOneDone();
}

/** If the codec fails, the records go uncompressed: that is no reason to give up what is safe on disk. */
export function compress(records: Records, compressor: Compressor, then: (result: Records) => void): void {
  compressor.compress({
    codec: records.codec,
    input: () => [records.bytes],
    onError: () => then(records),
    onDone(parts) {
      const bytes = Buffer.concat(parts);
      then(bytes.length < records.bytes.length ? { ...records, bytes, isCompressed: true } : records);
    },
  });
}
