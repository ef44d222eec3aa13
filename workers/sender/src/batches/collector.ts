import type { SenderArena, SenderDeques } from '@millrace/shared-memory';
import type { IncompleteBatches } from './incomplete-batches';
import { BatchPayload, type PayloadServices } from './payload';
import type { BatchStore } from './store';
import type { TopicDeque, TopicState, Topics } from './topics';

interface Parts {
  arena: SenderArena;
  store: BatchStore;
  topics: Topics;
  incomplete: IncompleteBatches;
  services: PayloadServices<BatchPayload>;
  /** All batches have been taken from a topic's staging deque. */
  onStagingEmptied(state: TopicState): void;
  /** Blocks have moved from one quota to another. */
  onQuotasMoved(): void;
}

/** Moves batches from the deques to the store: full ones at once, and open ones when they are asked for. */
export class Collector {
  /** The earliest that a batch noticed now can have been opened, as far as lingering goes. */
  noticedAtMs = 0;
  /** Sweeps are numbered from 1. A sweep ends once each deque that held records at its start has been emptied. */
  lastSweep = 0;
  /** The deques that sweeps wait for, each with the first such sweep. They are in the order of those sweeps. */
  readonly #unswept = new Map<number, number>();
  readonly #deques: SenderDeques;

  constructor(private readonly parts: Parts) {
    this.#deques = parts.arena.deques;
    this.#deques.onBatches = (deque, batches, emptied) => this.#onBatches(deque, batches, emptied);
  }

  get lastEndedSweep(): number {
    return (this.#unswept.values().next().value ?? this.lastSweep + 1) - 1;
  }

  /** Looks at a deque that a writer has announced. */
  readonly look = (deque: number): void => {
    const deques = this.#deques;
    deques.collectHandOver(deque);
    const source = this.parts.topics.dequeAt(deque);
    if (deques.takeAwaited(deque) && source) source.isAwaited = true;
    const isSwept = this.#unswept.has(deque);
    if (isSwept || deques.hasSealedBatch(deque)) deques.detach(deque, isSwept);
    else if (source) this.#noteOpenBatch(source);
  };

  /** Takes all of a deque's batches: at once, or when the writer that holds its lock lets go. */
  takeAll(deque: number): void {
    this.#deques.detach(deque, true);
  }

  /** Empties every deque. A barrier also passes through the locks of those that are empty already. */
  sweep(isBarrier: boolean): void {
    const deques = this.#deques;
    const sweep = ++this.lastSweep;
    for (const deque of deques.occupied(isBarrier)) {
      if (!this.#unswept.has(deque)) this.#unswept.set(deque, sweep);
      deques.detach(deque, true);
    }
  }

  recoverFrom(slot: number): void {
    const deques = this.#deques;
    deques.recoverFrom(slot);
    // The thread may have died between an append and announcing it.
    for (const deque of deques.occupied(false)) this.look(deque);
  }

  #onBatches(deque: number, batches: number[], emptied: boolean): void {
    const { arena, store, topics, incomplete, services, onQuotasMoved, onStagingEmptied } = this.parts;
    const source = topics.dequeAt(deque);
    if (emptied) this.#unswept.delete(deque);
    if (!source) return;
    const { state, partition } = source;
    topics.noteUse(state);
    for (const batch of batches) {
      // The deque's quota may have changed since the batch got its blocks.
      if (arena.batches.chargeTo(batch, this.#deques.quota(deque))) onQuotasMoved();
      const lease = incomplete.add(batch, state.topic.name, Math.min(source.openSinceMs, this.noticedAtMs));
      const recordCount = arena.batches.recordCount(batch);
      const payload = new BatchPayload(
        services,
        lease,
        source,
        recordCount,
        arena.batches.byteLength(batch),
        null,
      );
      source.openSinceMs = Infinity;
      if (partition && state.phase !== 'direct') state.behindStaged.push(payload);
      else store.add(payload);
    }
    this.#noteOpenBatch(source);
    if (emptied && !partition) onStagingEmptied(state);
  }

  #noteOpenBatch(source: TopicDeque): void {
    const isEmpty = this.#deques.isEmpty(source.deque);
    source.openSinceMs = isEmpty ? Infinity : Math.min(source.openSinceMs, this.noticedAtMs);
    source.isAwaited &&= !isEmpty;
    this.parts.store.onOpenBatch(source);
    this.parts.topics.publishAge(source);
  }
}
