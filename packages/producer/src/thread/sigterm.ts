import type { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers';

/** A shell gives this status to a process that SIGTERM has ended. */
const ENDED_BY_SIGTERM = 143;
/** Marks the listener, so that two copies of this package do not take each other for the program. */
const FLUSHES = Symbol.for('millrace.flushesAtSigterm');

const events: EventEmitter = process;

/**
 * Flushes at a SIGTERM that the program does not handle, and then lets the signal end the process. The listener
 * runs first and removes itself, so the program's own listeners, and those that count listeners, never meet it.
 */
export class SigtermGuard {
  #isWanted = false;

  constructor(private readonly flush: () => void) {
    Object.assign(this.#onSignal, { [FLUSHES]: true });
  }

  set isWanted(isWanted: boolean) {
    if (isWanted === this.#isWanted) return;
    this.#isWanted = isWanted;
    if (isWanted) events.prependListener('SIGTERM', this.#onSignal).on('newListener', this.#stayFirst);
    else events.off('SIGTERM', this.#onSignal).off('newListener', this.#stayFirst);
  }

  /** Node announces a listener before it adds it, so the move must wait for a microtask. */
  readonly #stayFirst = (event: string | symbol, listener: object): void => {
    if (event !== 'SIGTERM' || FLUSHES in listener) return;
    queueMicrotask(() => {
      // `off` takes the last of the two, and the signal has a listener all the while.
      if (this.#isWanted) events.prependListener('SIGTERM', this.#onSignal).off('SIGTERM', this.#onSignal);
    });
  };

  readonly #onSignal = (): void => {
    this.isWanted = false;
    const others = events.rawListeners('SIGTERM');
    if (others.every((listener) => FLUSHES in listener)) this.#end(others.length === 0);
    // Node gives the wrapper of a `once` listener this field.
    else if (!others.some((listener) => 'listener' in listener)) this.#awaitRepeat();
  };

  #end(isLast: boolean): void {
    // Process 1 ignores a signal for which it has no listener.
    if (process.pid === 1) process.exit(ENDED_BY_SIGTERM);
    this.flush();
    if (isLast) process.kill(process.pid, 'SIGTERM');
  }

  /** A library such as `signal-exit` removes its listener and raises the signal again, which nobody then handles. */
  #awaitRepeat(): void {
    const onRemoved = (event: string | symbol): void => {
      if (event !== 'SIGTERM' || events.listeners('SIGTERM').some((listener) => !(FLUSHES in listener)))
        return;
      events.off('removeListener', onRemoved);
      this.isWanted = true;
      // Signals are read between these two, which keep the event loop alive until then.
      setImmediate(() =>
        setImmediate(() => {
          this.isWanted = false;
        }),
      );
    };
    events.on('removeListener', onRemoved);
    process.nextTick(() => events.off('removeListener', onRemoved));
  }
}
