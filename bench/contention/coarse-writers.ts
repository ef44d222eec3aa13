import { unlock, unlockUnlessRequested } from '@millrace/atomics-lock';
import {
  Append,
  announce,
  blocksNeededBy,
  Control,
  Deque,
  type Draft,
  emptyDeque,
  NONE,
  Ring,
  sealOpenBatch,
} from '@millrace/shared-memory';
import { Writer } from './writer';

/** No topic is registered in a trial, so this word is free. */
export const GLOBAL_LOCK = Control.topicLock;

/** The product's batches and pool, under locks that are coarser than the product's. */
abstract class CoarseWriter extends Writer {
  /** The caller holds a lock that guards the deque. False if the pool has no room. */
  protected appendLocked(deque: number, draft: Draft): boolean {
    const { words } = this;
    const { batches, pool } = this.accumulator;
    const result = batches.writeInPlace(deque, draft);
    if (result === Append.done) return true;
    if (result === Append.needsBatch && sealOpenBatch(words, deque)) announce(words, deque, Ring.urgent);
    draft.measure(true);
    const chain = pool.take(
      words[deque + Deque.share],
      blocksNeededBy(draft),
      this.accumulator.blocksWanted(deque, draft),
    );
    if (chain === NONE) return false;
    if (result === Append.needsExtent) batches.extendBatch(deque, chain, draft, null);
    else batches.startBatch(deque, chain, draft, null);
    if (result === Append.needsBatch) this.moveOn();
    return true;
  }
}

/** One lock guards every deque. It is released while waiting for memory. */
export class GlobalLockWriter extends CoarseWriter {
  protected override append(deque: number, draft: Draft): boolean {
    for (;;) {
      this.accumulator.locker.lockCounted(GLOBAL_LOCK);
      const appended = this.appendLocked(deque, draft);
      unlock(this.words, GLOBAL_LOCK);
      if (appended) return true;
      if (!this.waitForRoom(draft)) return false;
    }
  }
}

/** A lock for each deque, which is kept while taking memory and while waiting for it. */
export class HeldLockWriter extends CoarseWriter {
  protected override append(deque: number, draft: Draft): boolean {
    const { words } = this;
    this.accumulator.locker.lockCounted(deque + Deque.lock);
    let appended = this.appendLocked(deque, draft);
    while (!appended && this.waitForRoom(draft)) appended = this.appendLocked(deque, draft);
    if (!unlockUnlessRequested(words, deque + Deque.lock, this.slot)) {
      words[deque + Deque.handedOver] = words[deque + Deque.head];
      emptyDeque(words, deque);
      unlock(words, deque + Deque.lock);
      announce(words, deque, Ring.urgent);
    }
    return appended;
  }
}
