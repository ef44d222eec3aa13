import type { Batch } from './batch-queue';
import type { Environment } from './environment';
import type { Partition, Topic } from './topic';

/** All that the core can do to the world around it. */
export interface Host extends Environment {
  /**
   * Asks for the batch that threads are still filling. It arrives through `enqueue`, at once or later.
   * The core does not ask again until the host has called `enqueue` or `setOpenSince`.
   */
  takeOpenBatch(partition: Partition): void;
  /** With a spool, a batch's numbers must be on disk first. After a false, the host calls `resume` once they are. */
  maySend(partition: Partition, batch: Batch): boolean;
  onTopicChanged(topic: Topic): void;
  onHealthChanged(partition: Partition): void;
}
