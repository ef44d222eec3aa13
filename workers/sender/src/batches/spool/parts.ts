import type { Failure } from '@millrace/contract';
import type { SenderArena } from '@millrace/shared-memory';
import type { SenderCore } from '../../core/sender-core';
import type { Outcomes } from '../outcomes';
import type { Surroundings } from '../surroundings';
import type { Threads } from '../threads';
import type { Topics } from '../topics';
import type { FrameBuffers } from './frame-buffers';

/** What the spool needs of the rest of the sender. */
export interface SpoolParts {
  arena: SenderArena;
  core: SenderCore;
  topics: Topics;
  outcomes: Outcomes;
  threads: Threads;
  surroundings: Surroundings;
  buffers: FrameBuffers;
  onProblem(topicIndex: number, problem: Failure): void;
  /** Asks for all of a deque's batches. They arrive at the intake, at once or later. */
  takeAll(deque: number): void;
}
