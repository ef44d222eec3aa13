import type { MessagePort } from 'node:worker_threads';
import type { Trial } from './scenario';

/** The Int32 words that a run's threads share besides the arena. Busy groups are 128 bytes apart. */
export enum Signal {
  /** The main thread writes it. */
  phase,
  /** The lock of the `global` design. */
  globalLock = 32,
  /** In the `owner` design: the writers that have posted their last parcel, and a word that each post raises. */
  writersDone = 64,
  posts,
  /** For each thread, 1 while it asks the drainer for memory. There is room for 400 threads. */
  wantsRoom = 96,
  /** For each writer, its parcels that the owner has not yet unpacked. */
  unread = 512,
  size = 1024,
}

export enum Phase {
  preparing,
  running,
  /** Writers finish the append that they are in. */
  stopping,
  /** No thread appends any more, so the drainer takes what is left. */
  stopped,
}

/** What one thread does in each run. */
export interface Task extends Trial {
  role: 'writer' | 'owner' | 'drainer';
  /** From 1. The writers come first, then the owner if there is one, and then the drainer. */
  thread: number;
  /** One for all threads, or in the `per-thread` design one for each writer. */
  arenas: SharedArrayBuffer[];
  signals: Int32Array;
  /** The state of the user's locks, one after the other. */
  lockStates: Int32Array;
  /** In the `owner` design, a writer has one port, and the owner has one for each writer. */
  ports: MessagePort[];
}

/** What a writer reports. */
export interface Written {
  records: number;
  sampledMs: Float32Array;
  longestMs: number;
}
