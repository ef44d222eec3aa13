import type { Failure } from '@millrace/contract';
import { type Arena, Batch, freeChain, Gauge } from '@millrace/shared-memory';

/** A detached batch's blocks. They are freed once its records are settled and no socket holds them. */
export class Lease {
  readonly codec: number;
  /** Its payloads that have not ended. */
  unsettled = 0;
  #holds = 1;

  constructor(
    private readonly ledger: Ledger,
    readonly batch: number,
    readonly serial: number,
    readonly createdAtMs: number,
  ) {
    this.codec = ledger.arena.words[batch + Batch.tag] - 1;
  }

  hold(): void {
    this.#holds++;
  }

  release(): void {
    if (--this.#holds === 0) this.ledger.free(this);
  }
}

interface Flush {
  /** The last batch that it waits for. Infinity until it has taken all from the deques. */
  lastSerial: number;
  failure: Failure | null;
  done(failure: Failure | null): void;
}

/** The batches that have left their deques and are not settled yet, and the flushes that wait for them. */
export class Ledger {
  readonly #unsettled = new Set<Lease>();
  readonly #flushes = new Set<Flush>();
  #lastSerial = 0;

  constructor(
    readonly arena: Arena,
    private readonly onFreed: () => void,
  ) {}

  open(batch: number, createdAtMs: number): Lease {
    const lease = new Lease(this, batch, ++this.#lastSerial, createdAtMs);
    this.#unsettled.add(lease);
    return lease;
  }

  /** One of the lease's payloads has ended, and its outcome has been posted or queued. */
  settle(lease: Lease, failure: Failure | null): void {
    if (failure) {
      for (const flush of this.#flushes) if (lease.serial <= flush.lastSerial) flush.failure ??= failure;
    }
    if (--lease.unsettled > 0) return;
    this.#unsettled.delete(lease);
    lease.release();
  }

  free(lease: Lease): void {
    freeChain(this.arena, lease.batch);
    this.onFreed();
  }

  /** Returns what to call once every batch that the flush covers has been opened here. */
  beginFlush(done: Flush['done']): () => void {
    const flush: Flush = { lastSerial: Infinity, failure: null, done };
    this.#flushes.add(flush);
    return () => {
      flush.lastSerial = this.#lastSerial;
    };
  }

  /** Call after the outcomes have been posted, so that a flush never overtakes them. */
  finishFlushes(): void {
    if (this.#unsettled.size === 0) this.arena.setGauge(Gauge.busy, 0);
    for (const flush of this.#flushes) {
      const oldest: Lease | undefined = this.#unsettled.values().next().value;
      if (flush.lastSerial >= (oldest?.serial ?? Infinity)) continue;
      this.#flushes.delete(flush);
      flush.done(flush.failure);
    }
  }
}
