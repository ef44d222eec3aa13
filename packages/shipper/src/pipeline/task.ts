import type { ProducerError, ProducerHandle } from 'millrace';
import type { Origin } from '../format/origin';
import type { Recipe } from '../recipe';

/** What a pool thread is started with. */
export interface Job {
  /** Null in a dry run. */
  handle: { readonly millrace: unknown } | null;
  /** If so, `handle` serves only to look topics up, and each chunk names its transaction. */
  isTransactional: boolean;
  /** If so, an error that a transform throws outside its calls stops only the inputs that use it. */
  hasSeparateInputs: boolean;
  inputs: { recipe: Recipe; topic?: string; sequencer: BigInt64Array }[];
}

/** A run of whole lines, or of whole multi-line events. */
export interface Chunk {
  /** An index into the job's inputs. Each input numbers its own chunks. */
  input: number;
  sequence: number;
  /** In shared memory, if the chunk goes to another thread. */
  text: Uint8Array;
  origin: Origin;
  /** The file's place among the run's files. */
  fileIndex: number;
  /** Where the chunk begins in the file's text. */
  offset: number;
  /** One shared cell: how many lines of the file precede the chunk whose turn it is. */
  linesBefore: Float64Array;
  /** 0 in a dry run. */
  partitionCount: number;
  /** Set if the chunk was on a thread that was ended because a transform hung. */
  retry?: Retry;
  transaction?: ChunkTransaction;
  /** Set if the chunk is sent again after an abort: the lines that were bad, as `BadLine` counts them. */
  badLines?: ReadonlySet<number>;
}

export interface ChunkTransaction {
  /** Counts the run's transactions from 1. */
  number: number;
  handle: ProducerHandle;
}

/** An error of the producer's, as data. */
export type Cause = Pick<ProducerError, 'code' | 'message' | 'kafkaError'>;

export interface Retry {
  /** The spans on which the transform hung. It is not called for them again. */
  hungLines: number[];
  /** Whether it is unknown which call hung. */
  isIsolated: boolean;
  progress?: Progress;
}

/** How far a chunk has been appended. */
export interface Progress {
  /** The next span, and the next of its messages. */
  index: number;
  part: number;
  result: ChunkResult;
  isFinished: boolean;
}

/** What a pool thread tells the main thread beside its tasks' results. */
export type Report =
  | { kind: 'heartbeat'; threadId: number; memory: SharedArrayBuffer }
  | { kind: 'transformError'; input: number; cause: string }
  | { kind: 'progress'; input: number; sequence: number; progress: Progress };

export interface BadLine {
  /** Counted from 0 within the chunk. */
  line: number;
  cause: string;
  /** As the file has it, for the rejects file. */
  original: Uint8Array;
}

/** A warning about a line that was sent. An input gives each text once. */
export interface Notice {
  line: number;
  text: string;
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
  notices: Notice[];
  /** The topics beside the input's own that got records. */
  otherTopics: Set<string>;
  /** Why the run must stop, unless it is for a bad line. */
  failure?: string;
  /** Set if the chunk's transaction did not take all of the records. */
  refusal?: Cause;
  /** In a dry run, the records as JSON, one for each element. */
  printed: string[];
  prepareMs: number;
}

export function noLines(): LineCounts {
  return { lines: 0, records: 0, blankLines: 0, droppedLines: 0, missingKeys: 0 };
}

export function emptyResult(): ChunkResult {
  return {
    ...noLines(),
    doneBytes: 0,
    badLines: [],
    notices: [],
    otherTopics: new Set(),
    printed: [],
    prepareMs: 0,
  };
}
