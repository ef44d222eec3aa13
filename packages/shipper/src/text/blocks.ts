/** An input's bytes, in order. A block is valid only until the next is asked for. */
export type Blocks = AsyncGenerator<Buffer, void, undefined>;

/** An empty block says "nothing more just now", and lets the reader attend to other things. */
export const PAUSE: Buffer = Buffer.alloc(0);

/** This empty block says "still working, ask again", so that long work on one file lets others take a turn. */
export const BUSY: Buffer = Buffer.alloc(0);

export const BLOCK_BYTES = 2 * 1024 * 1024;

/** An input cannot be read any further. The message completes "NAME: ". */
export class InputError extends Error {}

/** A file no longer holds the text that was read from it: it was truncated or rewritten. */
export class TextChanged extends Error {}

/** Puts back bytes that were taken from `rest`. */
export function prepend(first: Buffer, rest: Blocks): Blocks {
  return emptyThen(first.length > 0 ? [first] : [], rest);
}

/** A generator holds its arguments to its end, and `first` may be a view of a whole block. */
async function* emptyThen(queue: Buffer[], rest: Blocks): Blocks {
  while (queue.length > 0) yield queue.shift() as Buffer;
  yield* rest;
}
