/** An item's place in at most one heap. The item keeps it for life, so that scheduling allocates nothing. */
export class HeapEntry<T> {
  heap: Heap<T> | null = null;
  atMs = Infinity;
  /** Entries with the same time leave in the order in which they came. */
  arrival = 0;
  position = 0;

  constructor(readonly item: T) {}
}

const precedes = <T>(one: HeapEntry<T>, other: HeapEntry<T>): boolean =>
  one.atMs < other.atMs || (one.atMs === other.atMs && one.arrival < other.arrival);

/** Items ordered by a time, earliest first. Any of them can be moved or removed. */
export class Heap<T> {
  readonly #entries: HeapEntry<T>[] = [];
  #arrivals = 0;

  get size(): number {
    return this.#entries.length;
  }

  /** Infinity if the heap is empty. */
  get firstAtMs(): number {
    return this.#entries.length > 0 ? this.#entries[0].atMs : Infinity;
  }

  /** The earliest item, unless its time is after `atMs`. */
  firstBy(atMs: number): T | undefined {
    return this.#entries.length > 0 && this.#entries[0].atMs <= atMs ? this.#entries[0].item : undefined;
  }

  /** A copy, in no order. */
  items(): T[] {
    return this.#entries.map(({ item }) => item);
  }

  /** Adds the entry or changes its time. It leaves any other heap. */
  set(entry: HeapEntry<T>, atMs: number): void {
    if (entry.heap === this && entry.atMs === atMs) return;
    if (entry.heap !== this) {
      entry.heap?.delete(entry);
      entry.heap = this;
      entry.position = this.#entries.push(entry) - 1;
    }
    entry.atMs = atMs;
    entry.arrival = this.#arrivals++;
    this.#sift(entry, entry.position);
  }

  delete(entry: HeapEntry<T>): void {
    if (entry.heap !== this) return;
    entry.heap = null;
    const last = this.#entries.pop() as HeapEntry<T>;
    if (last !== entry) this.#sift(last, entry.position);
  }

  /** Moves the entry up or down from `start` to where it belongs. */
  #sift(entry: HeapEntry<T>, start: number): void {
    const entries = this.#entries;
    let position = start;
    while (position > 0 && precedes(entry, entries[(position - 1) >> 1])) {
      this.#put(entries[(position - 1) >> 1], position);
      position = (position - 1) >> 1;
    }
    for (let child = 2 * position + 1; child < entries.length; child = 2 * position + 1) {
      if (child + 1 < entries.length && precedes(entries[child + 1], entries[child])) child++;
      if (!precedes(entries[child], entry)) break;
      this.#put(entries[child], position);
      position = child;
    }
    this.#put(entry, position);
  }

  #put(entry: HeapEntry<T>, position: number): void {
    this.#entries[position] = entry;
    entry.position = position;
  }
}
