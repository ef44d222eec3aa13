import type { Environment } from './environment';
import type { Partition, Topic } from './topic';

/** All that the core can do to the world around it. */
export interface Host extends Environment {
  /**
   * Asks for the batch that threads are still filling. It arrives through `enqueue`, at once or later.
   * The core does not ask again until the host has called `enqueue` or `setOpenSince`.
   */
  takeOpenBatch(partition: Partition): void;
  onTopicChanged(topic: Topic): void;
  onHealthChanged(partition: Partition): void;
}
