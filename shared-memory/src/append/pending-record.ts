import { blocksFor, Placement } from '../layout';
import { Partitioning } from './partitioner';

export enum RecordSize {
  /** The most that a batch's first record needs for its length, attributes and two deltas. */
  maxPrefixBytes = 16,
  /** This is `Mark.size` words. The bundler inlines only a number that it can work out within one file. */
  markBytes = 5 * 4,
  /** The most that any record needs besides its body. Its timestamp delta may take 8 bytes. */
  maxOverheadBytes = maxPrefixBytes + 4 + markBytes,
}

/** The `count` slices from index `from` on. Slice `i` runs from `starts[i]` up to `ends[i]` of the view. */
export interface SliceRun {
  view: DataView;
  /** A slice that ends beyond this is too near the view's end for `copyBeyond`. */
  overreadsFrom: number;
  starts: Int32Array;
  ends: Int32Array;
  from: number;
  count: number;
}

/**
 * A record between its encoding and its write into the arena. It holds plain values only, so that no user
 * code runs under a lock, and it is reused, so that an append allocates nothing.
 *
 * The body is the key, value and headers in Kafka's format. It is the scratch buffer's bytes from `start` to
 * `end`, with the `long` bytes, if there are any, put in at `longAt`.
 */
export class PendingRecord {
  start = 0;
  end = 0;
  /** Bytes that are copied once, from where they are into the arena. Only `longBytes` from `longFrom` count. */
  long: Uint8Array | null = null;
  longFrom = 0;
  longBytes = 0;
  longAt = 0;
  /** In place of `long`, a value that is not encoded yet. `longBytes`, and so `bodyBytes`, may be too low by two thirds. */
  text: string | null = null;
  bodyBytes = 0;
  /** If set, this stands for several records that differ only in their values, which are slices of `long`. */
  slices: SliceRun | null = null;

  /** V8 lays a field out for its first value. A fraction makes it a double, which is updated in place. */
  timestamp = 0.5;
  /** A partition's id, or a `Partitioning`. */
  partition: number = Partitioning.sticky;
  keyHash = 0;
  useCrc32 = false;
  /** These become `Batch.tag`, `Mark.ticket`, `Mark.index` and `Mark.placement`. */
  tag = 1;
  ticket = 0;
  index = 0;
  placement: number = Placement.decided;
  /** The record after this one in a run. */
  next: this | null = null;

  setTextBytes(bytes: number): void {
    this.bodyBytes += bytes - this.longBytes;
    this.longBytes = bytes;
  }
}

export const blocksNeededBy = (record: PendingRecord): number =>
  blocksFor(record.bodyBytes + RecordSize.maxOverheadBytes);
