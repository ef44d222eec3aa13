import type { Failure } from '@millrace/contract';
import type { Collector } from './collector';
import type { IncompleteBatches } from './incomplete-batches';
import type { Spool } from './spool/spool';

type Done = (failure: Failure | null) => void;

interface Flush {
  /** The sweep that takes its records out of their deques. */
  readonly sweep: number;
  /** If set, it concerns only this topic's records. */
  readonly topic: string | undefined;
  /** It ends once its records are in the spool. */
  readonly isPersist: boolean;
  readonly done: Done;
  /** The last batch that it waits for. It is known once the sweep has ended. */
  lastSerial: number;
  /** The spool's records before this offset are its own. It is known once they have all left the arena. */
  endOffset: number;
  failure: Failure | null;
}

/** The flushes under way, oldest first. Those that arrive in one step share one sweep of the deques. */
export class Flushes {
  readonly #flushes = new Set<Flush>();
  #wanted: 'nothing' | 'sweep' | 'barrier' = 'nothing';

  constructor(
    private readonly collector: Collector,
    private readonly incomplete: IncompleteBatches,
    private readonly spool: Spool | null,
  ) {}

  get needsSweep(): boolean {
    return this.#wanted !== 'nothing';
  }

  /**
   * Calls back once every record whose append has returned has its outcome, with a failure if there was one.
   * Returns a way to withdraw, after which nothing of the flush is kept.
   */
  flush(done: Done, isPersist = false, topic?: string): () => void {
    this.#noteFailures();
    const sweep = this.collector.lastSweep + 1;
    const flush = { sweep, topic, isPersist, done, lastSerial: Infinity, endOffset: Infinity, failure: null };
    this.#flushes.add(flush);
    if (this.#wanted === 'nothing') this.#wanted = 'sweep';
    return () => void this.#flushes.delete(flush);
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
    this.#noteFailures();
    if (this.#flushes.size === 0) return;
    this.#noteEndedSweeps();
    const { incomplete, spool } = this;
    for (const flush of this.#flushes) {
      const { topic, isPersist, lastSerial } = flush;
      if (lastSerial >= incomplete.oldestSerialOf(topic) || spool?.isOpening) continue;
      if (spool && flush.endOffset === Infinity) flush.endOffset = spool.endOffset;
      const hasRecordsLeft = !isPersist && spool?.hasRecordsBefore(flush.endOffset, topic);
      if (hasRecordsLeft && !spool?.halt) continue;
      this.#flushes.delete(flush);
      flush.done(spool?.refusal ?? flush.failure ?? ((hasRecordsLeft && spool?.halt) || null));
    }
  }

  #noteEndedSweeps(): void {
    const ended = this.collector.lastEndedSweep;
    for (const flush of this.#flushes)
      if (flush.sweep <= ended) flush.lastSerial = Math.min(flush.lastSerial, this.incomplete.lastSerial);
  }

  #noteFailures(): void {
    const inArena = this.incomplete.failures.take();
    const spooled = this.spool?.backlog?.failures.take();
    if (!inArena && !spooled) return;
    for (const flush of this.#flushes) {
      const fromArena = inArena?.get(flush.topic);
      const fromSpool = flush.isPersist ? undefined : spooled?.get(flush.topic);
      if (fromSpool && fromSpool.position < flush.endOffset) flush.failure ??= fromSpool.failure;
      if (fromArena && fromArena.position <= flush.lastSerial) flush.failure ??= fromArena.failure;
    }
  }
}
