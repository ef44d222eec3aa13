import { tryLock, unlock, unlockUnlessRequested } from '@millrace/atomics-lock';
import type { Arena } from '../arena';
import { emptyDeque, recordsIn, sealOpenBatch } from '../drain/detach';
import { announce, WakeReason, wakeSender } from '../drain/wake-up';
import { Batch, BLOCK_BYTES, blocksFor, Control, Deque, MAX_EXTENT_BLOCKS, NONE } from '../layout';
import type { Locker } from '../locker';
import { Pool } from '../memory/pool';
import { Append, createBatchWriter, Memory } from './batch-writer';
import { bodyEncoder } from './body-encoder';
import { blocksNeededBy, type PendingRecord, RecordSize } from './pending-record';

/** The most records that are written under one lock, so that no other thread waits long for it. */
export const MAX_RUN = 64;
/** A batch is expected to be up to this multiple of the last. */
const HEADROOM = 1.25;
/**
 * Smaller batches start with no spare blocks: over thousands of partitions, those would fill the buffer.
 * One that outgrows its first block goes to this size at once, if `batchBytes` allows.
 */
const SPARE_FROM_BYTES = 4 * BLOCK_BYTES;

export type Accumulator = ReturnType<typeof createAccumulator>;

/** One thread's appends under the segmented locks: lock and try; take memory with no lock held; lock and try again. */
export function createAccumulator(arena: Arena, locker: Locker, writer: number, batchBytes: number) {
  const { words, floats } = arena;
  const { slot, acquisitionsAt, interruptedAt } = locker;
  const pool = new Pool(arena, locker);
  const batchWriter = createBatchWriter(arena, writer, batchBytes);
  const { progress, write, writeInNewMemory } = batchWriter;
  /** `millrace contention` replaces these, to compare other ways of locking on the same append. */
  const locks = { lock: lockDeque, unlock: unlockDeque };

  /**
   * Appends up to `count` records under one lock, from `first` on. Returns how many, or the `Append` that says why
   * there were none. `generation` is the value of `Control.generation` under which the deque was chosen.
   */
  function append(
    deque: number,
    generation: number,
    first: PendingRecord,
    count: number,
    memory: Memory,
  ): number {
    progress.written = 0;
    if (words[interruptedAt] !== 0) locker.awaitRecovery();
    try {
      return memory === Memory.asItIs
        ? appendRun(deque, generation, first, count)
        : appendWithMemory(deque, generation, first);
    } catch (error) {
      // A stack overflow can strike at any call, as a death can, so the sender repairs it in the same way.
      // Only builtins are called here: they need no more stack.
      Atomics.store(words, interruptedAt, 1);
      Atomics.or(words, Control.wakeUp, WakeReason.urgent);
      Atomics.notify(words, Control.wakeUp);
      if (progress.written === 0) throw error;
      return progress.written;
    }
  }

  function appendRun(deque: number, generation: number, first: PendingRecord, count: number): number {
    locks.lock(deque);
    const result =
      words[Control.generation] === generation ? write(deque, first, count, Memory.asItIs) : Append.stale;
    const hasSealed = result === Append.needsBatch && sealOpenBatch(words, deque);
    locks.unlock(deque);
    if (hasSealed) announce(words, deque, WakeReason.urgent);
    return result;
  }

  /** Returns 1, `stale` or `noRoom`. */
  function appendWithMemory(deque: number, generation: number, record: PendingRecord): number {
    bodyEncoder.encodeText(record);
    const chain = takeMemory(deque, record);
    if (chain === NONE) return Append.noRoom;
    locks.lock(deque);
    // Another thread may have made room since the first try.
    const need =
      words[Control.generation] === generation ? write(deque, record, 1, Memory.asItIs) : Append.stale;
    const needsMemory = need === Append.needsBatch || need === Append.needsExtent;
    const hasSealed = need === Append.needsBatch && sealOpenBatch(words, deque);
    if (needsMemory) writeInNewMemory(deque, record, chain, need);
    locks.unlock(deque);
    if (need === Append.needsBatch) announce(words, deque, hasSealed ? WakeReason.urgent : WakeReason.opened);
    if (needsMemory) return 1;
    pool.giveBack(chain);
    // A waiter may have been refused because of these blocks.
    wakeSender(words, WakeReason.urgent);
    return need;
  }

  function takeMemory(deque: number, record: PendingRecord): number {
    const chain = pool.take(words[deque + Deque.quota], blocksNeededBy(record), blocksWanted(deque, record));
    if (chain === NONE) {
      Atomics.store(words, Control.starved, 1);
      wakeSender(words, WakeReason.urgent);
    }
    return chain;
  }

  /** A batch starts with as much as the last one had, and then doubles. This only guesses, so it takes no lock. */
  function blocksWanted(deque: number, record: PendingRecord): number {
    const recordBytes = record.bodyBytes + RecordSize.maxOverheadBytes;
    const tail = words[deque + Deque.openTag] === 0 ? NONE : words[deque + Deque.tail];
    const soFar = tail === NONE ? 0 : words[tail + Batch.bytes];
    const lastBytes = words[deque + Deque.lastBytes];
    if (Math.max(soFar, lastBytes) < SPARE_FROM_BYTES) {
      const room = Math.min(SPARE_FROM_BYTES, batchBytes) - soFar;
      return soFar === 0 || room < 0 ? 0 : Math.floor(room / BLOCK_BYTES);
    }
    const growth = Math.max(soFar, Math.ceil(HEADROOM * lastBytes) - soFar);
    const bytes = Math.min(growth, batchBytes - soFar + recordBytes, MAX_EXTENT_BLOCKS * BLOCK_BYTES);
    return blocksFor(bytes - (bytes % recordBytes));
  }

  function lockDeque(deque: number): void {
    floats[acquisitionsAt]++;
    if (!tryLock(words, deque + Deque.lock, slot)) locker.waitCounted(deque + Deque.lock);
  }

  function unlockDeque(deque: number): void {
    if (!unlockUnlessRequested(words, deque + Deque.lock, slot)) handOver(deque);
  }

  /** The sender found the lock taken and will not wait for it, so the owner detaches the batches for it. */
  function handOver(deque: number): void {
    Atomics.add(words, deque + Deque.leavingRecords, recordsIn(words, deque));
    // The commit store. Until the next one, both words name the same batches.
    words[deque + Deque.handedOver] = words[deque + Deque.head];
    emptyDeque(words, deque);
    unlock(words, deque + Deque.lock);
    announce(words, deque, WakeReason.urgent);
  }

  return { append, pool, locks };
}
