/** Castagnoli's polynomial, bits reversed. */
const POLYNOMIAL = 0x82f63b78;
const SLICES = 16;

/** Entry `slice * 256 + byte` is the CRC state of that byte followed by `slice` zero bytes. */
const table = new Int32Array(SLICES * 256);
for (let byte = 0; byte < 256; byte++) {
  let state = byte;
  for (let bit = 0; bit < 8; bit++) state = state & 1 ? (state >>> 1) ^ POLYNOMIAL : state >>> 1;
  table[byte] = state;
}
for (let i = 256; i < table.length; i++) table[i] = (table[i - 256] >>> 8) ^ table[table[i - 256] & 0xff];

/** What a little-endian word adds to the state when `following` more bytes of its slice come after it. */
function fold(word: number, following: number): number {
  const base = following << 8;
  return (
    table[base + 768 + (word & 0xff)] ^
    table[base + 512 + ((word >>> 8) & 0xff)] ^
    table[base + 256 + ((word >>> 16) & 0xff)] ^
    table[base + (word >>> 24)]
  );
}

/** Below this, making a DataView costs more than it saves. */
const SLICING_FROM_BYTES = 64;

export type Crc32c = (bytes: Uint8Array, previous?: number) => number;

/** CRC-32C as an unsigned number. Pass the result for the bytes before these to continue it. */
export function crc32c(bytes: Uint8Array, previous = 0): number {
  const length = bytes.length;
  let state = ~previous;
  let i = 0;
  if (length >= SLICING_FROM_BYTES) {
    const view = new DataView(bytes.buffer, bytes.byteOffset, length);
    for (; i <= length - SLICES; i += SLICES) {
      state =
        fold(view.getInt32(i + 12, true), 0) ^
        fold(view.getInt32(i + 8, true), 4) ^
        fold(view.getInt32(i + 4, true), 8) ^
        fold(view.getInt32(i, true) ^ state, 12);
    }
  }
  for (; i < length; i++) state = (state >>> 8) ^ table[(state ^ bytes[i]) & 0xff];
  return ~state >>> 0;
}
