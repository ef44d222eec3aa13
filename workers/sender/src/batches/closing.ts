import { type Failure, failure } from '@millrace/contract';
import { type BufferWaiters, GRANT_LIFETIME_MS, type SenderArena, State } from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import type { Flushes } from './flushes';
import type { ThreadLink } from './thread-link';
import type { Threads } from './threads';
import type { TransactionBarrier } from './transaction-barrier';

/** After the deadline, for a writer that was paused under a lock and for reports that need decompressing. */
const LAST_GRACE_MS = 200;

interface Parts {
  arena: SenderArena;
  core: SenderCore;
  flushes: Flushes;
  threads: Threads;
  waiters: BufferWaiters;
  transaction: TransactionBarrier | null;
}

/** Closes in steps: let waiting sends in, seal the deques, drain them, and at the deadline fail the rest. */
export class Closing {
  isOver = false;
  /** Set once the deadline has passed. */
  veto: Failure | null = null;
  #deadlineMs = Infinity;
  #isDrained = false;
  #inTransaction: boolean;

  constructor(
    private readonly parts: Parts,
    private readonly startedAtMs: number,
  ) {
    this.#inTransaction = parts.transaction !== null;
    parts.transaction?.close(() => {
      this.#inTransaction = false;
      parts.core.context.host.wake();
    });
  }

  endBy(deadlineMs: number): void {
    this.#deadlineMs = Math.min(this.#deadlineMs, deadlineMs);
  }

  /** Returns when it must be called again at the latest. */
  poll(nowMs: number): number {
    const { arena, core, flushes, threads } = this.parts;
    const isLate = nowMs >= this.#deadlineMs;
    const sealAtMs = Math.max(0, ...[...threads.all].map((link) => this.#patienceFor(link)));
    if (arena.state < State.sealed && (isLate || nowMs >= sealAtMs)) {
      arena.advance(State.sealed);
      flushes.barrier(() => {
        this.#isDrained = true;
        core.context.host.wake();
      });
    }
    if (isLate && !this.veto) {
      this.veto = failure(
        'CLOSED',
        'The producer was closed before this record was acknowledged. Give close() more time.',
      );
      core.context.fatal = this.veto;
      core.shutDown(this.veto);
    }
    this.isOver =
      (this.#isDrained && (isLate || !this.#inTransaction)) || nowMs >= this.#deadlineMs + LAST_GRACE_MS;
    if (isLate) return this.#deadlineMs + LAST_GRACE_MS;
    return Math.min(this.#deadlineMs, arena.state < State.sealed ? sealAtMs : Infinity);
  }

  /** A thread's waiting sends are waited for, unless it has been told to go ahead and stays silent. */
  #patienceFor(link: ThreadLink): number {
    if (link.slot.waitingSends === 0) return 0;
    const { waiters, threads } = this.parts;
    if (link === threads.creator || link.questions.size > 0 || waiters.isWaiting(link.slot.number))
      return Infinity;
    return Math.max(link.lastContactMs, this.startedAtMs) + 4 * GRANT_LIFETIME_MS;
  }
}
