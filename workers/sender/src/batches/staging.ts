import type { SenderArena } from '@millrace/shared-memory';
import { noSuchPartition } from '../core/expiry';
import { NO_SUCH_PARTITION } from '../core/topic';
import type { BatchPayload } from './payload';
import { type CopyParts, copyStaged } from './staged-copies';
import type { BatchStore } from './store';
import type { TopicState } from './topics';

interface Parts extends CopyParts {
  arena: SenderArena;
  store: BatchStore;
  takeAll(deque: number): void;
  wake(): void;
  onQuotasMoved(): void;
}

/** Moves a topic from its staging deque to its partitions' deques, once its metadata is known. */
export class Staging {
  readonly #placements = new Map<TopicState, Generator<void, BatchPayload[]>>();

  constructor(private readonly parts: Parts) {}

  /** The threads have been told of the topic's partitions. */
  onPublished(state: TopicState): void {
    if (state.phase !== 'staging') return;
    const { deque } = state.stagingDeque;
    // A hand-over that ended before now may have been followed by more staged records.
    this.parts.arena.deques.collectHandOver(deque);
    // An append that locks the staging deque after this take finds its metadata stale, and goes to a partition.
    state.phase = 'sealing';
    this.parts.takeAll(deque);
  }

  /** All batches have been taken from the topic's staging deque. */
  onEmptied(state: TopicState): void {
    if (state.phase !== 'sealing') return;
    state.phase = 'placing';
    this.#placements.set(state, copyStaged(state, this.parts.store.takeStaged(state.topic), this.parts));
    this.parts.wake();
  }

  /** Places a slice of each topic's staged records. */
  poll(): void {
    if (this.#placements.size === 0) return;
    for (const [state, placement] of this.#placements) {
      const step = placement.next();
      if (step.done) this.#goDirect(state, step.value);
      else this.parts.wake();
    }
  }

  #goDirect(state: TopicState, placed: BatchPayload[]): void {
    const { arena, store, onQuotasMoved } = this.parts;
    this.#placements.delete(state);
    state.phase = 'direct';
    for (const payload of [...placed, ...state.behindStaged.splice(0)]) {
      const { partition, deque } = payload.destination;
      if (partition) {
        payload.lease.chargeTo(arena.deques.quota(deque));
        store.add(payload);
      } else payload.fail(noSuchPartition(state.topic, NO_SUCH_PARTITION));
    }
    onQuotasMoved();
  }
}
