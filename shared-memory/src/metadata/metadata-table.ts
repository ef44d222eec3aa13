import type { Arena } from '../arena';
import { Area, Control, MAX_TOPICS, METADATA_HALF_BYTES, MetadataEntry } from '../layout';

/** Entries below this belong to the topics. */
export const STATUS_ENTRY = MAX_TOPICS;
const MIN_GARBAGE_BYTES = 64 * 1024;

const entryAt = (entry: number): number => Area.metadataEntries + entry * MetadataEntry.size;
const footprint = (text: string): number => 4 + 4 * Math.ceil(Buffer.byteLength(text) / 4);

/** Zero until the entry is first published. */
export function entryVersion(arena: Arena, entry: number): number {
  return Atomics.load(arena.words, entryAt(entry) + MetadataEntry.version);
}

/** Takes no lock, and never sees half of a change. */
export function readEntry<T>(arena: Arena, entry: number): T | null {
  const { words } = arena;
  for (;;) {
    const epoch = Atomics.load(words, Control.metadataEpoch);
    const at = Atomics.load(words, entryAt(entry) + MetadataEntry.address);
    if (at === 0) return null;
    const length = Math.min(words[at >> 2], METADATA_HALF_BYTES);
    const text = arena.bytes.toString('utf8', at + 4, at + 4 + length);
    if (Atomics.load(words, Control.metadataEpoch) === epoch) return JSON.parse(text);
  }
}

/**
 * The sender's copy-on-write entries. A new version is written to unused memory and published with
 * one store. When garbage piles up, the live ones move to the table's other half.
 */
export class MetadataTable {
  readonly #live = new Map<number, string>();
  #liveBytes = 0;
  #half = 0;
  #usedBytes = 0;

  constructor(private readonly arena: Arena) {}

  /** Returns false if the table is full. */
  publish(entry: number, value: unknown): boolean {
    const text = JSON.stringify(value);
    const previous = this.#live.get(entry);
    if (text === previous) return true;
    const liveBytes = this.#liveBytes + footprint(text) - (previous === undefined ? 0 : footprint(previous));
    if (liveBytes > METADATA_HALF_BYTES) return false;
    this.#liveBytes = liveBytes;
    this.#live.set(entry, text);
    const limit = Math.min(METADATA_HALF_BYTES, 2 * liveBytes + MIN_GARBAGE_BYTES);
    if (this.#usedBytes + footprint(text) <= limit) this.#write(entry, text);
    else this.#compact();
    Atomics.add(this.arena.words, entryAt(entry) + MetadataEntry.version, 1);
    return true;
  }

  remove(entry: number): void {
    const text = this.#live.get(entry);
    if (text === undefined) return;
    this.#live.delete(entry);
    this.#liveBytes -= footprint(text);
    Atomics.store(this.arena.words, entryAt(entry) + MetadataEntry.address, 0);
    Atomics.add(this.arena.words, entryAt(entry) + MetadataEntry.version, 1);
  }

  #compact(): void {
    // A reader may still be copying from the other half. The epoch tells it to start again.
    Atomics.add(this.arena.words, Control.metadataEpoch, 1);
    this.#half ^= 1;
    this.#usedBytes = 0;
    for (const [entry, text] of this.#live) this.#write(entry, text);
  }

  #write(entry: number, text: string): void {
    const { words, bytes } = this.arena;
    const at = Area.metadata * 4 + this.#half * METADATA_HALF_BYTES + this.#usedBytes;
    words[at >> 2] = bytes.write(text, at + 4, Buffer.byteLength(text));
    this.#usedBytes += footprint(text);
    Atomics.store(words, entryAt(entry) + MetadataEntry.address, at);
  }
}
