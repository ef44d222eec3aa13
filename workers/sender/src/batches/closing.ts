import { type Failure, failure } from '@millrace/contract';
import { GRANT_LIFETIME_MS, State } from '@millrace/shared-memory';
import type { StoreParts } from './requests';
import type { ThreadLink } from './thread-link';

/** A thread that leaves a ping unanswered for this long is idle, and is not waited for. */
const SILENCE_MS = 4 * GRANT_LIFETIME_MS;
const PING_EVERY_MS = GRANT_LIFETIME_MS;
/** After the deadline, a writer that holds a lock gets this long, and so do threads to read their failures. */
const GRACE_MS = 200;
/** Once the accepted records have their outcomes, `onError` gets this long for its dead letters. It may await the close. */
const DEAD_LETTERS_GRACE_MS = 5000;

/**
 * Closes in three phases. The deadline ends the first, and fails all records in the second.
 * With a spool, the deadline only ends the sending: records that can still be written stay on disk.
 *
 * 1. `admitting`: accepted records get their outcomes, while waiting sends and dead letters may still enter.
 * 2. `draining`: the deques are sealed, and all that entered gets its outcome.
 * 3. `telling`: the other threads read their failures.
 */
export class Closing {
  /** Set once the deadline has passed. */
  deadlineFailure: Failure | null = null;
  #phase: 'admitting' | 'draining' | 'telling' | 'over' = 'admitting';
  #deadlineMs = Infinity;
  #expiredAtMs = Infinity;
  #tellingSinceMs = Infinity;
  #flushedAtMs = Infinity;
  /** Whether the flush of the current phase has ended. */
  #isFlushed = false;
  #inTransaction: boolean;
  readonly #withdrawFirstFlush: () => void;

  constructor(private readonly parts: StoreParts) {
    const { core, flushes, threads, transaction } = parts;
    this.#inTransaction = transaction !== null;
    transaction?.close(() => {
      this.#inTransaction = false;
      core.context.host.wake();
    });
    threads.reports.maxUnreadBytes = Infinity;
    this.#withdrawFirstFlush = flushes.flush(() => this.#onFlushed());
  }

  get isOver(): boolean {
    return this.#phase === 'over';
  }

  endBy(deadlineMs: number): void {
    this.#deadlineMs = Math.min(this.#deadlineMs, deadlineMs);
  }

  /** Returns when it must be called again at the latest. */
  poll(nowMs: number): number {
    const isLate = nowMs >= this.#deadlineMs;
    const { store, spool } = this.parts;
    store.endLinger(nowMs);
    if (this.#isFlushed) this.#flushedAtMs = Math.min(this.#flushedAtMs, nowMs);
    if (this.#phase === 'admitting') {
      const askAtMs = this.#awaitThreads(nowMs, (link) => this.#mayStillAppend(link, nowMs));
      if (!isLate && (askAtMs !== null || !this.#isFlushed))
        return Math.min(this.#deadlineMs, askAtMs ?? Infinity);
      this.#seal();
    }
    if (isLate && !this.deadlineFailure) this.#failTheRest(nowMs);
    if (this.#phase === 'draining') {
      if (!this.#isDrained(nowMs)) return isLate ? nowMs + GRACE_MS : this.#deadlineMs;
      if (spool && !spool.close()) return isLate ? Infinity : this.#deadlineMs;
      this.#phase = 'telling';
      this.#tellingSinceMs = nowMs;
    }
    const { fallback } = this.parts.threads.reports;
    const askAtMs = this.#awaitThreads(nowMs, (link) => link !== fallback && owesAnswer(link));
    const endAtMs = Math.max(this.#deadlineMs, this.#tellingSinceMs + GRACE_MS);
    if (askAtMs === null || nowMs >= endAtMs) this.#phase = 'over';
    return Math.min(endAtMs, askAtMs ?? Infinity);
  }

  /** A dead letter that fails is not followed by another, or a handler that resends would never let close end. */
  #onFlushed(): void {
    this.#isFlushed = true;
    this.parts.threads.reports.allowsDeadLetters = false;
    this.parts.core.context.host.wake();
  }

  #mayStillAppend({ slot, unreadReports }: ThreadLink, nowMs: number): boolean {
    if (slot.waitingSends > 0 || (slot.hasOnError && unreadReports.count > 0)) return true;
    // A handler counts itself before it confirms its report, so this must be read after the count of reports.
    return slot.hasRunningHandlers && nowMs < this.#flushedAtMs + DEAD_LETTERS_GRACE_MS;
  }

  #seal(): void {
    const { arena, flushes } = this.parts;
    this.#withdrawFirstFlush();
    this.#phase = 'draining';
    this.#isFlushed = false;
    arena.advance(State.sealed);
    flushes.barrier(() => this.#onFlushed());
  }

  #failTheRest(nowMs: number): void {
    const { core, spool } = this.parts;
    this.#expiredAtMs = nowMs;
    this.deadlineFailure = failure(
      'CLOSED',
      'The producer was closed before this record was acknowledged. Give close() more time.',
    );
    spool?.onDeadline();
    core.shutDown(this.deadlineFailure);
  }

  /** The batches that the sender holds are always reported, however long it takes to decompress them. */
  #isDrained(nowMs: number): boolean {
    if (this.#isFlushed) return this.deadlineFailure !== null || !this.#inTransaction;
    return nowMs >= this.#expiredAtMs + GRACE_MS && this.parts.flushes.batchCount === 0;
  }

  /** Returns when to look again, or null if each thread that `isAwaited` has fallen silent. */
  #awaitThreads(nowMs: number, isAwaited: (link: ThreadLink) => boolean): number | null {
    const { threads } = this.parts;
    let nextMs: number | null = null;
    for (const link of threads.all) {
      if (!isAwaited(link)) continue;
      if (link.pingedAtMs === Infinity && nowMs >= link.lastContactMs + PING_EVERY_MS) link.ping(nowMs);
      const isSilent = nowMs >= this.#silentFromMs(link);
      if (isSilent && this.#isFlushed && link.unreadReports.count > 0) {
        threads.reports.recallReports(link);
        // The fallback thread has new reports, and this loop may have passed it.
        if (link.unreadReports.count === 0) nextMs = nowMs;
      }
      if (!isSilent) nextMs = Math.min(nextMs ?? Infinity, nowMs + PING_EVERY_MS);
    }
    return nextMs;
  }

  /** A thread in the queue for room loses nothing by being busy until its turn comes. */
  #silentFromMs(link: ThreadLink): number {
    const { threads, waiters } = this.parts;
    const isQueued = this.#phase === 'admitting' && waiters.isWaiting(link.slot.number);
    if (link === threads.reports.fallback || isQueued) return Infinity;
    return Math.max(link.pingedAtMs, link.lastContactMs) + SILENCE_MS;
  }
}

const owesAnswer = ({ unreadReports, unreadRejections, overflow, slot }: ThreadLink): boolean =>
  unreadReports.count + unreadRejections.count + slot.waitingSends > 0 || overflow !== null;
