import type { Cursor } from '../checkpoint/positions';

/** A file, a stream or the journal, as the pipeline sees it. */
export interface Source {
  /** As messages and transforms show it. */
  readonly name: string;
  /** Its place among the run's sources, which decides the partition of its first keyless line. */
  readonly index: number;
  /** Shared with the pool: see `Cell`. */
  readonly cells: Float64Array;
  /** What cuts its pieces. A log's next file takes that over, along with an unfinished record. */
  readonly chunker: object;
  /** Notes that the next piece has this length, and returns where it begins in the text. */
  cut(length: number): number;
  /** How many lines have been dealt with, in this run and earlier ones. */
  appendedLines(): number;
  /**
   * Called in order, once `text` has been appended or reported as bad. `text` is valid only during the call.
   * An overlong line comes in several calls, and the cursor passes it only when `endsRecord` is true.
   */
  advance(text: Buffer, lines: number, endsRecord: boolean): Cursor;
  /**
   * Reads no further until the promise resolves. With `isCutShort`, what was cut and has not advanced the source
   * must then be read again. Absent if the source cannot do that.
   */
  wait?: (until: Promise<void>, isCutShort: boolean) => void;
}
