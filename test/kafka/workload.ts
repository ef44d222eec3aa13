const FILLER = 'abcdefghijklmnopqrstuvwxyz0123456789'.repeat(600);

/**
 * The record that a thread writes at a position. Its value begins by naming both, so a reader can make it
 * again. Sizes vary, and a few records span several blocks.
 */
export function recordAt(thread, index) {
  const size = index % 10_007 === 5_000 ? 20_000 : (index * 31) % 120;
  const start = index % 36;
  const text = `${thread}:${index}:${index % 5 === 0 ? 'é水🌊' : ''}${FILLER.slice(start, start + size)}`;
  return {
    key: `key-${(index * 7919 + thread) % 10_000}`,
    value: index % 3 === 0 ? Buffer.from(text) : text,
  };
}

export const numbered = (count, from = 0) =>
  Array.from({ length: count }, (_, index) => recordAt(0, from + index));
export const hexValues = (records) => records.map(({ value }) => Buffer.from(value).toString('hex'));

export function positionOf(value) {
  const [thread, index] = value.toString('latin1', 0, 16).split(':', 2);
  return { thread: Number(thread), index: Number(index) };
}

/** What the producer said of a record. `accepted` is for the methods that report only through `flush`. */
export const Outcome = { unsent: 0, pending: 1, accepted: 2, delivered: 3, notWritten: 4, maybeWritten: 5 };

/** One thread's outcomes by position, in shared memory. An offset of -1 means that none was reported. */
export function createLedger(capacity) {
  const shared = (Type) => new Type(new SharedArrayBuffer(capacity * Type.BYTES_PER_ELEMENT));
  return { outcomes: shared(Uint8Array), partitions: shared(Uint8Array), offsets: shared(Float64Array) };
}
