import { Heap, type HeapEntry } from './heap';

/**
 * What waits to go to one broker, or to the disk, by the time at which it is due. A caller that awaits its record
 * adds nothing to the batch meanwhile, so an awaited batch is also due whenever the receiver is idle.
 */
export class LingerQueue<T> {
  readonly #unawaited = new Heap<T>();
  readonly #awaited = new Heap<T>();

  get size(): number {
    return this.#unawaited.size + this.#awaited.size;
  }

  get firstAtMs(): number {
    return Math.min(this.#unawaited.firstAtMs, this.#awaited.firstAtMs);
  }

  heapFor(isAwaited: boolean): Heap<T> {
    return isAwaited ? this.#awaited : this.#unawaited;
  }

  /** Infinity if the entry is not here. */
  timeOf(entry: HeapEntry<T>): number {
    return Math.min(this.#unawaited.timeOf(entry), this.#awaited.timeOf(entry));
  }

  /** The item that has been due longest. */
  firstDue(dueByMs: number, isIdle: boolean): T | undefined {
    const unawaited = this.#unawaited.firstBy(Math.min(dueByMs, this.#awaited.firstAtMs));
    return unawaited ?? this.#awaited.firstBy(isIdle ? Infinity : dueByMs);
  }
}
