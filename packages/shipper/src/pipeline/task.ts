export type KeyRule =
  | { kind: 'delimiter'; delimiter: Uint8Array; emptyIsNull: boolean }
  | { kind: 'field'; path: string }
  | { kind: 'regex'; pattern: RegExp };

/** How lines become records. The same for every chunk of a run. */
export interface Recipe {
  key?: KeyRule;
  transformUrl?: string;
  eventStart?: RegExp;
  headers: [string, string | null][];
  partition?: number;
  maxLineBytes: number;
  /** Set if the text was decoded from an encoding in which U+FFFD can only stand for a wrong byte. */
  legacyEncoding?: string;
  skipBadLines: boolean;
  ordered: boolean;
}

/** Whether every line is a record as it lies. Otherwise each is prepared, and held until its chunk's turn. */
export function isPlain({ key, transformUrl, eventStart, legacyEncoding }: Recipe): boolean {
  return !key && !transformUrl && !eventStart && !legacyEncoding;
}

/** What a pool thread is started with. */
export interface Job {
  recipe: Recipe;
  /** Null in a dry run. */
  target: { handle: { readonly millrace: unknown }; topic: string } | null;
  turn: BigInt64Array;
}

/** A run of whole lines, or of whole multi-line events, in shared memory. */
export interface Chunk {
  sequence: number;
  memory: SharedArrayBuffer;
  length: number;
  file: string;
  /** The file's place among the run's inputs. */
  fileIndex: number;
  /** Where the chunk begins in the file's text. */
  offset: number;
  /** One shared cell: how many lines of the file precede the chunk whose turn it is. */
  linesBefore: Float64Array;
  partitionCount: number;
}

export interface BadLine {
  /** Counted from 0 within the chunk. */
  line: number;
  start: number;
  end: number;
  cause: string;
}

export interface LineCounts {
  lines: number;
  records: number;
  blankLines: number;
  droppedLines: number;
  missingKeys: number;
}

export interface ChunkResult extends LineCounts {
  /** The bytes that were dealt with. Less than the chunk's length if the run must stop. */
  doneBytes: number;
  badLines: BadLine[];
  /** Why the producer took no more, if it did not. */
  refusal?: string;
  /** In a dry run, the records as JSON, one for each element. */
  printed: string[];
  prepareMs: number;
}

export function noLines(): LineCounts {
  return { lines: 0, records: 0, blankLines: 0, droppedLines: 0, missingKeys: 0 };
}
