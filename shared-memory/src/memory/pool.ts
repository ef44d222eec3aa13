import { unlock } from '@millrace/atomics-lock';
import type { Arena } from '../arena';
import {
  Control,
  Extent,
  MAX_EXTENT_BLOCKS,
  NONE,
  Owner,
  Share,
  ShareId,
  Slot,
  shareAt,
  slotAt,
} from '../layout';
import type { Locker } from '../locker';

/** A share may grow while it is at most this multiple of the free blocks. */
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

export const usedBlocksOf = (words: Int32Array, share: number): number =>
  Atomics.load(words, shareAt(share) + Share.usedBlocks);

export function shareMayGrow(words: Int32Array, share: number, freeBlocks: number): boolean {
  const ratio = share === ShareId.missing ? Ratio.missing : Ratio.ordinary;
  if (usedBlocksOf(words, share) > freeBlocks * ratio) return false;
  if (share === ShareId.troubled || share >= ShareId.firstBroker) return true;
  let staged = 0;
  for (let each = ShareId.missing; each < ShareId.firstBroker; each++) staged += usedBlocksOf(words, each);
  return staged <= freeBlocks * Ratio.allStaged;
}

const runMask = (block: number, blocks: number): number => (-1 >>> (32 - blocks)) << (block & 31);
const lowestBit = (bits: number): number => 31 - Math.clz32(bits & -bits);

/** For each length, the bits of which every run of that length covers one. They rule out most words in one step. */
const RUN_PROBES = Int32Array.from({ length: MAX_EXTENT_BLOCKS + 1 }, (_, blocks) => {
  let probes = 0;
  for (let bit = blocks - 1; blocks > 0 && bit < 32; bit += blocks) probes |= 1 << bit;
  return probes;
});

/** The bits at which `blocks` set bits in a row begin. */
function runStarts(bits: number, blocks: number): number {
  let starts = bits;
  for (let covered = 1; covered < blocks && starts !== 0; ) {
    const step = Math.min(covered, blocks - covered);
    starts &= starts >>> step;
    covered += step;
  }
  return starts;
}

/** Safe without the pool lock for the sender alone, which is also the only thread that recounts. */
export function freeExtent(arena: Arena, extent: number): void {
  const { words } = arena;
  const block = arena.blockOf(extent);
  const blocks = words[extent + Extent.blocks];
  const share = words[extent + Extent.share];
  const heldBy = words[extent + Extent.owner];
  // A writer keeps its tag until the blocks are free, so that its death cannot leak them. The sender
  // holds no lock, and must be done with the entry before another thread can claim it.
  if (heldBy === Owner.batch) words[extent + Extent.owner] = Owner.free;
  Atomics.or(arena.freeMap, block >> 5, runMask(block, blocks));
  if (heldBy !== Owner.batch) words[extent + Extent.owner] = Owner.free;
  Atomics.sub(words, shareAt(share) + Share.usedBlocks, blocks);
  Atomics.add(words, Control.freeBlocks, blocks);
}

export function freeChain(arena: Arena, first: number): void {
  for (let extent = first; extent !== NONE; ) {
    const next = arena.words[extent + Extent.next];
    freeExtent(arena, extent);
    extent = next;
  }
}

/** Charges a detached batch to another share; the sender. */
export function moveChain(words: Int32Array, first: number, share: number): void {
  for (let extent = first; extent !== NONE; extent = words[extent + Extent.next]) {
    const blocks = words[extent + Extent.blocks];
    Atomics.add(words, shareAt(share) + Share.usedBlocks, blocks);
    Atomics.sub(words, shareAt(words[extent + Extent.share]) + Share.usedBlocks, blocks);
    words[extent + Extent.share] = share;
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
  admits(share: number, blocks: number): boolean {
    const words = this.#words;
    const free = Atomics.load(words, Control.freeBlocks);
    if (Atomics.load(words, this.#grants + share) >= blocks) return free >= blocks;
    const unreserved = free - Atomics.load(words, Control.reservedBlocks);
    if (unreserved < blocks || Atomics.load(words, shareAt(share) + Share.queued) !== 0) return false;
    return shareMayGrow(words, share, unreserved);
  }

  /** A chain of at least `needed` blocks, tagged with this writer, or `NONE`. */
  take(share: number, needed: number, wanted: number): number {
    this.locker.lock(Control.poolLock);
    const chain = this.admits(share, needed) ? this.#claimChain(share, needed, wanted) : NONE;
    // No `finally`: after an exception the lock must stay taken, so that the sender recounts the pool.
    unlock(this.#words, Control.poolLock);
    return chain;
  }

  #claimChain(share: number, needed: number, wanted: number): number {
    const words = this.#words;
    Atomics.store(words, this.#grants + share, 0);
    const unreserved = Atomics.load(words, Control.freeBlocks) - Atomics.load(words, Control.reservedBlocks);
    const target = Math.max(needed, Math.min(wanted, Math.floor(unreserved * SPARE_FRACTION)));
    const first = this.#claim(share, target);
    for (let last = first, taken = words[first + Extent.blocks]; taken < needed; ) {
      const extent = this.#claim(share, needed - taken);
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

  /** Claims the lowest run of `wanted` blocks, or a shorter one. Low blocks are reused while still in cache. */
  #claim(share: number, wanted: number): number {
    const { freeMap } = this.arena;
    for (let blocks = Math.min(wanted, MAX_EXTENT_BLOCKS); blocks > 0; blocks >>= 1) {
      const probes = RUN_PROBES[blocks];
      for (let index = 0; index < freeMap.length; index++) {
        const starts = (freeMap[index] & probes) === 0 ? 0 : runStarts(freeMap[index], blocks);
        if (starts !== 0) return this.#claimRun(share, index * 32 + lowestBit(starts), blocks);
      }
    }
    throw new Error('The free map holds fewer blocks than its count: the arena is corrupt.');
  }

  #claimRun(share: number, block: number, blocks: number): number {
    const { arena } = this;
    const words = this.#words;
    const extent = arena.extentAt(block);
    words[extent + Extent.blocks] = blocks;
    words[extent + Extent.next] = NONE;
    words[extent + Extent.share] = share;
    words[extent + Extent.end] = arena.endOf(extent);
    words[extent + Extent.marks] = arena.endOf(extent);
    // The tag comes before the claim: blocks are never both taken and untraceable.
    words[extent + Extent.owner] = this.locker.slot;
    Atomics.and(arena.freeMap, block >> 5, ~runMask(block, blocks));
    Atomics.sub(words, Control.freeBlocks, blocks);
    Atomics.add(words, shareAt(share) + Share.usedBlocks, blocks);
    return extent;
  }
}
