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
const VIEW_FROM_BYTES = 128;

/** The CRC-32C of consecutive parts, continued from that of the bytes before them. */
export type Crc32c = (parts: readonly Uint8Array[], previous: number) => number;

/** CRC-32C as an unsigned number. Pass the result for the bytes before these to continue it. */
export function crc32c(bytes: Uint8Array, previous = 0, start = 0): number {
  const length = bytes.length;
  let state = ~previous;
  let i = start;
  if (length - start >= VIEW_FROM_BYTES) {
    const view = new DataView(bytes.buffer, bytes.byteOffset, length);
    for (; i <= length - SLICES; i += SLICES) {
      state =
        fold(view.getInt32(i + 12, true), 0) ^
        fold(view.getInt32(i + 8, true), 4) ^
        fold(view.getInt32(i + 4, true), 8) ^
        fold(view.getInt32(i, true) ^ state, 12);
    }
  }
  for (; i <= length - 4; i += 4)
    state = fold(state ^ (bytes[i] | (bytes[i + 1] << 8) | (bytes[i + 2] << 16) | (bytes[i + 3] << 24)), 0);
  for (; i < length; i++) state = (state >>> 8) ^ table[(state ^ bytes[i]) & 0xff];
  return ~state >>> 0;
}

export const crc32cOfParts: Crc32c = (parts, previous) =>
  parts.reduce((crc, part) => crc32c(part, crc), previous);
