import { toError } from './mismatch';
import { Slab, type Write } from './slab';

/** Confluent's header: a zero byte, and the schema's id in four big-endian bytes. */
const HEADER_BYTES = 5;

const SLAB_BYTES = 64 * 1024;
/** A slab for large records has room for this many of them. */
const RECORDS_IN_SLAB = 4;
/** A record is expected to be at most this much larger than the last. One that outgrows its slab is moved. */
const SPARE_BYTES = 1024;
/** A larger slab is left to fill up, so that one huge record does not hold its memory for good. */
const LARGEST_REUSED_SLAB = 4 * 1024 * 1024;

/** The method by which the producer returns a value that it has copied: see its `record-serializer.ts`. */
const TAKE_BACK = Symbol.for('millrace.takeBack');

/**
 * Returns a function that gives header and body as one Buffer. Results are consecutive parts of a slab, so
 * that a record costs no allocation of memory and no copy. A part is written again only once its caller has given
 * it back, so a caller may keep one.
 */
export function framed(id: number, writeBody: Write): (data: unknown) => Buffer {
  /** Undefined while a record is written, because a getter or a `toJSON` may call this serializer again. */
  let idle: Slab | undefined;
  /** The result that ends where `idle` starts, if it has not been taken back. */
  let last: Buffer | undefined;
  let lastBytes = 0;

  function serialize(data: unknown): Buffer {
    const slab =
      idle !== undefined && idle.start + lastBytes + SPARE_BYTES <= idle.size
        ? idle
        : new Slab(Math.max(SLAB_BYTES, RECORDS_IN_SLAB * lastBytes));
    idle = undefined;
    const { start, view } = slab;
    try {
      view.setUint8(start, 0);
      view.setUint32(start + 1, id);
      slab.start = writeBody(data, slab, start + HEADER_BYTES);
    } catch (thrown) {
      throw toError(thrown, id);
    } finally {
      idle = slab;
      last = undefined;
    }
    lastBytes = slab.start - start;
    last = Buffer.from(slab.memory, start, lastBytes);
    return last;
  }

  /** The next record then goes into memory that is in the cache. A proxy, as `this`, may have kept the bytes. */
  function takeBack(this: unknown, bytes: Buffer): void {
    if (this !== serialize || bytes !== last || idle === undefined || idle.size > LARGEST_REUSED_SLAB) return;
    idle.start -= lastBytes;
    last = undefined;
  }

  return Object.defineProperty(serialize, TAKE_BACK, { value: takeBack });
}
