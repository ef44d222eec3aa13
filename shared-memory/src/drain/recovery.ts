import { ownerOf, unlock } from '@millrace/atomics-lock';
import { decodeRecords } from '@millrace/protocol';
import type { Arena } from '../arena';
import { Batch, Control, Deque, Extent, NONE, Owner, QUOTA_COUNT, Quota, quotaAt } from '../layout';
import { freeExtent } from '../memory/pool';
import { forEachDeque } from '../metadata/topic-table';
import { chunksOf } from './batch-reader';
import type { Detacher } from './detach';

/**
 * Releases all that a writer held when it died, and returns how many locks that was.
 * Only the sender calls this, and only once the thread can run no further instruction.
 */
export function recoverFrom(arena: Arena, detacher: Detacher, slot: number): number {
  const { words } = arena;
  let locks = 0;
  // Deques come first: they claim the extents that were committed but still carry the writer's tag.
  forEachDeque(words, (deque) => {
    if (ownerOf(words, deque + Deque.lock) !== slot) return;
    detacher.inherit(deque, (batch) => repairBatch(arena, batch));
    locks++;
  });
  const heldPool = ownerOf(words, Control.poolLock) === slot;
  for (let block = 0; block < arena.blockCount; block++) {
    // Only the holder of the pool lock can have its tag on blocks that are free.
    if (!heldPool && block % 32 === 0 && arena.freeMap.isWordFree(block)) {
      block += 31;
      continue;
    }
    const extent = arena.extentAt(block);
    if (words[extent + Extent.owner] !== slot) continue;
    // Untagged first, as the sender's own are: another writer may claim the entry as soon as it is free.
    words[extent + Extent.owner] = Owner.batch;
    freeExtent(arena, extent);
  }
  if (heldPool) recountPool(arena);
  for (const lock of [Control.poolLock, Control.topicLock]) {
    if (ownerOf(words, lock) !== slot) continue;
    unlock(words, lock);
    locks++;
  }
  return locks;
}

/** Derives a batch's extents, count and newest timestamp from its committed bytes alone. */
function repairBatch(arena: Arena, batch: number): void {
  const { words, floats } = arena;
  let left = words[batch + Batch.bytes];
  for (let extent = batch; extent !== NONE; extent = words[extent + Extent.next]) {
    left -= words[extent + Extent.end] - arena.startOf(extent);
    words[extent + Extent.owner] = Owner.batch;
    const next = words[extent + Extent.next];
    // What follows the last record is either the batch's spare room, or the dead writer's to be swept.
    if (left <= 0 && next !== NONE && words[next + Extent.owner] !== Owner.batch)
      words[extent + Extent.next] = NONE;
  }
  const records = decodeRecords(Buffer.concat(chunksOf(arena, batch)));
  const newestDelta = records.reduce((newest, record) => Math.max(newest, record.timestampDelta), 0);
  words[batch + Batch.count] = records.length;
  floats[(batch + Batch.maxTimestamp) >> 1] = floats[(batch + Batch.baseTimestamp) >> 1] + newestDelta;
}

function recountPool(arena: Arena): void {
  const { words } = arena;
  const used = new Int32Array(QUOTA_COUNT);
  for (let block = 0; block < arena.blockCount; block++) {
    const extent = arena.extentAt(block);
    if (words[extent + Extent.owner] !== Owner.free)
      used[words[extent + Extent.quota]] += words[extent + Extent.blocks];
  }
  for (const [quota, blocks] of used.entries())
    Atomics.store(words, quotaAt(quota) + Quota.usedBlocks, blocks);
  Atomics.store(words, Control.freeBlocks, arena.blockCount - used.reduce((sum, blocks) => sum + blocks));
}
