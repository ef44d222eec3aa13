import { Lease } from './lease';
import { BatchPayload, type PayloadParts } from './payload';
import type { Staging } from './staging';
import type { BatchStore } from './store';
import type { TopicDeque } from './topics';

/** Moves batches from the deques to the store: full ones at once, and open ones when anybody detaches them. */
export class Collector {
  /** The earliest that a batch noticed now can have been opened, as far as lingering goes. */
  noticedAtMs = 0;

  constructor(
    private readonly parts: PayloadParts,
    private readonly store: BatchStore,
    private readonly staging: Staging,
  ) {
    parts.arena.deques.onBatches = (deque, batches, emptied) => this.#onBatches(deque, batches, emptied);
  }

  /** Looks at a deque that a writer has announced. */
  readonly look = (deque: number): void => {
    const { deques } = this.parts.arena;
    deques.collectHandOver(deque);
    const source = this.parts.topics.dequeAt(deque);
    if (deques.takeAwaited(deque) && source) source.isAwaited = true;
    const isSwept = this.parts.flushes.unswept.has(deque);
    if (isSwept || deques.hasSealedBatch(deque)) deques.detach(deque, isSwept);
    else if (source) this.#noteOpenBatch(source);
  };

  recoverFrom(slot: number): void {
    const { deques } = this.parts.arena;
    deques.recoverFrom(slot);
    // The thread may have died between an append and announcing it.
    for (const deque of deques.occupied(false)) this.look(deque);
  }

  /** The deque's memory now counts against another quota. Only a detached batch can change its own. */
  onQuotaChanged(source: TopicDeque, quota: number): void {
    for (const { lease } of this.store.batchesOf(source)) lease.chargeTo(quota);
    const { deques } = this.parts.arena;
    if (!deques.isEmpty(source.deque)) deques.detach(source.deque, true);
    this.parts.waiters.dismissAll();
  }

  #onBatches(deque: number, addresses: number[], emptied: boolean): void {
    const { parts } = this;
    const { arena, topics, flushes, waiters } = parts;
    const { batches, deques } = arena;
    const source = topics.dequeAt(deque);
    if (emptied) flushes.unswept.delete(deque);
    if (!source) return;
    const { state, partition } = source;
    topics.noteUse(state);
    for (const batch of addresses) {
      // The deque's quota may have changed since the batch got its blocks.
      if (batches.chargeTo(batch, deques.quota(deque))) waiters.dismissAll();
      const createdAtMs = Math.min(source.openSinceMs, this.noticedAtMs);
      const plainBytes = batches.byteLength(batch);
      const lease = new Lease(batches, batch, ++flushes.lastSerial, createdAtMs, batches.codec(batch));
      const payload = new BatchPayload(parts, lease, source, batches.recordCount(batch), plainBytes);
      source.openSinceMs = Infinity;
      if (partition && state.phase !== 'direct') state.heldBack.push(payload);
      else this.store.add(payload);
    }
    this.#noteOpenBatch(source);
    if (emptied && !partition) this.staging.onEmptied(state);
  }

  #noteOpenBatch(source: TopicDeque): void {
    const isEmpty = this.parts.arena.deques.isEmpty(source.deque);
    source.openSinceMs = isEmpty ? Infinity : Math.min(source.openSinceMs, this.noticedAtMs);
    source.isAwaited &&= !isEmpty;
    this.store.onOpenBatch(source);
    this.parts.topics.publishAge(source);
  }
}
