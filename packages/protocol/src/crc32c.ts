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

/** The CRC-32C of consecutive parts, continued from that of the bytes before them. */
export type Crc32c = (parts: readonly Uint8Array[], previous: number) => number;

/** CRC-32C as an unsigned number. Pass the result for the bytes before these to continue it. */
export function crc32c(bytes: Uint8Array, previous = 0, start = 0): number {
  const length = bytes.length | 0;
  let state = ~previous;
  let i = start;
  // The loop calls nothing, so it is quick also in a quiet process, whose code V8 optimises only lightly.
  for (; i <= length - SLICES; i += SLICES) {
    state =
      table[0xb00 + bytes[i + 4]] ^
      table[0xa00 + bytes[i + 5]] ^
      table[0x900 + bytes[i + 6]] ^
      table[0x800 + bytes[i + 7]] ^
      table[0x700 + bytes[i + 8]] ^
      table[0x600 + bytes[i + 9]] ^
      table[0x500 + bytes[i + 10]] ^
      table[0x400 + bytes[i + 11]] ^
      table[0x300 + bytes[i + 12]] ^
      table[0x200 + bytes[i + 13]] ^
      table[0x100 + bytes[i + 14]] ^
      table[bytes[i + 15]] ^
      table[0xf00 + ((state ^ bytes[i]) & 0xff)] ^
      table[0xe00 + (((state >> 8) ^ bytes[i + 1]) & 0xff)] ^
      table[0xd00 + (((state >> 16) ^ bytes[i + 2]) & 0xff)] ^
      table[0xc00 + (((state >> 24) ^ bytes[i + 3]) & 0xff)];
  }
  for (; i < length; i++) state = (state >>> 8) ^ table[(state ^ bytes[i]) & 0xff];
  return ~state >>> 0;
}

export const crc32cOfParts: Crc32c = (parts, previous) =>
  parts.reduce((crc, part) => crc32c(part, crc), previous);
