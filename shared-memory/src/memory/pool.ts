import { unlock } from '@millrace/atomics-lock';
import type { Arena } from '../arena';
import {
  Control,
  Extent,
  MAX_EXTENT_BLOCKS,
  NONE,
  Owner,
  Quota,
  QuotaId,
  quotaAt,
  Slot,
  slotAt,
} from '../layout';
import type { Locker } from '../locker';

/** A quota's records may use at most this many blocks for each free one, so that it cannot shut out the others. */
enum Ratio {
  /** One stalled broker or new topic stops at 7/8 of the buffer, and each further one still leaves some. */
  ordinary = 7,
  /** Topics that are known to be missing stop at a quarter. */
  missing = 1 / 3,
  /** All staged records together stop at 15/16, since any of their topics may turn out to be missing. */
  allStaged = 15,
}
/** A writer takes more than it needs only up to this fraction of what is free. */
const SPARE_FRACTION = 1 / 16;
/** When memory is scarce, a writer gets only this fraction of what it wants, and at most this many blocks. */
const SCARCE_FRACTION = 1 / 4;
const MAX_SCARCE_BLOCKS = 32;

export const usedBlocksOf = (words: Int32Array, quota: number): number =>
  Atomics.load(words, quotaAt(quota) + Quota.usedBlocks);

/**
 * Whether the quota would be within its share after taking this many of the free blocks, so that a large record
 * cannot take what was left for the others. A quota that holds nothing may take any one record.
 */
export function quotaMayGrow(words: Int32Array, quota: number, freeBlocks: number, blocks: number): boolean {
  if (quota === QuotaId.closed) return false;
  const isWithin = (used: number, ratio: number): boolean =>
    used === 0 || used + blocks <= (freeBlocks - blocks) * ratio;
  if (!isWithin(usedBlocksOf(words, quota), quota === QuotaId.missing ? Ratio.missing : Ratio.ordinary))
    return false;
  if (quota === QuotaId.troubled || quota >= QuotaId.firstBroker) return true;
  let staged = 0;
  for (let each = QuotaId.missing; each < QuotaId.closed; each++) staged += usedBlocksOf(words, each);
  return isWithin(staged, Ratio.allStaged);
}

/** Safe without the pool lock for the sender alone, which is also the only thread that recounts. */
export function freeExtent(arena: Arena, extent: number): void {
  const { words } = arena;
  const block = arena.blockOf(extent);
  const blocks = words[extent + Extent.blocks];
  const quota = words[extent + Extent.quota];
  const heldBy = words[extent + Extent.owner];
  // A writer keeps its tag until the blocks are free, so that its death cannot leak them. The sender
  // holds no lock, and must be done with the entry before another thread can claim it.
  if (heldBy === Owner.batch) words[extent + Extent.owner] = Owner.free;
  arena.freeMap.mark(block, blocks, true);
  if (heldBy !== Owner.batch) words[extent + Extent.owner] = Owner.free;
  Atomics.sub(words, quotaAt(quota) + Quota.usedBlocks, blocks);
  Atomics.add(words, Control.freeBlocks, blocks);
  // Low blocks are reused first: they may still be in cache, and pages that were never touched cost nothing.
  if (block < words[Control.searchFrom]) words[Control.searchFrom] = block;
}

export function freeChain(arena: Arena, first: number): void {
  for (let extent = first; extent !== NONE; ) {
    const next = arena.words[extent + Extent.next];
    freeExtent(arena, extent);
    extent = next;
  }
}

/** Charges a detached batch to another quota; the sender. */
export function moveChain(words: Int32Array, first: number, quota: number): void {
  for (let extent = first; extent !== NONE; extent = words[extent + Extent.next]) {
    const blocks = words[extent + Extent.blocks];
    Atomics.add(words, quotaAt(quota) + Quota.usedBlocks, blocks);
    Atomics.sub(words, quotaAt(words[extent + Extent.quota]) + Quota.usedBlocks, blocks);
    words[extent + Extent.quota] = quota;
  }
}

/** A writer's side of the block pool. It never waits for memory: see `BufferWaiters`. */
export class Pool {
  readonly #words: Int32Array;
  readonly #grants: number;

  constructor(
    private readonly arena: Arena,
    private readonly locker: Locker,
  ) {
    this.#words = arena.words;
    this.#grants = slotAt(locker.slot) + Slot.grants;
  }

  /** Whether `take` would succeed now. */
  admits(quota: number, blocks: number): boolean {
    const words = this.#words;
    const free = Atomics.load(words, Control.freeBlocks);
    if (Atomics.load(words, this.#grants + quota) >= blocks) return free >= blocks;
    const unreserved = free - Atomics.load(words, Control.reservedBlocks);
    if (unreserved < blocks || Atomics.load(words, quotaAt(quota) + Quota.queued) !== 0) return false;
    return quotaMayGrow(words, quota, unreserved, blocks);
  }

  /** A chain of at least `needed` blocks, tagged with this writer, or `NONE`. */
  take(quota: number, needed: number, wanted: number): number {
    this.locker.lock(Control.poolLock);
    const chain = this.admits(quota, needed) ? this.#claimChain(quota, needed, wanted) : NONE;
    // No `finally`: after an exception the lock must stay taken, so that the sender recounts the pool.
    unlock(this.#words, Control.poolLock);
    return chain;
  }

  #claimChain(quota: number, needed: number, wanted: number): number {
    const words = this.#words;
    Atomics.store(words, this.#grants + quota, 0);
    const first = this.#claim(quota, Math.max(needed, this.#affordable(wanted)));
    for (let last = first, taken = words[first + Extent.blocks]; taken < needed; ) {
      const extent = this.#claim(quota, needed - taken);
      words[last + Extent.next] = extent;
      taken += words[extent + Extent.blocks];
      last = extent;
    }
    return first;
  }

  giveBack(chain: number): void {
    this.locker.lock(Control.poolLock);
    freeChain(this.arena, chain);
    unlock(this.#words, Control.poolLock);
  }

  /** Memory is scarce if what is free is too little for every partition to take as much. */
  #affordable(wanted: number): number {
    const words = this.#words;
    const unreserved = Atomics.load(words, Control.freeBlocks) - Atomics.load(words, Control.reservedBlocks);
    const fairBlocks = unreserved / Math.max(1, words[Control.partitionCount]);
    const scarceBlocks = Math.min(wanted * SCARCE_FRACTION, MAX_SCARCE_BLOCKS);
    return Math.floor(Math.min(wanted, Math.max(fairBlocks, scarceBlocks), unreserved * SPARE_FRACTION));
  }

  /** Claims a run of `wanted` blocks, or a shorter one. */
  #claim(quota: number, wanted: number): number {
    const { freeMap } = this.arena;
    freeMap.search(this.#words[Control.searchFrom], Math.min(wanted, MAX_EXTENT_BLOCKS));
    const { block, blocks, resumeAt } = freeMap.found;
    this.#words[Control.searchFrom] = resumeAt;
    return this.#claimRun(quota, block, blocks);
  }

  #claimRun(quota: number, block: number, blocks: number): number {
    const { arena } = this;
    const words = this.#words;
    const extent = arena.extentAt(block);
    words[extent + Extent.blocks] = blocks;
    words[extent + Extent.next] = NONE;
    words[extent + Extent.quota] = quota;
    words[extent + Extent.end] = arena.endOf(extent);
    words[extent + Extent.marks] = arena.endOf(extent);
    // The tag comes before the claim: blocks are never both taken and untraceable.
    words[extent + Extent.owner] = this.locker.slot;
    arena.freeMap.mark(block, blocks, false);
    Atomics.sub(words, Control.freeBlocks, blocks);
    Atomics.add(words, quotaAt(quota) + Quota.usedBlocks, blocks);
    return extent;
  }
}
