import type { DetachedBatches } from '@millrace/shared-memory';

/**
 * Keeps a batch's memory counted against the buffer while a payload or a socket holds it. A batch that the sender
 * made from staged records has no blocks of its own, so it keeps those of as many staged bytes.
 */
export class Lease {
  #holds = 0;

  constructor(
    private readonly batches: DetachedBatches,
    /** Its address in the arena, or null for a copy. */
    readonly batch: number | null,
    /** Rises in the order in which batches left their deques. */
    readonly serial: number,
    readonly createdAtMs: number,
    readonly codec: number,
    private readonly backing?: readonly Lease[],
  ) {}

  /** For a copy whose first record comes from this batch. It takes this batch's age and place in the order. */
  forCopy(backing: readonly Lease[]): Lease {
    for (const lease of backing) lease.hold();
    return new Lease(this.batches, null, this.serial, this.createdAtMs, this.codec, backing);
  }

  hold(): void {
    this.#holds++;
  }

  /** Returns whether this was the last hold. */
  release(): boolean {
    if (--this.#holds > 0) return false;
    if (this.batch !== null) this.batches.free(this.batch);
    if (this.backing) for (const lease of this.backing) lease.release();
    return true;
  }

  /** Counts its memory against a quota. */
  chargeTo(quota: number): void {
    if (this.batch !== null) this.batches.chargeTo(this.batch, quota);
    if (this.backing) for (const lease of this.backing) lease.chargeTo(quota);
  }
}
