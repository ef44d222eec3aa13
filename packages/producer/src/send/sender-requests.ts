import type { Failure } from '@millrace/contract';
import type { SenderLink } from '../thread/sender-link';
import type { TopicState } from './topic-state';

/** What a thread has asked of the sender for its waiting sends: room in some quotas, and fresh metadata. */
export class SenderRequests {
  /** The fewest blocks that a send waits for, by quota. */
  readonly #awaitedBlocks = new Map<number, number>();
  readonly #refreshes = new Map<TopicState, () => void>();

  constructor(
    private readonly link: SenderLink,
    private readonly onRefreshed: (topic: TopicState, failure: Failure | null) => void,
  ) {}

  /** A smaller request replaces a larger one, so that a large record does not hold up a small one. */
  askForRoom(deque: number, quota: number, blocks: number): void {
    if (blocks >= (this.#awaitedBlocks.get(quota) ?? Infinity)) return;
    this.link.post({ kind: 'wait', deque, quota, blocks });
    this.#awaitedBlocks.set(quota, blocks);
  }

  onRoom(quota: number): void {
    this.#awaitedBlocks.delete(quota);
  }

  /** A place left in the sender's queue would count as a waiter, and hold blocks back from other threads. */
  withdrawFromRoom(): void {
    if (this.#awaitedBlocks.size === 0) return;
    this.#awaitedBlocks.clear();
    this.link.post({ kind: 'stopWaiting' });
  }

  /** A topic whose records are all turned away has none that would make the sender look it up. */
  askForMetadata(topic: TopicState): void {
    if (topic.deques.length === 0) this.refresh(topic);
  }

  /** Asks for fresh metadata, unless that is under way. */
  refresh(topic: TopicState): void {
    if (this.#refreshes.has(topic) || this.link.ended) return;
    const withdraw = this.link.askIdly(
      { kind: 'describe', topic: topic.index, name: topic.name },
      (failure) => {
        this.#refreshes.delete(topic);
        topic.refreshes++;
        // A topic for which nothing waits is left alone, so that one which was just released stays so.
        if (topic.queues.size > 0) topic.sync();
        this.onRefreshed(topic, failure);
      },
    );
    this.#refreshes.set(topic, withdraw);
  }

  withdrawRefresh(topic: TopicState): void {
    this.#refreshes.get(topic)?.();
    this.#refreshes.delete(topic);
  }
}
