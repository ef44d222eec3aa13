/** An item's place in at most one heap. The item keeps it for life, so that scheduling allocates nothing. */
export class HeapEntry<T> {
  heap: Heap<T> | null = null;
  position = 0;

  constructor(readonly item: T) {}
}

/** With four children to a node, a heap is half as deep, and their keys fill one cache line. */
const CHILDREN = 4;

/** Items ordered by a time, earliest first, and then by their arrival. Any of them can be moved or removed. */
export class Heap<T> {
  readonly #entries: HeapEntry<T>[] = [];
  /** The time and the arrival number for each position. Comparing them here touches no entry. */
  readonly #keys: number[] = [];
  #arrivals = 0;

  get size(): number {
    return this.#entries.length;
  }

  /** Infinity if the heap is empty. */
  get firstAtMs(): number {
    return this.#entries.length > 0 ? this.#keys[0] : Infinity;
  }

  /** The earliest item, unless its time is after `atMs`. */
  firstBy(atMs: number): T | undefined {
    return this.#entries.length > 0 && this.#keys[0] <= atMs ? this.#entries[0].item : undefined;
  }

  /** Infinity if the entry is not in this heap. */
  timeOf(entry: HeapEntry<T>): number {
    return entry.heap === this ? this.#keys[2 * entry.position] : Infinity;
  }

  /** A copy, in no order. */
  items(): T[] {
    return this.#entries.map(({ item }) => item);
  }

  /** Adds the entry or changes its time. It leaves any other heap. */
  set(entry: HeapEntry<T>, atMs: number): void {
    if (entry.heap !== this) {
      entry.heap?.delete(entry);
      entry.heap = this;
      entry.position = this.#entries.push(entry) - 1;
    } else if (this.timeOf(entry) === atMs) return;
    this.#sift(entry, entry.position, atMs, this.#arrivals++);
  }

  delete(entry: HeapEntry<T>): void {
    if (entry.heap !== this) return;
    entry.heap = null;
    const last = this.#entries.pop() as HeapEntry<T>;
    const lastKey = 2 * this.#entries.length;
    if (last !== entry) this.#sift(last, entry.position, this.#keys[lastKey], this.#keys[lastKey + 1]);
  }

  /** Moves an entry with this key up or down from `start` to where it belongs. */
  #sift(entry: HeapEntry<T>, start: number, atMs: number, arrival: number): void {
    const keys = this.#keys;
    let position = start;
    while (position > 0) {
      const parent = Math.floor((position - 1) / CHILDREN);
      if (this.#precedes(parent, atMs, arrival)) break;
      this.#put(this.#entries[parent], position, keys[2 * parent], keys[2 * parent + 1]);
      position = parent;
    }
    while (CHILDREN * position + 1 < this.size) {
      let least = CHILDREN * position + 1;
      const end = Math.min(least + CHILDREN, this.size);
      for (let child = least + 1; child < end; child++)
        if (this.#precedes(child, keys[2 * least], keys[2 * least + 1])) least = child;
      if (!this.#precedes(least, atMs, arrival)) break;
      this.#put(this.#entries[least], position, keys[2 * least], keys[2 * least + 1]);
      position = least;
    }
    this.#put(entry, position, atMs, arrival);
  }

  #precedes(position: number, atMs: number, arrival: number): boolean {
    const ownMs = this.#keys[2 * position];
    return ownMs < atMs || (ownMs === atMs && this.#keys[2 * position + 1] < arrival);
  }

  #put(entry: HeapEntry<T>, position: number, atMs: number, arrival: number): void {
    this.#entries[position] = entry;
    this.#keys[2 * position] = atMs;
    this.#keys[2 * position + 1] = arrival;
    entry.position = position;
  }
}
