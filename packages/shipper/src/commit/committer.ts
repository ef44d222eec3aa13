import type { Cursor } from '../checkpoint/positions';
import type { TransactionText } from '../exactly-once/transaction-text';
import type { Source } from '../pipeline/source';
import type { Sent } from './sent';
import type { Window } from './window';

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
