import { Byte } from '../format/bytes';
import { copyBeyond, firstByteOf, Stride, specialsIn, WordBuffer } from './words';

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

const wordBuffer = new WordBuffer();

/** A short piece of JSON that is written often, and so eight bytes at a time. No eight bytes of UTF-8 are a NaN. */
export class Snippet {
  readonly length: number;
  readonly words: number[] = [];

  constructor(text: string) {
    const padded = Buffer.from(`${text}       `);
    this.length = Buffer.byteLength(text);
    for (let at = 0; at < this.length; at += 8) this.words.push(padded.readDoubleLE(at));
  }
}

/** Returns the place after the snippet. It writes up to 7 bytes beyond that. */
function put({ length, words }: Snippet, view: DataView, at: number): number {
  for (let index = 0; index < words.length; index++)
    view.setFloat64((at + 8 * index) | 0, words[index], true);
  return (at + length) | 0;
}

/** What stands for each byte in a JSON string, up to the last that needs an escape. */
const ESCAPES = Array.from(
  { length: Byte.backslash + 1 },
  (_, byte) => new Snippet(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);

/**
 * Writes JSON values from bytes to bytes. Decoding a line, stringifying it and encoding the result takes several
 * times as long. Values lie side by side in slabs, and are valid until `release`.
 */
export class JsonWriter {
  private slab = NO_SLAB;
  /** Where the unfinished value begins and ends. */
  private start = 0;
  private at = 0;
  private limit = 0;

  byte(byte: number): void {
    this.reserve(1).bytes[this.at++] = byte;
  }

  snippet(snippet: Snippet): void {
    this.at = put(snippet, this.reserve(snippet.length + Stride.bytes).view, this.at);
  }

  raw(bytes: Uint8Array): void {
    if (bytes.length === 0) return;
    this.reserve(bytes.length).bytes.set(bytes, this.at);
    this.at += bytes.length;
  }

  /** Writes a range of a `WordBuffer` as it is. */
  range(source: DataView, start: number, end: number): void {
    const length = (end - start) | 0;
    copyBeyond(source, start, this.reserve(length + Stride.bytes).view, this.at, length);
    this.at = (this.at + length) | 0;
  }

  /** The same, between quotes. */
  quoted(source: DataView, start: number, end: number): void {
    const length = (end - start) | 0;
    const { view } = this.reserve(length + Stride.bytes + 2);
    const at = (this.at + 1) | 0;
    view.setUint8(at - 1, Byte.quote);
    copyBeyond(source, start, view, at, length);
    view.setUint8((at + length) | 0, Byte.quote);
    this.at = (at + length + 1) | 0;
  }

  /** Writes a short range as a string. */
  shortString(bytes: Uint8Array, start: number, end: number): void {
    const { view } = this.reserve(MAX_ESCAPE_BYTES * (end - start) + Stride.bytes);
    let { at } = this;
    view.setUint8(at++, Byte.quote);
    for (let from = start; from < end; from++) {
      const byte = bytes[from];
      if (byte > Byte.quote && byte !== Byte.backslash) view.setUint8(at++, byte);
      else at = put(ESCAPES[byte], view, at);
    }
    view.setUint8(at, Byte.quote);
    this.at = at + 1;
  }

  /** Writes the text as a string. Returns whether all of it was ASCII. */
  string(text: Uint8Array): boolean {
    return this.escaped(wordBuffer.take(text), 0, text.length);
  }

  /** The same for a range of a `WordBuffer`. */
  escaped(source: DataView, start: number, end: number): boolean {
    const { view } = this.reserve(MAX_ESCAPE_BYTES * (end - start) + Stride.bytes);
    let { at } = this;
    let seen = 0;
    view.setUint8(at++, Byte.quote);
    for (let from = start; from < end; ) {
      let word = source.getInt32(from, true);
      for (; ((from + 4) | 0) < end && specialsIn(word) === 0; word = source.getInt32(from, true)) {
        view.setInt32(at, word, true);
        seen |= word;
        from = (from + 4) | 0;
        at = (at + 4) | 0;
      }
      // This word is the last, or has a byte that needs an escape.
      const inRange = Math.min(4, end - from);
      const specials = specialsIn(word);
      const plain = specials === 0 ? inRange : Math.min(inRange, firstByteOf(specials));
      view.setInt32(at, word, true);
      seen |= word << (32 - 8 * inRange);
      from += plain;
      at += plain;
      if (plain < inRange) at = put(ESCAPES[source.getUint8(from++)], view, at);
    }
    view.setUint8(at, Byte.quote);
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

  private reserve(bytes: number): Slab {
    if (this.at + bytes > this.limit) this.moveToNewSlab(bytes);
    return this.slab;
  }

  /** The unfinished value moves along. Its room doubles, so that a huge one is copied only a few times. */
  private moveToNewSlab(bytes: number): void {
    const unfinished = this.slab.bytes.subarray(this.start, this.at);
    const needed = 2 * unfinished.length + bytes;
    this.slab = (needed <= SLAB_BYTES && spareSlabs.pop()) || slabOf(Math.max(SLAB_BYTES, needed));
    this.slab.bytes.set(unfinished);
    this.limit = this.slab.bytes.length;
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
