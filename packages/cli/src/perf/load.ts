import type { RecordableHistogram } from 'node:perf_hooks';
import type { ProducerHandle } from 'millrace';

/** What all the threads send together. */
export interface Load {
  topic: string;
  threads: number;
  records: number;
  valueBytes: number;
  seconds?: number;
  /** Records a second. */
  rate?: number;
  keys?: number;
  /** Set if records with no key all go to the partition of this hash. */
  keylessHash?: number;
}

/** A thread's `workerData`. It answers once it has attached, and again with a `Share`. */
export interface Assignment {
  load: Load;
  handle: ProducerHandle;
  /** The thread sends the records whose number leaves this remainder. */
  index: number;
  /** A cloned histogram shares its counts with the original. */
  latenciesUs: RecordableHistogram;
}

export type Order = 'start' | 'stop';

export interface Share {
  /** Why the thread stopped early. */
  error: string | null;
}
