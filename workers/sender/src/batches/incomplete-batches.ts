import type { Failure } from '@millrace/contract';
import type { DetachedBatches } from '@millrace/shared-memory';
import { OldestFailures } from './failure-history';

const NO_LEASES: readonly Lease[] = [];

/**
 * Keeps a batch's memory counted against the buffer until its records have their outcomes and no socket
 * holds its bytes. A batch that the sender made from staged records has no blocks of its own, so it keeps
 * those of as many staged bytes.
 */
export class Lease {
  /** How many payloads of this batch have not ended. A batch that is split has several. */
  payloads = 0;
  /** Its neighbours among the incomplete batches. */
  previous: Lease | null = null;
  next: Lease | null = null;
  #holds = 1;

  constructor(
    private readonly batches: DetachedBatches,
    /** Its address in the arena, or null for a copy. */
    readonly batch: number | null,
    readonly topic: string,
    /** Rises in the order in which batches left their deques. */
    readonly serial: number,
    readonly createdAtMs: number,
    readonly codec: number,
    private readonly backing: readonly Lease[],
  ) {}

  hold(): void {
    this.#holds++;
  }

  /** Returns whether this was the last hold. */
  release(): boolean {
    if (--this.#holds > 0) return false;
    if (this.batch !== null) this.batches.free(this.batch);
    for (const lease of this.backing) lease.release();
    return true;
  }

  /** Counts its memory against a quota. Returns whether any moved. */
  chargeTo(quota: number): boolean {
    let hasMoved = this.batch !== null && this.batches.chargeTo(this.batch, quota);
    for (const lease of this.backing) hasMoved = lease.chargeTo(quota) || hasMoved;
    return hasMoved;
  }
}

/** The batches that have left their deques and do not have all their outcomes yet, oldest first. */
export class IncompleteBatches {
  readonly failures = new OldestFailures();
  lastSerial = 0;
  #oldest: Lease | null = null;
  #newest: Lease | null = null;
  /** For each topic, how many of the batches have each serial, lowest first. A copy shares its source's. */
  readonly #serialsByTopic = new Map<string, Map<number, number>>();

  constructor(
    private readonly batches: DetachedBatches,
    private readonly onFreed: () => void,
  ) {}

  /** Infinity if every batch is complete. */
  get oldestSerial(): number {
    return this.#oldest?.serial ?? Infinity;
  }

  oldestSerialOf(topic: string | undefined): number {
    if (topic === undefined) return this.oldestSerial;
    return this.#serialsByTopic.get(topic)?.keys().next().value ?? Infinity;
  }

  add(batch: number, topic: string, createdAtMs: number): Lease {
    const { batches } = this;
    const lease = new Lease(
      batches,
      batch,
      topic,
      ++this.lastSerial,
      createdAtMs,
      batches.codec(batch),
      NO_LEASES,
    );
    return this.#insertAfter(this.#newest, lease);
  }

  /** Adds a copy whose first record comes from `source`. It takes that batch's age and place in the order. */
  addCopy(source: Lease, backing: readonly Lease[]): Lease {
    for (const lease of backing) lease.hold();
    const { topic, serial, createdAtMs, codec } = source;
    return this.#insertAfter(
      source,
      new Lease(this.batches, null, topic, serial, createdAtMs, codec, backing),
    );
  }

  /** One of the lease's payloads has ended, and its outcome has been posted or queued. */
  settle(lease: Lease, failure: Failure | null): void {
    const { serial, previous, next } = lease;
    if (failure) this.failures.note(lease.topic, serial, failure);
    if (--lease.payloads > 0) return;
    if (previous) previous.next = next;
    else this.#oldest = next;
    if (next) next.previous = previous;
    else this.#newest = previous;
    lease.previous = lease.next = null;
    this.#count(lease, -1);
    this.release(lease);
  }

  release(lease: Lease): void {
    if (lease.release()) this.onFreed();
  }

  #insertAfter(previous: Lease | null, lease: Lease): Lease {
    lease.previous = previous;
    lease.next = previous?.next ?? null;
    if (previous) previous.next = lease;
    else this.#oldest = lease;
    if (lease.next) lease.next.previous = lease;
    else this.#newest = lease;
    this.#count(lease, 1);
    return lease;
  }

  #count({ topic, serial }: Lease, change: 1 | -1): void {
    const serials = this.#serialsByTopic.get(topic) ?? new Map<number, number>();
    if (serials.size === 0) this.#serialsByTopic.set(topic, serials);
    const count = (serials.get(serial) ?? 0) + change;
    if (count > 0) serials.set(serial, count);
    else serials.delete(serial);
    if (serials.size === 0) this.#serialsByTopic.delete(topic);
  }
}
