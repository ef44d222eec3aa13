const MURMUR_SEED = 0x9747b28c | 0;
const MURMUR_FACTOR = 0x5bd1e995;

function mixWord(hash: number, word: number): number {
  const mixed = Math.imul(word, MURMUR_FACTOR);
  return Math.imul(hash, MURMUR_FACTOR) ^ Math.imul(mixed ^ (mixed >>> 24), MURMUR_FACTOR);
}

function finish(hash: number, tail: number, hasTail: boolean): number {
  const whole = hasTail ? Math.imul(hash ^ tail, MURMUR_FACTOR) : hash;
  const mixed = Math.imul(whole ^ (whole >>> 13), MURMUR_FACTOR);
  return (mixed ^ (mixed >>> 15)) & 0x7fff_ffff;
}

function murmur2OfBytes(key: Uint8Array): number {
  const wordsEnd = key.length & ~3;
  let hash = MURMUR_SEED ^ key.length;
  for (let at = 0; at < wordsEnd; at += 4) {
    hash = mixWord(hash, key[at] | (key[at + 1] << 8) | (key[at + 2] << 16) | (key[at + 3] << 24));
  }
  let tail = 0;
  for (let at = key.length - 1; at >= wordsEnd; at--) tail = (tail << 8) | key[at];
  return finish(hash, tail, wordsEnd < key.length);
}

/** Reads a whole word past the last whole one. */
export function murmur2OfView(view: DataView, start: number, length: number): number {
  const wordsEnd = start + (length & ~3);
  let hash = MURMUR_SEED ^ length;
  for (let at = start; at < wordsEnd; at += 4) hash = mixWord(hash, view.getInt32(at, true));
  const tailBits = (length & 3) << 3;
  return finish(hash, view.getInt32(wordsEnd, true) & ((1 << tailBits) - 1), tailBits !== 0);
}

/** Hashes an ASCII text without encoding it first. */
function murmur2OfText(key: string): number {
  let hash = MURMUR_SEED ^ key.length;
  let word = 0;
  let allBits = 0;
  for (let at = 0; at < key.length; at++) {
    const code = key.charCodeAt(at);
    allBits |= code;
    word |= code << ((at & 3) << 3);
    if ((at & 3) === 3) {
      hash = mixWord(hash, word);
      word = 0;
    }
  }
  return allBits < 0x80 ? finish(hash, word, (key.length & 3) !== 0) : murmur2OfBytes(Buffer.from(key));
}

const CRC32_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

/** For keys, a loop is several times faster than a call to zlib. */
function crc32(key: Uint8Array): number {
  let crc = -1;
  for (let at = 0; at < key.length; at++) crc = CRC32_TABLE[(crc ^ key[at]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}

export const KEYLESS = -1;

/** The number whose remainder is a key's partition, as Java (murmur2) or librdkafka (crc32) has it, or `KEYLESS`. */
export function hashKey(key: string | Uint8Array | null, useCrc32: boolean): number {
  if (key === null) return KEYLESS;
  if (!useCrc32) return typeof key === 'string' ? murmur2OfText(key) : murmur2OfBytes(key);
  if (key.length === 0) return KEYLESS;
  return crc32(typeof key === 'string' ? Buffer.from(key) : key);
}
