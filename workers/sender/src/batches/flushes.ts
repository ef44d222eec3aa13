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
  /** If set, it waits only for this topic's records, and leaves their failures to its caller. */
  topic: string | undefined;
  /** It ends once its records are in the spool. */
  isPersist: boolean;
  /** The spool's records before this offset are its own. It is known once they have all left the arena. */
  endOffset: number;
  failure: Failure | null;
  done: Done;
}

/** Flushes of the same topic end in order, and so do those of all topics. No queue waits for another. */
class FlushQueues {
  readonly byTopic = new Map<string | undefined, Set<Flush>>();
  size = 0;

  /** Those that cover every topic. */
  get whole(): Iterable<Flush> {
    return this.byTopic.get(undefined) ?? [];
  }

  add(flush: Flush): void {
    this.byTopic.set(flush.topic, (this.byTopic.get(flush.topic) ?? new Set<Flush>()).add(flush));
    this.size++;
  }

  delete(flush: Flush): boolean {
    const queue = this.byTopic.get(flush.topic);
    if (!queue?.delete(flush)) return false;
    if (queue.size === 0) this.byTopic.delete(flush.topic);
    this.size--;
    return true;
  }
}

/** The flushes under way, oldest first. Those that arrive in one step share one sweep of the deques. */
export class Flushes {
  readonly #sweeping = new Set<Flush>();
  readonly #waiting = new FlushQueues();
  readonly #spooled = new FlushQueues();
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
  flush(done: Done, isPersist = false, topic?: string): () => void {
    this.#noteFailure();
    const sweep = this.collector.lastSweep + 1;
    const flush: Flush = {
      sweep,
      lastSerial: Infinity,
      topic,
      isPersist,
      endOffset: Infinity,
      failure: null,
      done,
    };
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
    for (const [topic, queue] of this.#waiting.byTopic) this.#finishWaiting(topic, queue);
    if (spool) for (const [topic, queue] of this.#spooled.byTopic) this.#finishSpooled(spool, topic, queue);
  }

  #finishWaiting(topic: string | undefined, queue: Set<Flush>): void {
    const { incomplete, spool } = this;
    for (const flush of queue) {
      const oldestSerial = topic === undefined ? incomplete.oldestSerial : incomplete.oldestSerialOf(topic);
      if (flush.lastSerial >= oldestSerial || spool?.isOpening) break;
      this.#waiting.delete(flush);
      if (spool && !flush.isPersist) {
        flush.endOffset = spool.endOffset;
        this.#spooled.add(flush);
      } else flush.done(spool?.refusal ?? flush.failure);
    }
  }

  #finishSpooled(spool: Spool, topic: string | undefined, queue: Set<Flush>): void {
    const { refusal, halt } = spool;
    for (const flush of queue) {
      const hasRecordsLeft = spool.hasRecordsBefore(flush.endOffset, topic);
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
    const spooled = this.spool?.backlog?.takeOldestFailed();
    if (spooled) {
      for (const flush of [...this.#spooled.whole, ...this.#waiting.whole, ...this.#sweeping])
        if (flush.topic === undefined && !flush.isPersist && spooled.offset < flush.endOffset)
          flush.failure ??= spooled.failure;
    }
    const failed = this.incomplete.takeOldestFailed();
    if (!failed) return;
    for (const flush of [...this.#waiting.whole, ...this.#sweeping]) {
      if (flush.topic === undefined && failed.serial <= flush.lastSerial) flush.failure ??= failed.failure;
    }
  }
}
