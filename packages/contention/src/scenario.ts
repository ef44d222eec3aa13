export const DESIGNS = ['segmented', 'global', 'held', 'owner', 'per-thread'] as const;
export const KEY_PATTERNS = ['keyless', 'keyed', 'hot'] as const;
export const MEMORIES = ['ample', 'exhausted'] as const;

export type KeyPattern = (typeof KEY_PATTERNS)[number];

export type Design =
  | { name: string; kind: (typeof DESIGNS)[number] }
  /** The user's lock, in place of each partition's own. */
  | { name: string; kind: 'lock'; url: string };

export interface Scenario {
  threads: number;
  partitions: number;
  keys: KeyPattern;
  memory: (typeof MEMORIES)[number];
}

export interface Trial extends Scenario {
  design: Design;
}

/** The buffer's total size, and how long a drained batch keeps its blocks, as if a broker took that long. */
export const BUFFERS = {
  ample: { bufferBytes: 256 * 2 ** 20, holdMs: 0 },
  exhausted: { bufferBytes: 2 ** 20, holdMs: 5 },
};

export interface Measured {
  recordsPerSecond: number;
  /** Jain's index of the threads' record counts: 1 if they are equal, and 1/n if one thread wrote them all. */
  fairness: number;
  /** How long an append took at each of `PERCENTILES`, in microseconds. */
  waitsUs: number[];
}

export const PERCENTILES = { p50: 50, p90: 90, p99: 99, p999: 99.9, p9999: 99.99, max: 100 };

/** What a design's process answers after each run. */
export type Outcome = Measured | { error: string };
