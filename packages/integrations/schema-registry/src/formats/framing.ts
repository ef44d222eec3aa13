import { toError } from './misfit';

/** Confluent's header: a zero byte, and the schema's id in four big-endian bytes. */
const HEADER_BYTES = 5;

const SLAB_BYTES = 64 * 1024;
/** A slab for large records has room for this many of them. */
const RECORDS_IN_SLAB = 4;

function writeHeader(bytes: Uint8Array, at: number, id: number): void {
  bytes[at] = 0;
  bytes[at + 1] = id >>> 24;
  bytes[at + 2] = id >>> 16;
  bytes[at + 3] = id >>> 8;
  bytes[at + 4] = id;
}

/** Writes a body at `start` and returns its end. If that lies beyond the buffer, it is called again with more room. */
export type WriteBody<T> = (data: T, slab: Buffer, start: number) => number;

/**
 * Returns a function that gives header and body as one Buffer. Results are consecutive parts of a slab, so
 * that a record costs no allocation of memory and no copy. No part is written twice, so a caller may keep one.
 */
export function framed<T>(id: number, writeBody: WriteBody<T>): (data: T) => Buffer {
  let slab = Buffer.alloc(0);
  let memory = slab.buffer;
  let used = 0;
  let lastBytes = 0;

  function replaceSlab(recordBytes: number): void {
    slab = Buffer.alloc(Math.max(SLAB_BYTES, RECORDS_IN_SLAB * recordBytes));
    memory = slab.buffer;
    used = 0;
  }

  return (data) => {
    // A record is likely to be as large as the last, and one that does not fit is encoded twice.
    if (used + lastBytes > slab.length) replaceSlab(lastBytes);
    let end: number;
    try {
      end = writeBody(data, slab, used + HEADER_BYTES);
      while (end > slab.length) {
        replaceSlab(end - used);
        end = writeBody(data, slab, HEADER_BYTES);
      }
    } catch (thrown) {
      throw toError(thrown, id);
    }
    const start = used;
    used = end;
    lastBytes = end - start;
    writeHeader(slab, start, id);
    return Buffer.from(memory, start, lastBytes);
  };
}
