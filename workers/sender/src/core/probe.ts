import { type Batch, Doubt } from './batch';
import { MAX_IN_FLIGHT } from './broker-node';
import { type Acknowledgement, WRITTEN } from './payload';

/** A broker that has lost its state takes any batch, so its refusals count only on their connection, and this long. */
const VALID_MS = 10_000;

/**
 * Learns whether batches in doubt are written. A restarted broker remembers only a producer's last batch, and refuses
 * a repeat of an earlier one as out of order. So the refused batches are skipped, and the next is sent. If the
 * broker has that one, it also has the skipped ones, because it stores them in order.
 */
export class Probe {
  /** How many of the oldest batches are skipped. It is 0 while there is no probe. */
  skipped = 0;
  #connection: unknown = null;
  #refusedAtMs = 0;

  /** The broker has refused the first batch that is not skipped. Says what the batch behind it can show. */
  onRefused(queue: Batch[], connection: unknown, nowMs: number): 'probing' | 'answered' | 'unprovable' {
    const { doubt, leavesGap } = queue[this.skipped];
    const next = ++this.skipped < MAX_IN_FLIGHT ? queue[this.skipped] : undefined;
    this.#connection = connection;
    this.#refusedAtMs = nowMs;
    if (next && doubt === Doubt.underItsNumbers && !leavesGap) {
      if (next.acknowledgement) return 'answered';
      if (next.doubt !== Doubt.none && !next.payload.defect) return 'probing';
    }
    this.end();
    return 'unprovable';
  }

  /**
   * Ends the probe once its batch is acknowledged, and returns whether the skipped ones are written. A broker that had
   * lost our state took that batch without them, and then its log has no room for them, or lacks `lastOffset`.
   */
  conclude(queue: Batch[], lastOffset: number): boolean {
    const skipped = queue.slice(0, this.skipped);
    const { baseOffset, logStartOffset } = queue[this.skipped].acknowledgement as Acknowledgement;
    const start = (baseOffset ?? Infinity) - skipped.reduce((sum, each) => sum + each.payload.recordCount, 0);
    const isProven = start > lastOffset && logStartOffset <= (lastOffset < 0 ? start : lastOffset);
    if (isProven) for (const batch of skipped) batch.acknowledgement = WRITTEN;
    this.end();
    return isProven;
  }

  /** Call this while nothing is in flight. It ends a probe whose refusals are stale, or whose batch cannot go. */
  review(queue: readonly Batch[], connection: unknown, nowMs: number): void {
    const isFresh = connection === this.#connection && nowMs - this.#refusedAtMs < VALID_MS;
    if (!isFresh || queue[this.skipped].payload.defect) this.end();
  }

  end(): void {
    this.skipped = 0;
  }
}
