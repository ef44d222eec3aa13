import type { Failure } from '@millrace/contract';
import type { Collector } from './collector';
import type { IncompleteBatches } from './incomplete-batches';
import type { Spool } from './spool/spool';

type Done = (failure: Failure | null) => void;

interface Flush {
  /** The sweep that takes its records out of their deques. */
  sweep: number;
  /** The last batch that it waits for. It is known once the sweep has ended. */
  lastSerial: number;
  /** It ends once its records are in the spool. */
  isPersist: boolean;
  /** The spool's records before this offset are its own. It is known once they have all left the arena. */
  endOffset: number;
  failure: Failure | null;
  done: Done;
}

/** The flushes under way, oldest first. Those that arrive in one step share one sweep of the deques. */
export class Flushes {
  readonly #sweeping = new Set<Flush>();
  readonly #waiting = new Set<Flush>();
  readonly #spooled = new Set<Flush>();
  #wanted: 'nothing' | 'sweep' | 'barrier' = 'nothing';

  constructor(
    private readonly collector: Collector,
    private readonly incomplete: IncompleteBatches,
    private readonly spool: Spool | null,
  ) {}

  get count(): number {
    return this.#sweeping.size + this.#waiting.size + this.#spooled.size;
  }

  get needsSweep(): boolean {
    return this.#wanted !== 'nothing';
  }

  /**
   * Calls back once every record whose append has returned has its outcome, with a failure if there was one.
   * Returns a way to withdraw, after which nothing of the flush is kept.
   */
  flush(done: Done, isPersist = false): () => void {
    this.#noteFailure();
    const sweep = this.collector.lastSweep + 1;
    const flush: Flush = { sweep, lastSerial: Infinity, isPersist, endOffset: Infinity, failure: null, done };
    this.#sweeping.add(flush);
    if (this.#wanted === 'nothing') this.#wanted = 'sweep';
    return () =>
      void (this.#sweeping.delete(flush) || this.#waiting.delete(flush) || this.#spooled.delete(flush));
  }

  /**
   * A flush for after the state or the open transaction has changed. It takes or requests the lock of every
   * deque, so an append that is under way is either covered or sees the change and is refused.
   */
  barrier(done: Done): void {
    this.flush(done);
    this.#wanted = 'barrier';
  }

  /** Starts the sweep that new flushes wait for. */
  sweep(): void {
    if (this.#wanted === 'nothing') return;
    const isBarrier = this.#wanted === 'barrier';
    this.#wanted = 'nothing';
    this.collector.sweep(isBarrier);
    this.#noteEndedSweeps();
  }

  /** Call after the outcomes have been posted, so that a flush never overtakes them. */
  finish(): void {
    this.#noteFailure();
    if (this.count === 0) return;
    this.#noteEndedSweeps();
    const { spool } = this;
    for (const flush of this.#waiting) {
      if (flush.lastSerial >= this.incomplete.oldestSerial || spool?.isOpening) break;
      this.#waiting.delete(flush);
      if (spool && !flush.isPersist) {
        flush.endOffset = spool.endOffset;
        this.#spooled.add(flush);
      } else flush.done(spool?.refusal ?? flush.failure);
    }
    if (spool) this.#finishSpooled(spool);
  }

  #finishSpooled({ firstOffset, refusal, halt }: Spool): void {
    for (const flush of this.#spooled) {
      const hasRecordsLeft = firstOffset < flush.endOffset;
      if (hasRecordsLeft && !halt) return;
      this.#spooled.delete(flush);
      flush.done(refusal ?? flush.failure ?? (hasRecordsLeft ? halt : null));
    }
  }

  #noteEndedSweeps(): void {
    const ended = this.collector.lastEndedSweep;
    for (const flush of this.#sweeping) {
      if (flush.sweep > ended) return;
      flush.lastSerial = this.incomplete.lastSerial;
      this.#sweeping.delete(flush);
      this.#waiting.add(flush);
    }
  }

  #noteFailure(): void {
    const spooled = this.spool?.takeOldestFailed();
    if (spooled) {
      for (const flush of [...this.#spooled, ...this.#waiting, ...this.#sweeping])
        if (!flush.isPersist && spooled.offset < flush.endOffset) flush.failure ??= spooled.failure;
    }
    const failed = this.incomplete.takeOldestFailed();
    if (!failed) return;
    for (const flush of [...this.#waiting, ...this.#sweeping]) {
      if (failed.serial <= flush.lastSerial) flush.failure ??= failed.failure;
    }
  }
}
