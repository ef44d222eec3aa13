import type { Arena } from '../arena';
import { Area, BOARD_HALF_BYTES, Control, MAX_TOPICS, Notice } from '../layout';

/** Notices below this belong to the topics. */
export const STATUS_NOTICE = MAX_TOPICS;
const MIN_GARBAGE_BYTES = 64 * 1024;

const noticeAt = (notice: number): number => Area.notices + notice * Notice.size;
const footprint = (text: string): number => 4 + 4 * Math.ceil(Buffer.byteLength(text) / 4);

/** Zero until the notice is first published. */
export function noticeVersion(arena: Arena, notice: number): number {
  return Atomics.load(arena.words, noticeAt(notice) + Notice.version);
}

/** Takes no lock, and never sees half of a change. */
export function readNotice<T>(arena: Arena, notice: number): T | null {
  const { words } = arena;
  for (;;) {
    const epoch = Atomics.load(words, Control.boardEpoch);
    const at = Atomics.load(words, noticeAt(notice) + Notice.address);
    if (at === 0) return null;
    const length = Math.min(words[at >> 2], BOARD_HALF_BYTES);
    const text = arena.bytes.toString('utf8', at + 4, at + 4 + length);
    if (Atomics.load(words, Control.boardEpoch) === epoch) return JSON.parse(text);
  }
}

/**
 * The sender's copy-on-write notices. A new version is written to unused memory and published with
 * one store. When garbage piles up, the live ones move to the board's other half.
 */
export class Board {
  readonly #live = new Map<number, string>();
  #liveBytes = 0;
  #half = 0;
  #usedBytes = 0;

  constructor(private readonly arena: Arena) {}

  /** False if the board is full. */
  publish(notice: number, value: unknown): boolean {
    const text = JSON.stringify(value);
    const previous = this.#live.get(notice);
    if (text === previous) return true;
    const liveBytes = this.#liveBytes + footprint(text) - (previous === undefined ? 0 : footprint(previous));
    if (liveBytes > BOARD_HALF_BYTES) return false;
    this.#liveBytes = liveBytes;
    this.#live.set(notice, text);
    const limit = Math.min(BOARD_HALF_BYTES, 2 * liveBytes + MIN_GARBAGE_BYTES);
    if (this.#usedBytes + footprint(text) <= limit) this.#write(notice, text);
    else this.#compact();
    Atomics.add(this.arena.words, noticeAt(notice) + Notice.version, 1);
    return true;
  }

  remove(notice: number): void {
    const text = this.#live.get(notice);
    if (text === undefined) return;
    this.#live.delete(notice);
    this.#liveBytes -= footprint(text);
    Atomics.store(this.arena.words, noticeAt(notice) + Notice.address, 0);
    Atomics.add(this.arena.words, noticeAt(notice) + Notice.version, 1);
  }

  #compact(): void {
    // A reader may still be copying from the other half. The epoch tells it to start again.
    Atomics.add(this.arena.words, Control.boardEpoch, 1);
    this.#half ^= 1;
    this.#usedBytes = 0;
    for (const [notice, text] of this.#live) this.#write(notice, text);
  }

  #write(notice: number, text: string): void {
    const { words, bytes } = this.arena;
    const at = Area.board * 4 + this.#half * BOARD_HALF_BYTES + this.#usedBytes;
    words[at >> 2] = bytes.write(text, at + 4, Buffer.byteLength(text));
    this.#usedBytes += footprint(text);
    Atomics.store(words, noticeAt(notice) + Notice.address, at);
  }
}
