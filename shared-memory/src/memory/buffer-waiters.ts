import { Control, SHARE_COUNT, Share, Slot, shareAt, slotAt } from '../layout';
import { shareMayGrow, usedBlocksOf } from './pool';

/** A thread frozen between pool tasks keeps promised blocks from the others for this long at most. */
export const GRANT_LIFETIME_MS = 250;
/** A share whose broker has acknowledged nothing for this long is not expected to free any blocks. */
export const STALLED_AFTER_MS = 250;

interface Waiter {
  slot: number;
  share: number;
  blocks: number;
  /** Whether the thread's other records for this share have been kept out on its account. */
  hasHeldShare: boolean;
}

interface Grant {
  blocks: number;
  endsAtMs: number;
}

/** The address of the word in which a thread finds its grant. It also serves as the key of a waiter. */
const grantWord = (slot: number, share: number): number => slotAt(slot) + Slot.grants + share;

/**
 * The threads that wait for memory, longest first. The sender owns the queue, so a waiter's death or
 * silence cannot wedge it. Writers see only its effects: the reserve, the queued flags and their grants.
 */
export class BufferWaiters {
  readonly #waiters = new Map<number, Waiter>();
  readonly #grants = new Map<number, Grant>();
  /** How many shares each waiting thread waits for. */
  readonly #countsBySlot = new Map<number, number>();
  readonly #acknowledgedAtMs = new Float64Array(SHARE_COUNT).fill(-Infinity);
  #queuedShares = new Set<number>();

  constructor(
    private readonly words: Int32Array,
    private readonly wake: (slot: number, share: number) => void,
  ) {}

  get threadCount(): number {
    return this.#countsBySlot.size;
  }

  isWaiting(slot: number): boolean {
    return this.#countsBySlot.has(slot);
  }

  /** A thread that already waits for this share keeps its place, and changes how much it asks for. */
  join(slot: number, share: number, blocks: number): void {
    const word = grantWord(slot, share);
    this.#revoke(word);
    if (!this.#waiters.has(word)) this.#countsBySlot.set(slot, (this.#countsBySlot.get(slot) ?? 0) + 1);
    this.#waiters.set(word, { slot, share, blocks, hasHeldShare: false });
  }

  /** Grants stay: a thread whose `ready()` has just resolved is about to use one. */
  leave(slot: number): void {
    for (let share = 0; this.isWaiting(slot); share++) this.#remove(slot, share);
  }

  forget(slot: number): void {
    this.leave(slot);
    for (let share = 0; share < SHARE_COUNT; share++) this.#revoke(grantWord(slot, share));
  }

  /** For when partitions have moved between shares: each waiter looks again at where it should queue. */
  dismissAll(): void {
    if (this.#waiters.size > 0) this.#dismiss([...this.#waiters.values()]);
  }

  /** A broker has acknowledged a batch of this share, so the share's other blocks will probably follow. */
  onAcknowledged(share: number, nowMs: number): void {
    this.#acknowledgedAtMs[share] = nowMs;
  }

  /** Grants what can be granted. Returns when it must be called again at the latest. */
  serve(nowMs: number): number {
    const { words } = this;
    if (this.#waiters.size + this.#grants.size + this.#queuedShares.size === 0) return Infinity;
    let reserved = this.#reviewGrants(nowMs);
    const free = Atomics.load(words, Control.freeBlocks);
    const queuedShares = new Set<number>();
    const granted: Waiter[] = [];
    const dismissed: Waiter[] = [];
    let obtainable: number | undefined;
    let isCollecting = false;
    for (const waiter of this.#waiters.values()) {
      const unreserved = Math.max(0, free - reserved);
      const hasTurn = !isCollecting && !queuedShares.has(waiter.share);
      if (hasTurn && shareMayGrow(words, waiter.share, unreserved)) {
        if (waiter.blocks <= unreserved) {
          reserved += waiter.blocks;
          granted.push(waiter);
          continue;
        }
        obtainable ??= free + this.#blocksBeingAcknowledged(nowMs);
        if (waiter.blocks > obtainable) {
          // It depends on a stalled broker, so it holds up nobody. Its thread may have smaller records that fit.
          if (waiter.hasHeldShare) dismissed.push(waiter);
          continue;
        }
        // It collects blocks as they are freed, or smaller records would take them for ever.
        reserved += waiter.blocks;
        isCollecting = true;
      }
      waiter.hasHeldShare ||= hasTurn;
      queuedShares.add(waiter.share);
    }
    Atomics.store(words, Control.reservedBlocks, reserved);
    for (const { slot, share, blocks } of granted) {
      Atomics.store(words, grantWord(slot, share), blocks);
      this.#grants.set(grantWord(slot, share), { blocks, endsAtMs: nowMs + GRANT_LIFETIME_MS });
    }
    this.#flag(queuedShares);
    this.#dismiss([...granted, ...dismissed]);
    const grantEndsAtMs = this.#grants.values().next().value?.endsAtMs ?? Infinity;
    return Math.min(grantEndsAtMs, isCollecting ? nowMs + STALLED_AFTER_MS : Infinity);
  }

  /** Drops the grants that were used or have lapsed. Returns how many blocks the others hold. */
  #reviewGrants(nowMs: number): number {
    let reserved = 0;
    for (const [word, { blocks, endsAtMs }] of this.#grants) {
      if (endsAtMs <= nowMs || Atomics.load(this.words, word) === 0) this.#revoke(word);
      else reserved += blocks;
    }
    return reserved;
  }

  #blocksBeingAcknowledged(nowMs: number): number {
    return this.#acknowledgedAtMs.reduce(
      (blocks, atMs, share) =>
        nowMs < atMs + STALLED_AFTER_MS ? blocks + usedBlocksOf(this.words, share) : blocks,
      0,
    );
  }

  #flag(queuedShares: Set<number>): void {
    for (const share of new Set([...this.#queuedShares, ...queuedShares])) {
      Atomics.store(this.words, shareAt(share) + Share.queued, queuedShares.has(share) ? 1 : 0);
    }
    this.#queuedShares = queuedShares;
  }

  #dismiss(waiters: Waiter[]): void {
    for (const { slot, share } of waiters) {
      this.#remove(slot, share);
      this.wake(slot, share);
    }
  }

  #remove(slot: number, share: number): void {
    if (!this.#waiters.delete(grantWord(slot, share))) return;
    const count = (this.#countsBySlot.get(slot) as number) - 1;
    if (count === 0) this.#countsBySlot.delete(slot);
    else this.#countsBySlot.set(slot, count);
  }

  #revoke(word: number): void {
    const grant = this.#grants.get(word);
    if (!grant) return;
    this.#grants.delete(word);
    Atomics.store(this.words, word, 0);
    Atomics.sub(this.words, Control.reservedBlocks, grant.blocks);
  }
}
