import { Slot, slotAt } from '../layout';

/** The sender's view of the words that one attached thread has in the arena. */
export class ThreadSlot {
  readonly #at: number;

  constructor(
    private readonly words: Int32Array,
    private readonly floats: Float64Array,
    readonly number: number,
  ) {
    this.#at = slotAt(number);
  }

  get waitingSends(): number {
    return Atomics.load(this.words, this.#at + Slot.waitingSends);
  }

  /** The waiting sends whose callers have moved on, in the belief that they will get an outcome. */
  get promisedSends(): number {
    return this.floats[(this.#at + Slot.unplacedSends) / 2] - this.floats[(this.#at + Slot.failedSends) / 2];
  }

  get hasRunningHandlers(): boolean {
    return Atomics.load(this.words, this.#at + Slot.runningHandlers) > 0;
  }

  get hasOnError(): boolean {
    return Atomics.load(this.words, this.#at + Slot.hasOnError) !== 0;
  }

  /** The number of the transaction that the thread has joined, or 0. */
  get joinedTransaction(): number {
    return Atomics.load(this.words, this.#at + Slot.joinedTransaction);
  }

  /** Whether an exception has left one of the thread's appends half done. It takes no lock until `resume`. */
  get isInterrupted(): boolean {
    return Atomics.load(this.words, this.#at + Slot.interrupted) !== 0;
  }

  resume(): void {
    Atomics.store(this.words, this.#at + Slot.interrupted, 0);
    Atomics.notify(this.words, this.#at + Slot.interrupted);
  }

  countPostedOutcomes(count: number): void {
    Atomics.add(this.words, this.#at + Slot.outcomesPosted, count);
  }

  /** Takes back the reports up to `lastSerial`. Returns the serial of the last one that is beyond recall. */
  recallReports(lastSerial: number): number {
    const taken = Atomics.exchange(this.words, this.#at + Slot.lastReport, lastSerial);
    return lastSerial - ((lastSerial - taken) | 0);
  }

  /** Wakes the thread if it is blocked, so that it reads its port. */
  signal(): void {
    Atomics.add(this.words, this.#at + Slot.signal, 1);
    Atomics.notify(this.words, this.#at + Slot.signal);
  }

  /** Makes the slot ready for another thread. Its counters carry on, without its `promisedSends`. */
  clear(): void {
    this.floats[(this.#at + Slot.unplacedSends) / 2] -= this.promisedSends;
    this.words.fill(0, this.#at, this.#at + Slot.acquisitions);
    this.words.fill(0, this.#at + Slot.lastReport, this.#at + Slot.runningHandlers + 1);
  }
}
