import type { Workers } from '../pipeline/pool';
import type { ChunkLocation, ChunkResult, Settlement } from '../pipeline/task';
import type { Recipe } from '../recipe';
import type { BadLines, ChunkStart } from '../rejects/bad-lines';
import type { TimeLimits } from './time-limits';

/** The input that a chunk came from, for sending it again. */
export interface InputParts {
  readonly index: number;
  readonly recipe: Recipe;
  readonly workers: Workers;
  readonly badLines: BadLines;
  readonly timeLimits: TimeLimits;
  nextSequence(): number;
}

/** A chunk whose records are in the producer. */
export interface Sent extends Omit<ChunkStart, 'breaks'>, ChunkLocation {
  owner: InputParts;
  sequence: number;
  result: ChunkResult;
  settled: Promise<Settlement>;
  /** In a transaction, the text that the cursor passes. */
  text?: Uint8Array;
}
