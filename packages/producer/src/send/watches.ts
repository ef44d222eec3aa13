import type { ProducerError } from '../types';

/** Records of one call that have stopped waiting. */
interface LeftSend {
  readonly serial: number;
  readonly records: number;
  readonly error: ProducerError | null;
}

interface Watch {
  readonly lastSerial: number;
  /** This counts only the sends that no earlier watch counts, so a watch ends after all those before it. */
  left: number;
  error: ProducerError | null;
  /** This is null once the watch has ended or was stopped. */
  done: ((error: ProducerError | null) => void) | null;
}

/**
 * Calls that wait until the sends that were waiting at some moment have left, such as a flush or a commit.
 * A service may have one for each of its requests, so a send that leaves does not visit them all.
 */
export class Watches {
  /** Both lists are in the order of `lastSerial`. The watches before `#first` have ended. */
  #watches: Watch[] = [];
  #withoutError: Watch[] = [];
  #first = 0;
  #active = 0;
  /** The sum of every watch's `left`. */
  #sendsCounted = 0;

  /** Calls `done` with the first failure once all `sends` that wait now have left. Returns a way to stop. */
  add(lastSerial: number, sends: number, done: (error: ProducerError | null) => void): () => void {
    if (sends === 0) {
      done(null);
      return () => {};
    }
    const watch: Watch = { lastSerial, left: sends - this.#sendsCounted, error: null, done };
    this.#sendsCounted = sends;
    this.#watches.push(watch);
    this.#withoutError.push(watch);
    this.#active++;
    return () => {
      this.#stop(watch);
      this.#compact();
    };
  }

  /** Counts these sends off. Returns the calls to the watches that are now over. */
  countOff(sends: readonly LeftSend[]): (() => void)[] {
    if (this.#active === 0) return [];
    for (const send of sends) if (send.records > 0) this.#countOffOne(send);
    const endings: (() => void)[] = [];
    while (this.#watches[this.#first]?.left === 0) {
      const watch = this.#watches[this.#first++];
      const { done, error } = watch;
      if (done) endings.push(() => done(error));
      this.#stop(watch);
    }
    this.#compact();
    return endings;
  }

  #countOffOne({ serial, records, error }: LeftSend): void {
    let low = this.#first;
    for (let high = this.#watches.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.#watches[middle].lastSerial < serial) low = middle + 1;
      else high = middle;
    }
    if (low === this.#watches.length) return;
    this.#watches[low].left -= records;
    this.#sendsCounted -= records;
    while (error && (this.#withoutError.at(-1)?.lastSerial ?? 0) >= serial)
      (this.#withoutError.pop() as Watch).error = error;
  }

  #stop(watch: Watch): void {
    if (watch.done) this.#active--;
    watch.done = null;
  }

  /** Drops the stopped watches once they are the majority. Each passes its count on to the next. */
  #compact(): void {
    if (this.#watches.length <= 2 * this.#active) return;
    const active: Watch[] = [];
    let carried = 0;
    for (const watch of this.#watches) {
      carried += watch.left;
      if (!watch.done) continue;
      watch.left = carried;
      carried = 0;
      active.push(watch);
    }
    this.#sendsCounted -= carried;
    this.#watches = active;
    this.#withoutError = active.filter(({ error }) => error === null);
    this.#first = 0;
  }
}
