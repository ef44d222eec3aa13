import { RecordCopier, type RecordCursor } from '@millrace/protocol';
import type { PlacementRun } from '@millrace/spool';
import { extendRuns } from '../placement';
import type { BatchBody } from '../records';
import type { Surroundings } from '../surroundings';

const MIN_JOINER_BYTES = 256 * 1024;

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

/** Makes one batch after another from records of others, in the same memory, which so stays in the cache. */
export class RecordJoiner extends RecordCopier {
  #offsets: number[] = [];
  #runs: PlacementRun[] = [];
  #capacity = 0;

  constructor(private readonly buffers: Surroundings['buffers']) {
    super();
  }

  add(record: RecordCursor, offset: number, placement: number): void {
    this.copy(record);
    extendRuns(this.#runs, this.#offsets.push(offset) - 1, placement);
  }

  take({ codec, acceptedAtMs }: Pick<Records, 'codec' | 'acceptedAtMs'>): Records {
    const records = {
      recordCount: this.recordCount,
      codec,
      isCompressed: false,
      baseTimestamp: this.baseTimestamp,
      maxTimestamp: this.maxTimestamp,
      bytes: this.buffers.copy([this.bytes]),
      plainBytes: this.plainBytes,
      acceptedAtMs,
      offset: this.#offsets[0],
      offsets: this.#offsets,
      runs: this.#runs,
    };
    this.recordCount = this.plainBytes = 0;
    this.#offsets = [];
    this.#runs = [];
    return records;
  }

  /** It only grows, and at once to a size that few batches exceed. */
  override resize(capacity: number): void {
    if (capacity <= this.#capacity) return;
    this.#capacity = Math.max(capacity, MIN_JOINER_BYTES);
    super.resize(this.#capacity);
  }
}
