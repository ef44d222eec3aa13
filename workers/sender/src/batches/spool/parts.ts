import type { SpoolSettings } from '@millrace/contract';
import type { SenderArena } from '@millrace/shared-memory';
import type { SenderCore } from '../../core/sender-core';
import type { Outcomes } from '../outcomes';
import type { Surroundings } from '../surroundings';
import type { Threads } from '../threads';
import type { Topics } from '../topics';
import type { Warnings } from '../warnings';

/** What the spool needs of the rest of the sender. */
export interface SpoolParts {
  arena: SenderArena;
  core: SenderCore;
  topics: Topics;
  outcomes: Outcomes;
  threads: Threads;
  surroundings: Surroundings;
  warnings: Warnings;
  settings: SpoolSettings;
  /** The date at which the sender's clock read 0. It is read once, so a step of the wall clock ages no record. */
  originMs: number;
  /** Asks for all of a deque's batches. They arrive at the store, at once or later. */
  takeAll(deque: number): void;
}
