import { viewOf } from './encoding';

/** How a record that names no partition gets one. */
export enum Partitioning {
  /** It has no key, so it goes to its thread's sticky partition. */
  sticky = -1,
  /** The hash of its key decides. */
  byHash = -2,
  /** The user's function decides, once the topic's metadata is known. */
  deferred = -3,
}

/** The bundler inlines an enum's members, whereas V8 would load a constant of the bundle for each use. */
enum Murmur {
  seed = 0x9747b28c | 0,
  factor = 0x5bd1e995,
}

function murmur2(view: DataView, start: number, length: number): number {
  const wordsEnd = start + (length & ~3);
  let hash = Murmur.seed ^ length;
  for (let at = start; at < wordsEnd; at += 4) {
    const word = Math.imul(view.getInt32(at, true), Murmur.factor);
    hash = Math.imul(hash, Murmur.factor) ^ Math.imul(word ^ (word >>> 24), Murmur.factor);
  }
  if ((length & 3) !== 0) {
    let tail = 0;
    for (let at = start + length - 1; at >= wordsEnd; at--) tail = (tail << 8) | view.getUint8(at);
    hash = Math.imul(hash ^ tail, Murmur.factor);
  }
  hash = Math.imul(hash ^ (hash >>> 13), Murmur.factor);
  return (hash ^ (hash >>> 15)) & 0x7fff_ffff;
}

const CRC32_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

/** A key is so short that a loop is several times faster than a call to zlib. */
function crc32(view: DataView, start: number, length: number): number {
  let crc = -1;
  for (let at = start; at < start + length; at++) {
    crc = CRC32_TABLE[(crc ^ view.getUint8(at)) & 0xff] ^ (crc >>> 8);
  }
  return ~crc;
}

/** Whether a key of this length decides the partition. librdkafka takes an empty key for none. */
export const isHashed = (keyBytes: number, useCrc32: boolean): boolean => keyBytes > 0 || !useCrc32;

/** Hashes a key as Java (murmur2) or librdkafka (crc32) does. */
export function hashKey(view: DataView, start: number, length: number, useCrc32: boolean): number {
  return useCrc32 ? crc32(view, start, length) : murmur2(view, start, length);
}

export const partitionOfHash = (hash: number, partitionCount: number): number =>
  (hash >>> 0) % partitionCount;

/** The partition of a staged record, or `Partitioning.sticky`. It is the one that its thread would choose. */
export function partitionOfKey(key: Uint8Array | null, useCrc32: boolean, partitionCount: number): number {
  if (key === null || !isHashed(key.length, useCrc32)) return Partitioning.sticky;
  return partitionOfHash(hashKey(viewOf(key), 0, key.length, useCrc32), partitionCount);
}
