import type { SenderCore } from '../core/sender-core';
import type { Topic } from '../core/topic';
import type { BatchPayload } from './payload';
import type { TopicDeque } from './topics';

/** Keeps batches from the moment they leave their deques until the core has given them their outcomes. */
export interface BatchStore {
  add(payload: BatchPayload): void;
  /** The deque's open batch has changed. The store asks for it once its linger is over. */
  onOpenBatch(source: TopicDeque): void;
  /** Ends the linger of every batch that is open now. */
  endLinger(nowMs: number): void;
  /** The batches of a deque that the store holds in the arena. */
  batchesOf(source: TopicDeque): BatchPayload[];
  /** Gives up the topic's staged batches that must be placed in memory. */
  takeStaged(topic: Topic): BatchPayload[];
}

/** Without a spool, a batch stays in the arena, and the core's queues are all the store there is. */
export const memoryStore = (core: SenderCore): BatchStore => ({
  add: (payload) => core.enqueue(payload.destination.queue, payload),
  onOpenBatch: ({ queue, openSinceMs, isAwaited }) => core.setOpenSince(queue, openSinceMs, isAwaited),
  endLinger: (nowMs) => core.endLinger(nowMs),
  batchesOf: ({ queue }) => queue.queue.map(({ payload }) => payload as BatchPayload),
  takeStaged: (topic) => core.takeUnplaced(topic) as BatchPayload[],
});
