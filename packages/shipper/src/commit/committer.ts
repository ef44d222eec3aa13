import type { Cursor } from '../checkpoint/places';
import type { TransactionText } from '../exactly-once/transaction-text';
import type { Workers } from '../pipeline/pool';
import type { Source } from '../pipeline/source';
import type { ChunkPlace, ChunkResult, Settlement } from '../pipeline/task';
import type { Recipe } from '../recipe';
import type { BadLines, ChunkStart } from '../rejects/bad-lines';
import type { TimeLimits } from './time-limits';
import type { Window } from './window';

/** The input that a chunk came from, for sending it again. */
export interface Lane {
  readonly index: number;
  readonly recipe: Recipe;
  readonly workers: Workers;
  readonly badLines: BadLines;
  readonly timeLimits: TimeLimits;
  nextSequence(): number;
}

/** A chunk whose records are in the producer. */
export interface Sent extends ChunkStart, ChunkPlace {
  lane: Lane;
  sequence: number;
  result: ChunkResult;
  settled: Promise<Settlement>;
  /** In a transaction, the text that the cursor passes. */
  text?: Uint8Array;
}

/** A way to make appended lines safe, and then to save their cursors. */
export interface Committer {
  readonly window: Window;
  /** Once set, nothing more is committed. */
  readonly hasFailed: boolean;
  /** Set if records go into transactions. */
  readonly transactionText?: TransactionText;
  /** Takes this much more text into the window, unless it must wait. */
  tryAdmit(bytes: number): boolean;
  /** Call in order, with the admitted `bytes` that are done with. Progress that has no records has no `sent`. */
  add(bytes: number, cursor: Cursor, source?: Source, sent?: Sent): void;
  /** Resolves when what was added is committed, or never will be. */
  idle(): Promise<void>;
  close(): Promise<void>;
}
