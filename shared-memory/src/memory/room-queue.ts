import { Control, Share, Slot, shareAt, slotAt } from '../layout';
import { shareMayGrow } from './pool';

/** A thread frozen between pool tasks keeps promised blocks from the others for this long at most. */
export const GRANT_LIFETIME_MS = 250;

interface Claim {
  slot: number;
  share: number;
  blocks: number;
}

const grantWord = ({ slot, share }: Claim): number => slotAt(slot) + Slot.grants + share;

/**
 * The threads that wait for memory, longest first. The sender owns the queue, so a waiter's death or
 * silence cannot wedge it; writers see only its effect, in the reserve, the queued flags and their grants.
 */
export class RoomQueue {
  #waiters: Claim[] = [];
  #grants: (Claim & { endsAtMs: number })[] = [];
  #queuedShares = new Set<number>();

  constructor(
    private readonly words: Int32Array,
    private readonly wake: (slot: number, share: number) => void,
  ) {}

  get length(): number {
    return this.#waiters.length;
  }

  get threadCount(): number {
    return this.length === 0 ? 0 : new Set(this.#waiters.map((waiter) => waiter.slot)).size;
  }

  isWaiting(slot: number): boolean {
    return this.#waiters.some((waiter) => waiter.slot === slot);
  }

  join(slot: number, share: number, blocks: number): void {
    this.#revoke((grant) => grant.slot === slot && grant.share === share);
    this.#waiters.push({ slot, share, blocks });
  }

  /** Grants stay: a thread whose `ready()` has just resolved is about to use one. */
  leave(slot: number): void {
    this.#waiters = this.#waiters.filter((waiter) => waiter.slot !== slot);
  }

  forget(slot: number): void {
    this.leave(slot);
    this.#revoke((grant) => grant.slot === slot);
  }

  /** For when partitions have moved between shares: each waiter looks again at where it should queue. */
  dismissAll(): void {
    for (const { slot, share } of this.#waiters.splice(0)) this.wake(slot, share);
  }

  /** Grants what can be granted. Returns when it must be called again at the latest. */
  serve(nowMs: number): number {
    const { words } = this;
    if (this.#waiters.length + this.#grants.length + this.#queuedShares.size === 0) return Infinity;
    this.#revoke((grant) => grant.endsAtMs <= nowMs || Atomics.load(words, grantWord(grant)) === 0);
    let reserved = this.#grants.reduce((sum, grant) => sum + grant.blocks, 0);
    const free = Atomics.load(words, Control.freeBlocks);
    const queuedShares = new Set<number>();
    const granted: Claim[] = [];
    let headIsShort = false;
    this.#waiters = this.#waiters.filter((waiter) => {
      const unreserved = Math.max(0, free - reserved);
      // A waiter whose share is full is passed over. One that lacks blocks collects them as they come.
      const eligible =
        !headIsShort && !queuedShares.has(waiter.share) && shareMayGrow(words, waiter.share, unreserved);
      if (eligible && waiter.blocks <= unreserved) {
        reserved += waiter.blocks;
        granted.push(waiter);
        return false;
      }
      if (eligible && waiter.blocks <= this.#reachable(waiter, free)) {
        reserved += waiter.blocks;
        headIsShort = true;
      }
      queuedShares.add(waiter.share);
      return true;
    });
    Atomics.store(words, Control.reservedBlocks, reserved);
    for (const claim of granted) {
      Atomics.store(words, grantWord(claim), claim.blocks);
      this.#grants.push({ ...claim, endsAtMs: nowMs + GRANT_LIFETIME_MS });
    }
    this.#flag(queuedShares);
    for (const { slot, share } of granted) this.wake(slot, share);
    return this.#grants[0]?.endsAtMs ?? Infinity;
  }

  /**
   * The blocks that a waiter can count on: those free and those of its own share. If it needs more,
   * it depends on another broker, which may be stalled, and must not hold up the rest meanwhile.
   */
  #reachable(waiter: Claim, free: number): number {
    return free + Atomics.load(this.words, shareAt(waiter.share) + Share.usedBlocks);
  }

  #flag(queuedShares: Set<number>): void {
    for (const share of new Set([...this.#queuedShares, ...queuedShares])) {
      Atomics.store(this.words, shareAt(share) + Share.queued, queuedShares.has(share) ? 1 : 0);
    }
    this.#queuedShares = queuedShares;
  }

  #revoke(matches: (grant: Claim & { endsAtMs: number }) => boolean): void {
    this.#grants = this.#grants.filter((grant) => {
      if (!matches(grant)) return true;
      Atomics.store(this.words, grantWord(grant), 0);
      Atomics.sub(this.words, Control.reservedBlocks, grant.blocks);
      return false;
    });
  }
}
