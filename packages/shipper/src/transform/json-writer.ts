const SLAB_BYTES = 384 * 1024;

/** The slabs of writers that are done. Fresh memory is slow to write to, and is work for the collector. */
const spareSlabs: Buffer[] = [];
const MAX_SPARE_SLABS = 4;

/** A control character becomes six bytes, as in `\u001b`. */
export const MAX_ESCAPE_BYTES = 6;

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

/**
 * Writes JSON values from bytes to bytes. Decoding a line, stringifying it and encoding the result takes several
 * times as long. Values lie side by side in slabs, and are valid until `release`.
 */
export class JsonWriter {
  private slab: Buffer = Buffer.alloc(0);
  private memory: ArrayBufferLike = this.slab.buffer;
  private view = new DataView(this.memory);
  /** The memory that was last read from. A chunk's lines all lie in the same. */
  private source = this.view;
  private start = 0;
  private at = 0;

  /** Begins a value, which may not grow beyond `maxBytes`. */
  begin(maxBytes: number): void {
    if (this.at + maxBytes > this.slab.length) {
      this.slab =
        (maxBytes <= SLAB_BYTES && spareSlabs.pop()) ||
        Buffer.allocUnsafeSlow(Math.max(SLAB_BYTES, maxBytes));
      this.memory = this.slab.buffer;
      this.view = new DataView(this.memory);
      this.at = 0;
    }
    this.start = this.at;
  }

  raw(bytes: Uint8Array): void {
    const { slab, at } = this;
    // The call costs more than a short loop.
    if (bytes.length > 16) slab.set(bytes, at);
    else for (let index = 0; index < bytes.length; index++) slab[at + index] = bytes[index];
    this.at += bytes.length;
  }

  /** Writes a range of `bytes` as the inside of a string. Returns whether all of it was ASCII. */
  escaped(bytes: Uint8Array, start: number, end: number): boolean {
    if (this.source.buffer !== bytes.buffer) this.source = new DataView(bytes.buffer);
    const { slab, view, source } = this;
    const base = bytes.byteOffset;
    let { at } = this;
    let seen = 0;
    for (let from = start; from < end; ) {
      for (; from + 4 <= end; from += 4, at += 4) {
        const word = source.getInt32(base + from, true);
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
    this.at = at;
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

  end(): Uint8Array {
    return new Uint8Array(this.memory, this.start, this.at - this.start);
  }

  release(): void {
    if (this.slab.length === SLAB_BYTES && spareSlabs.length < MAX_SPARE_SLABS) spareSlabs.push(this.slab);
  }

  /** At most nine, so that the division is one of integers. */
  private digits(number: number, count: number): void {
    const { slab, at } = this;
    for (let rest = number | 0, index = count - 1; index >= 0; index--, rest = (rest / 10) | 0) {
      slab[at + index] = 0x30 + (rest % 10);
    }
    this.at += count;
  }
}
