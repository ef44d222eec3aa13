import type { BufferWaiters, SenderArena } from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import type { Flushes } from './flushes';
import type { Surroundings } from './surroundings';
import type { Threads } from './threads';
import type { Topics } from './topics';
import type { Warnings } from './warnings';

/** The parts that every stage of a batch's way may use. None of them knows how batches are stored. */
export interface SenderParts {
  readonly arena: SenderArena;
  readonly core: SenderCore;
  readonly surroundings: Surroundings;
  readonly threads: Threads;
  readonly waiters: BufferWaiters;
  readonly topics: Topics;
  readonly flushes: Flushes;
  readonly warnings: Warnings;
}
