const CLOSED = -1n;

/**
 * Decides whose turn it is to append. It is one shared word, which holds a chunk's sequence number.
 * Chunks are prepared in any order, but each appends only after the one before it has.
 */
export class Sequencer {
  /** The chunks for which this thread waits. It wakes them itself when it can, which needs no turn of the event loop. */
  private readonly awaited = new Map<number, () => void>();

  constructor(readonly word: BigInt64Array = new BigInt64Array(new SharedArrayBuffer(8))) {}

  get isClosed(): boolean {
    return Atomics.load(this.word, 0) === CLOSED;
  }

  /** Whether a chunk of this thread has the turn, and needs only the event loop to learn of it. */
  get hasCome(): boolean {
    return this.awaited.size > 0 && this.awaited.has(Number(Atomics.load(this.word, 0)));
  }

  isAt(sequence: number): boolean {
    return Number(Atomics.load(this.word, 0)) === sequence;
  }

  /** False if the turn will never come. */
  async wait(sequence: number): Promise<boolean> {
    for (;;) {
      const current = Atomics.load(this.word, 0);
      if (current === CLOSED || current === BigInt(sequence)) {
        this.awaited.delete(sequence);
        return current !== CLOSED;
      }
      await new Promise<void>((wake) => {
        this.awaited.set(sequence, wake);
        void Promise.resolve(Atomics.waitAsync(this.word, 0, current).value).then(() => wake());
      });
    }
  }

  pass(sequence: number): void {
    // Compared, so that a turn closed meanwhile stays closed.
    Atomics.compareExchange(this.word, 0, BigInt(sequence), BigInt(sequence + 1));
    Atomics.notify(this.word, 0);
    this.awaited.get(sequence + 1)?.();
  }

  /** Gives the turn to this chunk, also after `close`. No chunk may be out. */
  reopen(sequence: number): void {
    Atomics.store(this.word, 0, BigInt(sequence));
  }

  /** No later chunk may append. */
  close(): void {
    Atomics.store(this.word, 0, CLOSED);
    Atomics.notify(this.word, 0);
    for (const wake of this.awaited.values()) wake();
  }
}
