import type { MessagePort } from 'node:worker_threads';

export const variants = {
  segmented: 'Segmented locks (millrace)',
  global: 'One global lock',
  held: 'Lock held across allocation',
  postMessage: 'postMessage to one owner',
  perThread: 'A producer per thread',
};
export type Variant = keyof typeof variants;

export const keyPatterns = { keyless: 'Keyless', keyed: 'Keyed', hot: 'One hot key' };
export type KeyPattern = keyof typeof keyPatterns;

/** The buffer's total size, and how long a drained batch keeps its blocks, as if awaiting a broker. */
export const memories = {
  ample: { bufferBytes: 256 * 2 ** 20, holdMs: 0 },
  exhausted: { bufferBytes: 2 ** 20, holdMs: 5 },
};
export type Memory = keyof typeof memories;

export interface Scenario {
  threads: number;
  partitions: number;
  keys: KeyPattern;
  memory: Memory;
  /** Whether records go by `tryAppendMany` rather than by `tryAppend`. */
  many?: boolean;
}

export const MAX_WRITERS = 16;
export const VALUE_BYTES = 100;

/** The Int32 words through which a trial is steered. Groups that different threads write are 128 bytes apart. */
export enum Steering {
  phase,
  /** How many threads have reached the start, and how many the end. */
  ready = 32,
  done,
  /** For each slot, the blocks that it is waiting for. */
  wants = 64,
  /** For each slot, the messages that the owner has not yet unpacked. */
  unread = 96,
  /** Raised after each message to the owner. */
  mail = 128,
  size = 160,
}

export enum Phase {
  preparing,
  running,
  stopping,
}

/** What one thread does in one trial. */
export interface Task extends Scenario {
  variant: Variant;
  slot: number;
  arena: SharedArrayBuffer;
  steering: Int32Array;
  /** With `postMessage`: a writer has one port, and the owner, whose slot is the last, has one for each writer. */
  ports: MessagePort[];
}

export interface TaskResult {
  records: number;
  acquisitions: number;
  contended: number;
  /** Each time that the thread waited: for a lock, for memory or for the owner. */
  waitsMs: Float32Array;
}
