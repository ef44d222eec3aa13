import { Control, QUOTA_COUNT, Quota, quotaAt, Slot, slotAt } from '../layout';
import { quotaMayGrow, usedBlocksOf } from './pool';

/** A thread frozen between pool tasks keeps promised blocks from the others for this long at most. */
export const GRANT_LIFETIME_MS = 250;
/** A quota whose broker has acknowledged nothing for this long is not expected to free any blocks. */
export const STALLED_AFTER_MS = 250;

interface Waiter {
  slot: number;
  quota: number;
  blocks: number;
  /** Whether the thread's other records for this quota have been kept out on its account. */
  hasHeldQuota: boolean;
}

interface Grant {
  blocks: number;
  endsAtMs: number;
}

/** The address of the word in which a thread finds its grant. It also serves as the key of a waiter. */
const grantWord = (slot: number, quota: number): number => slotAt(slot) + Slot.grants + quota;

/**
 * The threads that wait for memory, longest first. The sender owns the queue, so a waiter's death or
 * silence cannot wedge it. Writers see only its effects: the reserve, the queued flags and their grants.
 */
export class BufferWaiters {
  readonly #waiters = new Map<number, Waiter>();
  readonly #grants = new Map<number, Grant>();
  /** How many quotas each waiting thread waits for. */
  readonly #countsBySlot = new Map<number, number>();
  readonly #acknowledgedAtMs = new Float64Array(QUOTA_COUNT).fill(-Infinity);
  #queuedQuotas = new Set<number>();

  constructor(
    private readonly words: Int32Array,
    private readonly wake: (slot: number, quota: number) => void,
  ) {}

  get threadCount(): number {
    return this.#countsBySlot.size;
  }

  isWaiting(slot: number): boolean {
    return this.#countsBySlot.has(slot);
  }

  /** A thread that already waits for this quota keeps its place, and changes how much it asks for. */
  join(slot: number, quota: number, blocks: number): void {
    const word = grantWord(slot, quota);
    this.#revoke(word);
    if (!this.#waiters.has(word)) this.#countsBySlot.set(slot, (this.#countsBySlot.get(slot) ?? 0) + 1);
    this.#waiters.set(word, { slot, quota, blocks, hasHeldQuota: false });
  }

  /** Grants stay: a thread whose `ready()` has just resolved is about to use one. */
  leave(slot: number): void {
    for (let quota = 0; this.isWaiting(slot); quota++) this.#remove(slot, quota);
  }

  forget(slot: number): void {
    this.leave(slot);
    for (let quota = 0; quota < QUOTA_COUNT; quota++) this.#revoke(grantWord(slot, quota));
  }

  /** For when partitions have moved between quotas: each waiter looks again at where it should queue. */
  dismissAll(): void {
    if (this.#waiters.size > 0) this.#dismiss([...this.#waiters.values()]);
  }

  /** A broker has acknowledged a batch of this quota, so the quota's other blocks will probably follow. */
  onAcknowledged(quota: number, nowMs: number): void {
    this.#acknowledgedAtMs[quota] = nowMs;
  }

  /** Grants what can be granted. Returns when it must be called again at the latest. */
  serve(nowMs: number): number {
    const { words } = this;
    if (this.#waiters.size + this.#grants.size + this.#queuedQuotas.size === 0) return Infinity;
    let reserved = this.#reviewGrants(nowMs);
    const free = Atomics.load(words, Control.freeBlocks);
    const queuedQuotas = new Set<number>();
    const granted: Waiter[] = [];
    const dismissed: Waiter[] = [];
    let obtainable: number | undefined;
    let isCollecting = false;
    for (const waiter of this.#waiters.values()) {
      const unreserved = Math.max(0, free - reserved);
      const hasTurn = !isCollecting && !queuedQuotas.has(waiter.quota);
      const fits = waiter.blocks <= unreserved;
      if (hasTurn && quotaMayGrow(words, waiter.quota, unreserved, fits ? waiter.blocks : 0)) {
        if (fits) {
          reserved += waiter.blocks;
          granted.push(waiter);
          continue;
        }
        obtainable ??= free + this.#blocksBeingAcknowledged(nowMs);
        if (waiter.blocks > obtainable) {
          // It depends on a stalled broker, so it holds up nobody. Its thread may have smaller records that fit.
          if (waiter.hasHeldQuota) dismissed.push(waiter);
          continue;
        }
        // It collects blocks as they are freed, or smaller records would take them for ever.
        reserved += waiter.blocks;
        isCollecting = true;
      }
      waiter.hasHeldQuota ||= hasTurn;
      queuedQuotas.add(waiter.quota);
    }
    Atomics.store(words, Control.reservedBlocks, reserved);
    for (const { slot, quota, blocks } of granted) {
      Atomics.store(words, grantWord(slot, quota), blocks);
      this.#grants.set(grantWord(slot, quota), { blocks, endsAtMs: nowMs + GRANT_LIFETIME_MS });
    }
    this.#flag(queuedQuotas);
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
      (blocks, atMs, quota) =>
        nowMs < atMs + STALLED_AFTER_MS ? blocks + usedBlocksOf(this.words, quota) : blocks,
      0,
    );
  }

  #flag(queuedQuotas: Set<number>): void {
    for (const quota of new Set([...this.#queuedQuotas, ...queuedQuotas])) {
      Atomics.store(this.words, quotaAt(quota) + Quota.queued, queuedQuotas.has(quota) ? 1 : 0);
    }
    this.#queuedQuotas = queuedQuotas;
  }

  #dismiss(waiters: Waiter[]): void {
    for (const { slot, quota } of waiters) {
      this.#remove(slot, quota);
      this.wake(slot, quota);
    }
  }

  #remove(slot: number, quota: number): void {
    if (!this.#waiters.delete(grantWord(slot, quota))) return;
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
