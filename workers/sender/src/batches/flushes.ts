import type { Failure } from '@millrace/contract';
import type { SenderDeques } from '@millrace/shared-memory';

type Done = (failure: Failure | null) => void;

/** Callers that ask for the same in one step share a flush. */
interface Flush {
  readonly callers: Set<Done>;
  /** The sweep that takes its records out of their deques. */
  readonly sweep: number;
  /** If set, it concerns only this topic's records. */
  readonly topic: string | undefined;
  /** It ends once its records are in the spool. */
  readonly isPersist: boolean;
  /** The last batch that it waits for, which is known once the sweep has ended, and how many are incomplete. */
  lastSerial: number;
  batchesLeft: number;
  /** The spool's records before this offset are its own. It is known once they have all left the arena. */
  endOffset: number;
  failure: Failure | null;
}

/** What a flush must know of a spool. */
interface Spooled {
  readonly isOpening: boolean;
  readonly endOffset: number;
  readonly refusal: Failure | null;
  readonly halt: Failure | null;
  hasRecordsBefore(endOffset: number, topic?: string): boolean;
}

/** The flushes under way, and the batches that they wait for: those that have left their deques and are incomplete. */
export class Flushes {
  lastSerial = 0;
  batchCount = 0;
  /** Oldest first. */
  readonly underWay = new Map<string, Flush>();
  readonly #batchesByTopic = new Map<string, number>();
  /**
   * Sweeps are numbered from 1, and one ends once each deque that held records at its start has been emptied.
   * These are the deques that sweeps wait for, each with the first such sweep, in the order of those sweeps.
   */
  readonly unswept = new Map<number, number>();
  #lastSweep = 0;
  #wanted: 'nothing' | 'sweep' | 'barrier' = 'nothing';

  constructor(private readonly deques: SenderDeques) {}

  get needsSweep(): boolean {
    return this.#wanted !== 'nothing';
  }

  /** Calls back once every record whose append has returned has its outcome. Returns a way to withdraw. */
  flush(done: Done, isPersist = false, topic?: string): () => void {
    const sweep = this.#lastSweep + 1;
    const key = `${sweep} ${isPersist} ${topic ?? ''}`;
    const batchesLeft = topic === undefined ? this.batchCount : (this.#batchesByTopic.get(topic) ?? 0);
    const unknown = { lastSerial: Infinity, endOffset: Infinity, failure: null };
    const flush = this.underWay.get(key) ?? {
      callers: new Set(),
      sweep,
      topic,
      isPersist,
      batchesLeft,
      ...unknown,
    };
    this.underWay.set(key, flush);
    flush.callers.add(done);
    if (this.#wanted === 'nothing') this.#wanted = 'sweep';
    return () => {
      if (flush.callers.delete(done) && flush.callers.size === 0) this.underWay.delete(key);
    };
  }

  /**
   * A flush for after the state or the open transaction has changed. It takes or requests the lock of every
   * deque, so an append that is under way is either covered or sees the change and is refused.
   */
  barrier(done: Done): void {
    this.flush(done);
    this.#wanted = 'barrier';
  }

  /** A batch has begun, or has ended and its outcome has been posted or queued. */
  count(topic: string, serial: number, change: 1 | -1, failure: Failure | null): void {
    const count = (this.#batchesByTopic.get(topic) ?? 0) + change;
    if (count > 0) this.#batchesByTopic.set(topic, count);
    else this.#batchesByTopic.delete(topic);
    this.batchCount += change;
    if (this.underWay.size === 0) return;
    for (const flush of this.underWay.values()) {
      if (serial > flush.lastSerial || (flush.topic ?? topic) !== topic) continue;
      flush.batchesLeft += change;
      flush.failure ??= failure;
    }
  }

  /** Records at this offset of the spool have failed. With no topic, only flushes of all topics hear of it. */
  onSpooledFailure(topic: string | undefined, offset: number, failure: Failure): void {
    for (const flush of this.underWay.values())
      if (!flush.isPersist && offset < flush.endOffset && (flush.topic ?? topic) === topic)
        flush.failure ??= failure;
  }

  /** Starts the sweep that new flushes wait for. A barrier also passes through the locks of empty deques. */
  sweep(): void {
    if (this.#wanted === 'nothing') return;
    const isBarrier = this.#wanted === 'barrier';
    const sweep = ++this.#lastSweep;
    this.#wanted = 'nothing';
    for (const deque of this.deques.occupied(isBarrier)) {
      if (!this.unswept.has(deque)) this.unswept.set(deque, sweep);
      this.deques.detach(deque, true);
    }
    this.#noteEndedSweeps();
  }

  /** Call after the outcomes have been posted, so that a flush never overtakes them. */
  finish(spool: Spooled | null): void {
    if (this.underWay.size === 0) return;
    this.#noteEndedSweeps();
    for (const [key, flush] of this.underWay) {
      if (flush.lastSerial === Infinity || flush.batchesLeft > 0 || spool?.isOpening) continue;
      if (spool && flush.endOffset === Infinity) flush.endOffset = spool.endOffset;
      const hasRecordsLeft = !flush.isPersist && spool?.hasRecordsBefore(flush.endOffset, flush.topic);
      if (hasRecordsLeft && !spool?.halt) continue;
      this.underWay.delete(key);
      for (const done of flush.callers)
        done(spool?.refusal ?? flush.failure ?? ((hasRecordsLeft && spool?.halt) || null));
    }
  }

  #noteEndedSweeps(): void {
    const firstUnended = this.unswept.values().next().value ?? this.#lastSweep + 1;
    for (const flush of this.underWay.values())
      if (flush.sweep < firstUnended) flush.lastSerial = Math.min(flush.lastSerial, this.lastSerial);
  }
}
