import type { Failure } from '@millrace/contract';
import type { Batch } from './batch';
import type { Environment } from './context';
import type { Partition, Topic } from './topic';

/** All that the core can do to the world around it. The worker backs it with the real one, and the simulation with models. */
export interface Host extends Environment {
  /**
   * Asks for the batch that threads are still filling. It arrives through `enqueue`, at once or later.
   * The core does not ask again until the host has called `enqueue` or `setOpenSince`.
   */
  takeOpenBatch(partition: Partition): void;
  /** With a spool, a batch's numbers must be on disk first. After a false, the host calls `resume` once they are. */
  maySend(partition: Partition, batch: Batch): boolean;
  /** The cluster has answered for the topic. Returns a failure if the records that wait for that cannot be placed. */
  onMetadata(topic: Topic): Failure | null;
  onHealthChanged(partition: Partition): void;
  /** The topic's records are held up for a new reason. */
  onDelayed(topic: Topic, cause: Failure): void;
  /** They have been for `STALLED_AFTER_MS`. */
  onStalled(topic: Topic, cause: Failure): void;
}
