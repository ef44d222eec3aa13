import { Area, Control, dequeAt, dequeIndexOf, MAX_TOPICS } from '../layout';

/** The low bits of `Control.wakeUp` hold the reasons given. The same bits shifted hold those that the sender listens for. */
export enum WakeReason {
  /** A batch was opened, and may linger. */
  opened = 1,
  urgent = 2,
}
const LISTENING_SHIFT = 2;

export function wakeSender(words: Int32Array, reason: WakeReason): void {
  const before = Atomics.or(words, Control.wakeUp, reason);
  if ((before & reason) === 0 && before & (reason << LISTENING_SHIFT)) Atomics.notify(words, Control.wakeUp);
}

/** A writer that dies before this is covered: the sender looks at every deque after a death. */
export function announce(words: Int32Array, deque: number, reason: WakeReason): void {
  markReady(words, deque);
  wakeSender(words, reason);
}

export function markReady(words: Int32Array, deque: number): void {
  const index = dequeIndexOf(deque);
  Atomics.or(words, Area.readyDeques + (index >> 5), 1 << (index & 31));
}

function visitReady(
  words: Int32Array,
  firstIndex: number,
  count: number,
  visit: (deque: number) => void,
): void {
  for (let base = firstIndex; base < firstIndex + count; base += 32) {
    const word = Area.readyDeques + (base >> 5);
    if (Atomics.load(words, word) === 0) continue;
    for (let bits = Atomics.exchange(words, word, 0); bits !== 0; bits &= bits - 1) {
      visit(dequeAt(base + 31 - Math.clz32(bits & -bits)));
    }
  }
}

/** Stops listening for wake-ups, and visits each deque that was announced since the last call. */
export function takeReadyDeques(words: Int32Array, visit: (deque: number) => void): void {
  Atomics.store(words, Control.wakeUp, 0);
  visitReady(words, 0, Atomics.load(words, Control.topicCount), visit);
  visitReady(words, MAX_TOPICS, Atomics.load(words, Control.partitionCount), visit);
}

/** Lets writers wake the sender. It sleeps on one untimed wait, because a timed one retains memory until its timeout. */
export class WakeUpListener {
  #isWaiting = false;

  constructor(
    private readonly words: Int32Array,
    private readonly onWake: () => void,
  ) {}

  /** Calls `onWake` once a writer has given a reason since `takeReadyDeques`. */
  listen(onlyIfUrgent: boolean): void {
    const reasons = onlyIfUrgent ? WakeReason.urgent : WakeReason.urgent | WakeReason.opened;
    const listening = reasons << LISTENING_SHIFT;
    for (let seen = Atomics.or(this.words, Control.wakeUp, listening) | listening; (seen & reasons) === 0; ) {
      if (this.#isWaiting) return;
      const wait = Atomics.waitAsync(this.words, Control.wakeUp, seen);
      if (wait.async) {
        this.#isWaiting = true;
        void wait.value.then(this.#onWoken);
        return;
      }
      seen = Atomics.load(this.words, Control.wakeUp);
    }
    this.onWake();
  }

  readonly #onWoken = (): void => {
    this.#isWaiting = false;
    this.onWake();
  };
}
