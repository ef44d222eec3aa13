import { RecordCopier, type RecordCursor } from '@millrace/protocol';
import type { PlacementRun } from '@millrace/spool';
import { extendRuns } from '../placement';
import type { BatchBody } from '../records';
import type { Surroundings } from '../surroundings';

/** A frame's records or some of one partition's, read back from the spool and encoded as the body of a batch. */
export interface Records extends BatchBody {
  bytes: Buffer;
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

/** Makes a batch from records of others, and keeps each record's offset and placement. */
export class RecordJoiner extends RecordCopier {
  readonly #offsets: number[] = [];
  readonly #runs: PlacementRun[] = [];

  /** Joined records have longer deltas, so it takes an eighth more memory than they had. */
  constructor({ buffers }: Surroundings, sourceBytes: number) {
    super(buffers.take(Math.ceil(sourceBytes * 1.125)));
  }

  add(record: RecordCursor, offset: number, placement: number): void {
    this.copy(record);
    extendRuns(this.#runs, this.#offsets.push(offset) - 1, placement);
  }

  finish({ codec, acceptedAtMs }: Pick<Records, 'codec' | 'acceptedAtMs'>): Records {
    return {
      recordCount: this.recordCount,
      codec,
      isCompressed: false,
      baseTimestamp: this.baseTimestamp,
      maxTimestamp: this.maxTimestamp,
      bytes: this.bytes,
      plainBytes: this.plainBytes,
      acceptedAtMs,
      offset: this.#offsets[0],
      offsets: this.#offsets,
      runs: this.#runs,
    };
  }
}
