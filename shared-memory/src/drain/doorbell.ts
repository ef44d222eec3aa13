import { Area, Control, dequeAt, dequeIndexOf, MAX_TOPICS } from '../layout';

/** The low bits of the bell say what was rung; the same bits shifted say what the sender is listening for. */
export enum Ring {
  /** A batch was opened, and may linger. */
  opened = 1,
  urgent = 2,
}
const LISTENING_SHIFT = 2;

export function ring(words: Int32Array, reason: Ring): void {
  const before = Atomics.or(words, Control.bell, reason);
  if ((before & reason) === 0 && before & (reason << LISTENING_SHIFT)) Atomics.notify(words, Control.bell);
}

/** A writer that dies before this is covered: the sender looks at every deque after a death. */
export function announce(words: Int32Array, deque: number, reason: Ring): void {
  const index = dequeIndexOf(deque);
  Atomics.or(words, Area.news + (index >> 5), 1 << (index & 31));
  ring(words, reason);
}

/** The sender's side. It sleeps on one untimed wait, because a timed one retains memory until its timeout. */
export class Doorbell {
  #waiting = false;

  constructor(
    private readonly words: Int32Array,
    private readonly onRing: () => void,
  ) {}

  /** Stops listening, and visits each deque that was announced since the last call. */
  collect(visit: (deque: number) => void): void {
    const { words } = this;
    Atomics.store(words, Control.bell, 0);
    this.#scan(0, Atomics.load(words, Control.topicCount), visit);
    this.#scan(MAX_TOPICS, MAX_TOPICS + Atomics.load(words, Control.partitionCount), visit);
  }

  /** Calls `onRing` once any of these reasons has been rung since `collect`. */
  listen(reasons: number): void {
    const listening = reasons << LISTENING_SHIFT;
    for (let bell = Atomics.or(this.words, Control.bell, listening) | listening; (bell & reasons) === 0; ) {
      if (this.#waiting) return;
      const wait = Atomics.waitAsync(this.words, Control.bell, bell);
      if (wait.async) {
        this.#waiting = true;
        void wait.value.then(this.#woken);
        return;
      }
      bell = Atomics.load(this.words, Control.bell);
    }
    this.onRing();
  }

  readonly #woken = (): void => {
    this.#waiting = false;
    this.onRing();
  };

  #scan(firstIndex: number, endIndex: number, visit: (deque: number) => void): void {
    for (let base = firstIndex; base < endIndex; base += 32) {
      const word = Area.news + (base >> 5);
      if (Atomics.load(this.words, word) === 0) continue;
      for (let bits = Atomics.exchange(this.words, word, 0); bits !== 0; bits &= bits - 1) {
        visit(dequeAt(base + 31 - Math.clz32(bits & -bits)));
      }
    }
  }
}
