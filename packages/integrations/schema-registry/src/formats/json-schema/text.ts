// Writes JSON's scalars as UTF-8, in the spelling of `JSON.stringify`.
import { asciiWord, writeByte, writeUtf8 } from '../scalars';
import type { Slab } from '../slab';

enum Ascii {
  space = 0x20,
  quote = 0x22,
  minus = 0x2d,
  point = 0x2e,
  backslash = 0x5c,
}

/** Up to here, a loop is quicker than a call into Node. */
const LONGEST_SHORT_STRING = 40;
/** Beyond this, the cost of calling `JSON.stringify` no longer counts. */
const LONGEST_STAGED_STRING = 4096;
/** `\u0000` has this many. */
const MOST_BYTES_PER_CHAR = 6;

/** Holds a string's UTF-8 until it is escaped, and a word more. None of the user's code runs meanwhile. */
const staged = Buffer.alloc(3 * LONGEST_STAGED_STRING + 4);
const stagedView = new DataView(staged.buffer, staged.byteOffset, staged.length);

/** How JSON spells each byte of UTF-8. A spelling is padded to a double, so that one store writes it. */
const SPELLINGS = new Float64Array(256);
const SPELLING_LENGTHS = new Uint8Array(256).map((_, byte) => {
  const bytes = Buffer.alloc(8);
  const length = bytes.write(JSON.stringify(String.fromCharCode(byte)).slice(1, -1), 'latin1');
  SPELLINGS[byte] = bytes.readDoubleLE();
  return length;
});

/** Needs room for eight bytes. */
function writeSpelling(byte: number, view: DataView, at: number): number {
  view.setFloat64(at, SPELLINGS[byte], true);
  return at + SPELLING_LENGTHS[byte];
}

function isEscaped(code: number): boolean {
  return code < Ascii.space || code === Ascii.quote || code === Ascii.backslash;
}

/**
 * As `isEscaped`, for four bytes of UTF-8 in one word. Sets the top bit of the first such byte and no bit before it,
 * because only such a byte makes a subtraction borrow.
 */
function escapedIn(word: number): number {
  const borrows =
    (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return borrows & ~word & 0x80808080;
}

/** Copies plain ASCII, four characters at a time. It is kept small so that V8 inlines it. */
export function writeString(text: string, slab: Slab, at: number): number {
  const { length } = text;
  if (length > LONGEST_SHORT_STRING) return writeLongString(text, slab, at);
  const end = at + length + 2;
  const view = slab.viewUpTo(end);
  let index = 0;
  for (; index + 4 <= length; index += 4) {
    const word = asciiWord(text, index);
    if (word < 0 || escapedIn(word) !== 0) break;
    view.setInt32(at + 1 + index, word, true);
  }
  for (; index < length; index++) {
    const code = text.charCodeAt(index);
    if (code >= 0x80 || isEscaped(code)) return finishString(text, index, slab, at);
    view.setUint8(at + 1 + index, code);
  }
  view.setUint8(at, Ascii.quote);
  view.setUint8(end - 1, Ascii.quote);
  return end;
}

/** Goes on from `index` in a string that is plain ASCII before it. `start` is the place of its opening quote. */
function finishString(text: string, index: number, slab: Slab, start: number): number {
  const view = slab.viewUpTo(start + MOST_BYTES_PER_CHAR * text.length + 8);
  const { bytes } = slab;
  let at = start + 1 + index;
  for (; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code < 0x80) {
      at = writeSpelling(code, view, at);
      continue;
    }
    if (code >= 0xd800 && code < 0xe000) return writeLongString(text, slab, start);
    if (code >= 0x800) {
      bytes[at++] = 0xe0 | (code >> 12);
      bytes[at++] = 0x80 | ((code >> 6) & 0x3f);
    } else bytes[at++] = 0xc0 | (code >> 6);
    bytes[at++] = 0x80 | (code & 0x3f);
  }
  bytes[start] = bytes[at] = Ascii.quote;
  return at + 1;
}

/** Has Node encode the string, and escapes the bytes. Half of a surrogate pair has no UTF-8, so it cannot go that way. */
function writeLongString(text: string, slab: Slab, at: number): number {
  if (text.length <= LONGEST_STAGED_STRING) {
    const length = staged.write(text);
    if (length === text.length || text.isWellFormed()) return writeStaged(length, slab, at);
  }
  return writeUtf8(JSON.stringify(text), slab, at);
}

/**
 * Copies a word at a time, up to a quote that it puts after the staged bytes. It asks for room at each escape,
 * because room for the worst case would make every slab grow before it is full. Each `| 0` saves a check for overflow.
 */
function writeStaged(length: number, slab: Slab, start: number): number {
  const source = stagedView;
  source.setUint8(length, Ascii.quote);
  let at = writeByte(Ascii.quote, slab, start);
  for (let from = 0; ; from++) {
    const view = slab.viewUpTo(at + length - from + 8);
    let word: number;
    let escaped: number;
    for (; ; from = (from + 4) | 0, at = (at + 4) | 0) {
      word = source.getInt32(from, true);
      view.setInt32(at, word, true);
      escaped = escapedIn(word);
      if (escaped !== 0) break;
    }
    const plainBits = 24 - Math.clz32(escaped & -escaped);
    from = (from + (plainBits >> 3)) | 0;
    at = (at + (plainBits >> 3)) | 0;
    if (from === length) return at + 1;
    at = writeSpelling((word >> plainBits) & 0xff, view, at) | 0;
  }
}

/** Writes a finite number, a boolean or null, all of which JSON spells as JavaScript does. */
export function writeSpelled(value: unknown, slab: Slab, at: number): number {
  const text = `${value}`;
  const bytes = slab.upTo(at + text.length);
  for (let index = 0; index < text.length; index++) bytes[at + index] = text.charCodeAt(index);
  return at + text.length;
}

/** The four digits of each number below 10,000, with the first in the lowest byte. */
const FOUR_DIGITS = new Int32Array(10_000).fill(0x30303030);
for (let number = 1; number < FOUR_DIGITS.length; number++)
  FOUR_DIGITS[number] = (FOUR_DIGITS[(number / 10) | 0] >> 8) | ((0x30 + (number % 10)) << 24);

/** Writes a whole number from 0 to 10^8 - 1. */
export function writeSmallInteger(number: number, slab: Slab, at: number): number {
  const view = slab.viewUpTo(at + 8);
  const first = number < 10_000 ? number : (number / 10_000) | 0;
  const count = first < 100 ? (first < 10 ? 1 : 2) : first < 1000 ? 3 : 4;
  view.setInt32(at, FOUR_DIGITS[first] >> (32 - 8 * count), true);
  if (number < 10_000) return at + count;
  view.setInt32(at + count, FOUR_DIGITS[number - first * 10_000], true);
  return at + count + 4;
}

export function writeInteger(number: number, slab: Slab, at: number): number {
  if (!Number.isSafeInteger(number)) return writeSpelled(number, slab, at);
  if (number < 0) return writeInteger(-number, slab, writeByte(Ascii.minus, slab, at));
  const high = (number / 1e8) | 0;
  const low = (number - high * 1e8) | 0;
  if (high === 0) return writeSmallInteger(low, slab, at);
  const start = writeSmallInteger(high, slab, at);
  const view = slab.viewUpTo(start + 8);
  view.setInt32(start, FOUR_DIGITS[(low / 10_000) | 0], true);
  view.setInt32(start + 4, FOUR_DIGITS[low % 10_000], true);
  return start + 8;
}

/**
 * Writes a number with a fraction. One with up to four decimals, such as a price, is spelled here. Its twelve digits
 * at most are the shortest that read back as this double, so they are the ones that JavaScript would choose.
 */
export function writeFraction(number: number, slab: Slab, at: number): number {
  const size = Math.abs(number);
  const scaled = Math.round(size * 10_000);
  if (size >= 1e8 || scaled / 10_000 !== size) return writeSpelled(number, slab, at);
  const whole = size | 0;
  const digits = FOUR_DIGITS[(scaled - whole * 10_000) | 0];
  const point = writeSmallInteger(whole, slab, number < 0 ? writeByte(Ascii.minus, slab, at) : at);
  const view = slab.viewUpTo(point + 5);
  view.setUint8(point, Ascii.point);
  view.setInt32(point + 1, digits, true);
  const trailingZeros = Math.clz32(digits ^ FOUR_DIGITS[0]) >> 3;
  return point + 5 - trailingZeros;
}

/**
 * Returns code that writes a fixed text at `at`, and sets `start` to its end. It stores eight bytes at a time as a
 * double, which is exact because no eight bytes of UTF-8 spell a NaN.
 */
export function codeToWrite(text: string): string {
  const length = Buffer.byteLength(text);
  const padded = Buffer.alloc(8 * Math.ceil(length / 8), ' ');
  padded.write(text);
  let code = `view = slab.viewUpTo(at + ${padded.length});`;
  for (let offset = 0; offset < length; offset += 8)
    code += `view.setFloat64(at + ${offset}, ${padded.readDoubleLE(offset)}, true);`;
  return `${code} start = at + ${length};`;
}
