import { type Accumulator, createAccumulator } from './append/accumulator';
import { AwaitedDeques } from './append/awaited-deques';
import { Clock } from './append/clock';
import { StickyPartitioner } from './append/sticky';
import type { Arena } from './arena';
import { WakeReason, wakeSender } from './drain/wake-up';
import { Control, Deque, QuotaId, Slot, State, slotAt } from './layout';
import { Locker } from './locker';
import { TopicRegistry } from './metadata/topic-table';

export interface WriterIdentity {
  /** Tags the thread's locks and uncommitted blocks. It is reused after the thread's death. */
  slot: number;
  /** Marks the thread's records, which outlive it. It is never reused, and never 0. */
  writer: number;
}

/** All that an application thread can do to the arena. */
export class Writer {
  readonly locker: Locker;
  readonly accumulator: Accumulator;
  readonly sticky: StickyPartitioner;
  readonly awaitedDeques: AwaitedDeques;
  readonly clock: Clock;
  readonly topics: TopicRegistry;
  readonly #words: Int32Array;
  readonly #slot: number;
  #joins = 0;

  constructor(
    readonly arena: Arena,
    { slot, writer }: WriterIdentity,
    batchBytes: number,
  ) {
    this.locker = new Locker(arena, slot);
    this.accumulator = createAccumulator(arena, this.locker, writer, batchBytes);
    this.sticky = new StickyPartitioner(arena.words, this.accumulator.pool, writer, batchBytes);
    this.awaitedDeques = new AwaitedDeques(arena.words);
    this.clock = new Clock(arena.words);
    this.topics = new TopicRegistry(arena, this.locker);
    this.#words = arena.words;
    this.#slot = slotAt(slot);
  }

  get freeBlocks(): number {
    return Atomics.load(this.#words, Control.freeBlocks);
  }

  /** The part of the buffer that a deque's records count against. */
  quotaOf(deque: number): number {
    return this.#words[deque + Deque.quota];
  }

  /** Whether the deque could get this many blocks now. */
  hasRoom(deque: number, blocks: number): boolean {
    return this.accumulator.pool.admits(this.quotaOf(deque), blocks);
  }

  /** Whether the sender has found the partition's broker slow, down or missing. */
  isStalled(deque: number): boolean {
    return this.#words[deque + Deque.stalled] !== 0;
  }

  /** Whether the cluster has said that the topic of this staging deque does not exist. */
  isMissing(stagingDeque: number): boolean {
    return this.quotaOf(stagingDeque) === QuotaId.missing;
  }

  /** A close or a commit that finds sends waiting does not go ahead without them. */
  addWaitingSends(change: number): void {
    const count = Atomics.add(this.#words, this.#slot + Slot.waitingSends, change) + change;
    if (count === 0 && this.arena.state !== State.running) wakeSender(this.#words, WakeReason.urgent);
  }

  /** A close goes on admitting records, for a while, as long as this count is above 0. */
  addRunningHandlers(change: number): void {
    const count = Atomics.add(this.#words, this.#slot + Slot.runningHandlers, change) + change;
    if (count === 0 && this.arena.state !== State.running) wakeSender(this.#words, WakeReason.urgent);
  }

  countRefused(records: number): void {
    this.arena.floats[(this.#slot + Slot.refused) / 2] += records;
  }

  /** A send that waits without blocking counts from then on, unless it enters the arena. */
  addUnplacedSends(change: number): void {
    this.arena.floats[(this.#slot + Slot.unplacedSends) / 2] += change;
  }

  countFailedSends(records: number): void {
    this.arena.floats[(this.#slot + Slot.failedSends) / 2] += records;
  }

  get openTransaction(): number {
    return Atomics.load(this.#words, Control.openTransaction);
  }

  /** Makes a transaction's commit fail. The word only rises, so a late failure cannot hide a newer one. */
  markAbortOnly(transaction: number): void {
    for (let seen = Atomics.load(this.#words, Control.abortOnlyTransaction); seen < transaction; ) {
      seen = Atomics.compareExchange(this.#words, Control.abortOnlyTransaction, seen, transaction);
    }
  }

  /** From now on every thread refuses new records of this transaction. Its waiting sends may still enter. */
  markEnding(transaction: number): void {
    if (transaction !== this.openTransaction) return;
    Atomics.store(this.#words, Control.endingTransaction, transaction);
    this.arena.raiseGeneration();
  }

  /** Whether the transaction is open, and neither its commit nor its abort has been called. */
  takesRecords(transaction: number): boolean {
    const isEnding = Atomics.load(this.#words, Control.endingTransaction) === transaction;
    return transaction > 0 && transaction === this.openTransaction && !isEnding;
  }

  /** While a thread is joined to a transaction, its death makes the commit fail. */
  join(transaction: number): void {
    const before = Atomics.exchange(this.#words, this.#slot + Slot.joinedTransaction, transaction);
    this.#joins = before === transaction ? this.#joins + 1 : 1;
  }

  leave(transaction: number): void {
    const isJoined = Atomics.load(this.#words, this.#slot + Slot.joinedTransaction) === transaction;
    if (isJoined && --this.#joins === 0) this.leaveAll();
  }

  leaveAll(): void {
    Atomics.store(this.#words, this.#slot + Slot.joinedTransaction, 0);
  }

  /** Tells the sender that this thread, rather than the creating one, hears of its failed records. */
  markHasOnError(): void {
    Atomics.store(this.#words, this.#slot + Slot.hasOnError, 1);
  }

  /** Returns false if the sender has recalled the report, and given it to another thread. */
  takeReport(serial: number): boolean {
    const previous = (serial - 1) | 0;
    return Atomics.compareExchange(this.#words, this.#slot + Slot.lastReport, previous, serial) === previous;
  }

  /** Every later sweep sees the records that this thread has appended. It writes the word to be sure of that. */
  countSweeps(): number {
    return Atomics.add(this.#words, Control.sweeps, 0);
  }

  /** How many outcomes the sender has posted to this thread, modulo 2^32. */
  get outcomesPosted(): number {
    return Atomics.load(this.#words, this.#slot + Slot.outcomesPosted);
  }

  /** Changes with each message that the sender posts to this thread. */
  get messageSignal(): number {
    return Atomics.load(this.#words, this.#slot + Slot.signal);
  }

  /** Blocks the thread until `messageSignal` is no longer `seen`. */
  waitForMessage(seen: number, timeoutMs: number): void {
    Atomics.wait(this.#words, this.#slot + Slot.signal, seen, timeoutMs);
  }
}
