import { noSuchPartition } from '../core/expiry';
import { NO_SUCH_PARTITION } from '../core/topic';
import type { BatchPayload, PayloadParts } from './payload';
import { copyStaged } from './staged-copies';
import type { BatchStore } from './store';
import type { TopicState } from './topics';

/** Moves a topic from its staging deque to its partitions' deques, once its metadata is known. */
export class Staging {
  readonly #placements = new Map<TopicState, Generator<void, BatchPayload[]>>();

  constructor(
    private readonly parts: PayloadParts,
    private readonly store: BatchStore,
  ) {}

  /** The threads have been told of the topic's partitions. */
  onPublished(state: TopicState): void {
    if (state.phase !== 'staging') return;
    const { deques } = this.parts.arena;
    // A hand-over that ended before now may have been followed by more staged records.
    deques.collectHandOver(state.stagingDeque.deque);
    // An append that locks the staging deque after this take finds its metadata stale, and goes to a partition.
    state.phase = 'sealing';
    deques.detach(state.stagingDeque.deque, true);
  }

  /** All batches have been taken from the topic's staging deque. */
  onEmptied(state: TopicState): void {
    if (state.phase !== 'sealing') return;
    state.phase = 'placing';
    this.#placements.set(state, copyStaged(state, this.store.takeStaged(state.topic), this.parts));
    this.parts.surroundings.wake();
  }

  /** Places a slice of each topic's staged records. */
  poll(): void {
    if (this.#placements.size === 0) return;
    for (const [state, placement] of this.#placements) {
      const step = placement.next();
      if (step.done) this.#goDirect(state, [...step.value, ...(state.heldBack.splice(0) as BatchPayload[])]);
      else this.parts.surroundings.wake();
    }
  }

  #goDirect(state: TopicState, payloads: BatchPayload[]): void {
    this.#placements.delete(state);
    state.phase = 'direct';
    for (const payload of payloads) {
      const { partition, deque } = payload.destination;
      if (partition) {
        payload.lease.chargeTo(this.parts.arena.deques.quota(deque));
        this.store.add(payload);
      } else payload.fail(noSuchPartition(state.topic, NO_SUCH_PARTITION));
    }
    this.parts.waiters.dismissAll();
  }
}
