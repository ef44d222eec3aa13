import { Byte } from '../format/bytes';

const SLAB_BYTES = 384 * 1024;

interface Slab {
  bytes: Uint8Array;
  memory: ArrayBuffer;
  view: DataView;
}

function slabOf(length: number): Slab {
  const memory = Buffer.allocUnsafeSlow(length).buffer as ArrayBuffer;
  return { bytes: new Uint8Array(memory), memory, view: new DataView(memory) };
}

const NO_SLAB = slabOf(0);

/** The slabs of writers that are done. Fresh memory is slow to write to, and is work for the collector. */
const spareSlabs: Slab[] = [];
const MAX_SPARE_SLABS = 4;

/** A control character becomes six bytes, as in `\u001b`. */
const MAX_ESCAPE_BYTES = 6;

/** For each byte that a JSON string cannot hold, what stands for it. */
const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  const escaped = JSON.stringify(String.fromCharCode(byte)).slice(1, -1);
  return escaped.length > 1 ? Buffer.from(escaped) : undefined;
});

/** Whether one of a word's four bytes is a control character, a quote or a backslash. */
function needsEscape(word: number): boolean {
  // Subtracting sets the top bit of a byte that was smaller, and `~word` excludes the bytes that had it set.
  const below = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return (below & ~word & 0x80808080) !== 0;
}

/** A short piece of JSON that is written often, and so four bytes at a time. */
export class Snippet {
  readonly length: number;
  readonly words: number[] = [];

  constructor(text: string) {
    const padded = Buffer.from(`${text}   `);
    this.length = Buffer.byteLength(text);
    for (let at = 0; at < this.length; at += 4) this.words.push(padded.readInt32LE(at));
  }
}

/**
 * Writes JSON values from bytes to bytes. Decoding a line, stringifying it and encoding the result takes several
 * times as long. Values lie side by side in slabs, and are valid until `release`.
 */
export class JsonWriter {
  private slab = NO_SLAB;
  /** The bytes that were last read from, and a view of their memory. A chunk's lines all lie in the same. */
  private source = NO_SLAB.bytes;
  private sourceView = NO_SLAB.view;
  private sourceOffset = 0;
  /** Where the unfinished value begins and ends. */
  private start = 0;
  private at = 0;

  byte(byte: number): void {
    this.reserve(1).bytes[this.at++] = byte;
  }

  snippet({ length, words }: Snippet): void {
    const { view } = this.reserve(length + 3);
    const { at } = this;
    for (let index = 0; index < words.length; index++) view.setInt32(at + 4 * index, words[index], true);
    this.at = at + length;
  }

  raw(bytes: Uint8Array, start = 0, end = bytes.length): void {
    const length = end - start;
    const slab = this.reserve(length).bytes;
    const { at } = this;
    // The call costs more than a short loop.
    if (length > 16 && length === bytes.length) slab.set(bytes, at);
    else for (let index = 0; index < length; index++) slab[at + index] = bytes[start + index];
    this.at += length;
  }

  /** Writes a range of `bytes` as a string. Returns whether all of it was ASCII. */
  string(bytes: Uint8Array, start: number, end: number): boolean {
    if (bytes !== this.source) this.readFrom(bytes);
    const { bytes: slab, view } = this.reserve(MAX_ESCAPE_BYTES * (end - start) + 2);
    const { sourceView, sourceOffset } = this;
    let { at } = this;
    let seen = 0;
    slab[at++] = Byte.quote;
    for (let from = start; from < end; ) {
      for (; from + 4 <= end; from += 4, at += 4) {
        const word = sourceView.getInt32(sourceOffset + from, true);
        if (needsEscape(word)) break;
        seen |= word;
        view.setInt32(at, word, true);
      }
      for (const stop = Math.min(end, from + 4); from < stop; from++) {
        const byte = bytes[from];
        const replacement = ESCAPES[byte];
        seen |= byte;
        if (replacement === undefined) slab[at++] = byte;
        else for (let index = 0; index < replacement.length; index++) slab[at++] = replacement[index];
      }
    }
    slab[at] = Byte.quote;
    this.at = at + 1;
    return (seen & 0x80808080) === 0;
  }

  wholeNumber(number: number): void {
    if (number < 1e9) {
      let digits = 1;
      for (let limit = 10; limit <= number; limit *= 10) digits++;
      this.digits(number, digits);
    } else {
      this.wholeNumber(Math.floor(number / 1e9));
      this.digits(number % 1e9, 9);
    }
  }

  /** Returns what was written since the last call. */
  end(): Uint8Array {
    const value = new Uint8Array(this.slab.memory, this.start, this.at - this.start);
    this.start = this.at;
    return value;
  }

  release(): void {
    const { slab } = this;
    if (slab.bytes.length === SLAB_BYTES && spareSlabs.length < MAX_SPARE_SLABS) spareSlabs.push(slab);
  }

  private readFrom(bytes: Uint8Array): void {
    const { buffer } = bytes;
    if (this.sourceView.buffer !== buffer) this.sourceView = new DataView(buffer);
    this.source = bytes;
    this.sourceOffset = bytes.byteOffset;
  }

  private reserve(bytes: number): Slab {
    if (this.at + bytes > this.slab.bytes.length) this.moveToNewSlab(bytes);
    return this.slab;
  }

  /** The unfinished value moves along. Its room doubles, so that a huge one is copied only a few times. */
  private moveToNewSlab(bytes: number): void {
    const unfinished = this.slab.bytes.subarray(this.start, this.at);
    const needed = 2 * unfinished.length + bytes;
    this.slab = (needed <= SLAB_BYTES && spareSlabs.pop()) || slabOf(Math.max(SLAB_BYTES, needed));
    this.slab.bytes.set(unfinished);
    this.start = 0;
    this.at = unfinished.length;
  }

  /** At most nine, so that the division is one of integers. */
  private digits(number: number, count: number): void {
    const slab = this.reserve(count).bytes;
    const { at } = this;
    for (let rest = number | 0, index = count - 1; index >= 0; index--, rest = (rest / 10) | 0) {
      slab[at + index] = 0x30 + (rest % 10);
    }
    this.at += count;
  }
}
