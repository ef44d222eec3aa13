import { markReady, WakeReason, wakeSender } from '../drain/wake-up';
import { DEQUE_COUNT, Deque, dequeIndexOf } from '../layout';

/** A turn with more appends than this tells the sender as it goes, so that the two threads work side by side. */
export const MAX_UNTOLD_APPENDS = 2048;

/**
 * The deques to which a thread has appended records that it awaits. Such a caller sends no more until it has
 * its answer, so at the end of the turn the sender is told that lingering would gain nothing.
 */
export class AwaitedDeques {
  readonly #noted: number[] = [];
  readonly #isNoted = new Uint8Array(DEQUE_COUNT);
  #untoldAppends = 0;

  constructor(private readonly words: Int32Array) {}

  note(deque: number): void {
    if (++this.#untoldAppends > MAX_UNTOLD_APPENDS) this.#flag();
    if (this.#isNoted[dequeIndexOf(deque)] === 0) this.#add(deque);
  }

  #add(deque: number): void {
    // A tick that a microtask asks for runs after all microtasks, so callers that were woken together share a batch.
    if (this.#noted.length === 0) process.nextTick(this.#flag);
    this.#noted.push(deque);
    this.#isNoted[dequeIndexOf(deque)] = 1;
  }

  readonly #flag = (): void => {
    const { words } = this;
    this.#untoldAppends = 0;
    for (let deque = this.#noted.pop(); deque !== undefined; deque = this.#noted.pop()) {
      this.#isNoted[dequeIndexOf(deque)] = 0;
      Atomics.store(words, deque + Deque.awaited, 1);
      markReady(words, deque);
    }
    wakeSender(words, WakeReason.urgent);
  };
}
