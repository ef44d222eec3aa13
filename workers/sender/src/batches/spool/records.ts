import type { Failure } from '@millrace/contract';
import { RecordCopier, type RecordCursor } from '@millrace/protocol';
import type { PlacementRun, StoredBatch } from '@millrace/spool';
import { extendRuns } from '../placement';
import type { BatchBody } from '../records';
import type { Compressor } from '../surroundings';

/** Some of one partition's records, read back from the spool and encoded as the body of a batch. */
export interface Records extends BatchBody {
  readonly bytes: Buffer;
  readonly plainBytes: number;
  readonly acceptedAtMs: number;
  /** The first record's offset in the spool, and every record's unless they follow one another. */
  readonly offset: number;
  readonly offsets?: number[];
  readonly runs: PlacementRun[];
}

export const offsetAt = ({ offsets, offset }: Records, index: number): number =>
  offsets ? offsets[index] : offset + index;

export const endOf = (records: Records): number => offsetAt(records, records.recordCount - 1) + 1;

/** The same records, as other bytes. */
export function withBytes(records: Omit<Records, 'bytes'>, bytes: Buffer, isCompressed: boolean): Records {
  const { recordCount, codec, baseTimestamp, maxTimestamp, plainBytes, acceptedAtMs, offset, offsets, runs } =
    records;
  return {
    recordCount,
    codec,
    isCompressed,
    baseTimestamp,
    maxTimestamp,
    bytes,
    plainBytes,
    acceptedAtMs,
    offset,
    offsets,
    runs,
  };
}

/** Records that are taken out of frames one at a time. */
export class RecordsCopy extends RecordCopier implements Records {
  readonly isCompressed = false;
  readonly offsets: number[] = [];
  readonly runs: PlacementRun[] = [];
  readonly codec: number;
  readonly acceptedAtMs: number;

  constructor({ codec, acceptedAtMs }: Records | StoredBatch) {
    super();
    this.codec = codec;
    this.acceptedAtMs = acceptedAtMs;
  }

  get offset(): number {
    return this.offsets[0];
  }

  add(record: RecordCursor, offset: number, placement: number, maxBytes = Infinity): boolean {
    if (!this.copy(record, maxBytes)) return false;
    extendRuns(this.runs, this.offsets.push(offset) - 1, placement);
    return true;
  }
}

/** Calls back once, and at once if none of the sources is compressed. */
export function decompressAll(
  sources: Records[],
  compressor: Compressor,
  onDone: (plain: Records[]) => void,
  onError: (failure: Failure) => void,
): void {
  const plain = [...sources];
  let left = 1;
  let error: Failure | null = null;
  const onOneDone = (failure: Failure | null): void => {
    error ??= failure;
    if (--left > 0) return;
    if (error) onError(error);
    else onDone(plain);
  };
  for (const [index, source] of sources.entries()) {
    if (!source.isCompressed) continue;
    left++;
    const onPlain = (bytes: Buffer): void => {
      plain[index] = withBytes(source, bytes, false);
      onOneDone(null);
    };
    compressor.decompress(source.codec, source.bytes, onPlain, onOneDone);
  }
  onOneDone(null);
}
