import type { ProducerError, ProducerHandle } from 'millrace';
import type { LineBreak } from '../format/line-breaks';
import type { SourceInfo } from '../format/source-info';
import type { Recipe } from '../recipe';

/** What a pool thread is started with. */
export interface Job {
  /** Null in a dry run. */
  handle: { readonly millrace: unknown } | null;
  /** If so, `handle` serves only to look topics up, and each chunk names its transaction. */
  isTransactional: boolean;
  /** If so, an error that a transform throws outside its calls stops only the inputs that use it. */
  hasSeparateInputs: boolean;
  inputs: { recipe: Recipe; topic?: string; keepsText: boolean; sequencer: BigInt64Array }[];
}

/** The cells that a source shares with the threads. Only the chunk whose turn it is touches them. */
export const Cell = {
  /** How many of the source's lines precede that chunk. */
  linesBefore: 0,
  /** 1 once a chunk has stopped early to wait. The source's later chunks then append nothing. */
  isCutShort: 1,
} as const;

/** The timestamps that a topic takes, and the one to use in place of any other. */
export interface TimeRange {
  minMs: number;
  maxMs: number;
  insteadMs: number;
}

/** A run of whole lines, or of whole multi-line events. */
export interface Chunk {
  /** An index into the job's inputs. Each input numbers its own chunks. */
  input: number;
  sequence: number;
  /** In shared memory, if the chunk goes to another thread. */
  text: Uint8Array;
  sourceInfo: SourceInfo;
  /** The file's place among the run's files. */
  fileIndex: number;
  /** Where the chunk begins in the file's text. */
  offset: number;
  breaks: LineBreak[] | undefined;
  /** See `Cell`. */
  cells: Float64Array;
  /** 0 in a dry run. */
  partitionCount: number;
  /** Set if the chunk was on a thread that was ended because a transform hung. */
  retry?: Retry;
  transaction?: ChunkTransaction;
  /** Set if the source can be read again from any line, so that a line can wait there. See `Destination` for the topics. */
  waits?: { awaitedTopics: ReadonlyMap<string, number>; atBadLines: boolean };
  /** By topic, for those that have refused a timestamp. */
  timeRanges?: ReadonlyMap<string, TimeRange>;
  /** Set if the chunk is sent again: the spans that are left out, because they are bad or stored already. */
  skipped?: ReadonlySet<number>;
  /** Set if only refused records are sent again: which messages of each span. Such a chunk needs no turn. */
  refusedParts?: ReadonlyMap<number, number[]>;
}

/** What is needed to send a chunk again, beside its text. */
export type ChunkLocation = Pick<Chunk, 'sourceInfo' | 'fileIndex' | 'offset' | 'breaks' | 'partitionCount'>;

export function locationOf({
  sourceInfo,
  fileIndex,
  offset,
  breaks,
  partitionCount,
}: ChunkLocation): ChunkLocation {
  return { sourceInfo, fileIndex, offset, breaks, partitionCount };
}

export interface ChunkTransaction {
  /** Counts the run's transactions from 1. */
  number: number;
  handle: ProducerHandle;
}

/** An error of the producer's, as data. */
export type Cause = Pick<ProducerError, 'code' | 'message' | 'kafkaError'>;

export const causeFrom = ({ code, message, kafkaError }: Cause): Cause => ({ code, message, kafkaError });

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
  | { kind: 'settled'; input: number; sequence: number; settlement: Settlement }
  | { kind: 'progress'; input: number; sequence: number; progress: Progress };

export interface BadLine {
  /** Its span, its first line and its first byte, each counted from 0 within the chunk. */
  index: number;
  line: number;
  start: number;
  cause: string;
  /** As the file has it, and where it ends, for the rejects file. Absent if there is none. */
  original?: Uint8Array;
  end?: number;
}

/** A record that a broker refused for its size, its time or its form. */
export interface Refusal extends BadLine {
  /** Which of the line's messages it was. */
  part: number;
  topic: string;
  error: Cause;
}

/** What the brokers made of a chunk's records. */
export interface Settlement {
  /** All that were not acknowledged. */
  failedRecords: number;
  /** In the order of their lines. */
  refusals: Refusal[];
  /** Where in the chunk a later run must begin, to meet the first of them again. */
  resumeAt?: Pick<BadLine, 'start' | 'line'>;
  /** The first failure that is no fault of its record. */
  failure?: Cause;
  /** The chunk's text, if it was kept and a timestamp was refused. */
  text?: Uint8Array;
}

export const ACKNOWLEDGED: Settlement = { failedRecords: 0, refusals: [] };

/** For a chunk of which it is unknown what became of it. */
export const unsettled = (message: string): Settlement => ({
  ...ACKNOWLEDGED,
  failure: { code: 'CLOSED', message },
});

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
  unparsedLines: number;
}

export interface ChunkResult extends LineCounts {
  /** The bytes that were dealt with. Less than the chunk's length if the run must stop, or the source must wait. */
  doneBytes: number;
  badLines: BadLine[];
  notices: Notice[];
  /** The topics that got records. */
  topics: string[];
  /** Set if the next line waits: for this topic, or else for room in the rejects file. */
  wait?: { topic?: string };
  /** The thread that appended the last records, and so holds their receipts. */
  threadId?: number;
  /** Why the run must stop, unless it is for a bad line. */
  failure?: string;
  /** Set if the chunk's transaction did not take all of the records. */
  refusal?: Cause;
  /** In a dry run, the records as JSON, one for each element. */
  printed: string[];
  prepareMs: number;
}

export function noLines(): LineCounts {
  return { lines: 0, records: 0, blankLines: 0, droppedLines: 0, missingKeys: 0, unparsedLines: 0 };
}

export function emptyResult(): ChunkResult {
  return {
    lines: 0,
    records: 0,
    blankLines: 0,
    droppedLines: 0,
    missingKeys: 0,
    unparsedLines: 0,
    doneBytes: 0,
    badLines: [],
    notices: [],
    topics: [],
    printed: [],
    prepareMs: 0,
  };
}
