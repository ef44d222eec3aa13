// A loop over bytes takes several times as long as one over words, and only a `DataView` has words at any place.

/** A copy goes this far at a time, and so reads and writes beyond its end. That spares it a loop for the rest. */
export enum Stride {
  bytes = 16,
}

export function copyBeyond(
  source: DataView,
  from: number,
  target: DataView,
  to: number,
  length: number,
): void {
  // Each `| 0` saves a check for overflow.
  for (let done = 0; done < length; done = (done + Stride.bytes) | 0) {
    const read = (from + done) | 0;
    const write = (to + done) | 0;
    target.setBigInt64(write, source.getBigInt64(read, true), true);
    target.setBigInt64((write + 8) | 0, source.getBigInt64((read + 8) | 0, true), true);
  }
}

/** Has a top bit set for the word's first control character, quote or backslash, and none for the bytes before that. */
export function specialsIn(word: number): number {
  // Subtracting sets the top bit of a byte that was smaller, and `~word` excludes the bytes that had it set.
  const below = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return below & ~word & 0x80808080;
}

/** Which byte of a word has its lowest bit that is set. */
export const firstByteOf = (bits: number) => (31 - Math.clz32(bits & -bits)) >> 3;

/** The place of the next control character, quote or backslash, or else `end`. It reads up to 3 bytes beyond that. */
export function afterPlain(view: DataView, start: number, end: number): number {
  for (let at = start; at < end; at = (at + 4) | 0) {
    const specials = specialsIn(view.getInt32(at, true));
    if (specials !== 0) return Math.min(end, at + firstByteOf(specials));
  }
  return end;
}

/** Holds one text at a time, with a stride to spare. Copying a line is quicker than asking where its memory is. */
export class WordBuffer {
  private bytes = new Uint8Array(256);
  view = new DataView(this.bytes.buffer);

  take(text: Uint8Array): DataView {
    if (text.length + Stride.bytes > this.bytes.length) this.grow(2 * text.length);
    this.bytes.set(text);
    return this.view;
  }

  private grow(length: number): void {
    this.bytes = new Uint8Array(length);
    this.view = new DataView(this.bytes.buffer);
  }
}
