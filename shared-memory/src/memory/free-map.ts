/** A search settles for the longest of this many runs, so its cost does not grow with the buffer. */
const MAX_RUNS_COMPARED = 32;

const lowestBit = (bits: number): number => 31 - Math.clz32(bits & -bits);

/** A bit for each block, set while the block is free. The sender sets bits at any time; clearing needs the pool lock. */
export class FreeMap {
  /** The run that `search` found, and the block at which the next search should begin. */
  readonly found = { block: 0, blocks: 0, resumeAt: 0 };

  constructor(readonly bits: Int32Array) {}

  isFree(block: number): boolean {
    return ((this.bits[block >> 5] >>> (block & 31)) & 1) === 1;
  }

  /** Whether the 32 blocks from this one, a multiple of 32, are all free. */
  isWordFree(block: number): boolean {
    return this.bits[block >> 5] === -1;
  }

  mark(block: number, blocks: number, isFree: boolean): void {
    for (let at = block, end = block + blocks; at < end; at = (at | 31) + 1) {
      const mask = (-1 >>> (32 - Math.min(end - at, 32 - (at & 31)))) << (at & 31);
      if (isFree) Atomics.or(this.bits, at >> 5, mask);
      else Atomics.and(this.bits, at >> 5, ~mask);
    }
  }

  /** Finds the first run of `wanted` free blocks from block `from` on, or a shorter one. Some block must be free. */
  search(from: number, wanted: number): void {
    const { found } = this;
    found.blocks = 0;
    let block = this.#nextFree(from);
    if (block < 0) block = this.#nextFree(0);
    if (block < 0) throw new Error('The free map holds fewer blocks than its count: the arena is corrupt.');
    for (let runs = 0; block >= 0 && runs < MAX_RUNS_COMPARED; runs++) {
      const blocks = this.#runLength(block, wanted);
      if (blocks > found.blocks) {
        found.block = block;
        found.blocks = blocks;
      }
      found.resumeAt = block;
      if (blocks === wanted) return;
      block = this.#nextFree(block + blocks);
    }
  }

  /** Returns -1 if no block from this one on is free. */
  #nextFree(from: number): number {
    for (let at = from; at >> 5 < this.bits.length; at = (at | 31) + 1) {
      const free = this.bits[at >> 5] >>> (at & 31);
      if (free !== 0) return at + lowestBit(free);
    }
    return -1;
  }

  #runLength(block: number, most: number): number {
    let at = block;
    for (; at - block < most && at >> 5 < this.bits.length; at = (at | 31) + 1) {
      const taken = ~this.bits[at >> 5] >>> (at & 31);
      if (taken !== 0) return Math.min(most, at + lowestBit(taken) - block);
    }
    return Math.min(most, at - block);
  }
}
