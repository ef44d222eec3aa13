/** A file or stream, as the pipeline sees it. */
export interface Source {
  /** As messages and transforms show it. */
  name: string;
  /** Its place among the run's sources, which decides the partition of its first keyless line. */
  index: number;
  /** Where the next piece begins in the text. The pipeline moves it. */
  cutOffset: number;
  /** Shared with the pool: see `Chunk`. */
  linesBefore: Float64Array;
  /** How many lines have been dealt with, in this run and earlier ones. */
  appendedLines(): number;
  /**
   * Called in order, once `text` has been appended or reported as bad. `text` is valid only during the call.
   * An overlong line comes in several calls, and a checkpoint may pass it only when `endsRecord` is true.
   */
  advance(text: Buffer, lines: number, endsRecord: boolean): void;
}
