/** An input's bytes, in order. A block is valid only until the next is asked for. */
export type Blocks = AsyncIterableIterator<Buffer, void, undefined>;

/** An empty block says "nothing more just now", and lets the reader attend to other things. */
export const PAUSE: Buffer = Buffer.alloc(0);

/** This empty block says "still working, ask again", so that long work on one file lets others take a turn. */
export const BUSY: Buffer = Buffer.alloc(0);

export const BLOCK_BYTES = 2 * 1024 * 1024;

/** An input cannot be read any further. The message completes "NAME: ". */
export class InputError extends Error {}

/** A file no longer holds the text that was read from it: it was truncated or rewritten. */
export class TextChanged extends Error {}

/**
 * The blocks that `start` yields, and then those that it returns. With `yield*`, each later block would pass through
 * every generator that has prepared the input, and those would keep their memory for as long as it is followed.
 */
export function handOver(start: AsyncIterator<Buffer, Blocks>): Blocks {
  let current: AsyncIterator<Buffer, unknown> = start;
  let isStarting = true;
  function take(step: IteratorResult<Buffer, Blocks>) {
    if (!step.done) return step;
    isStarting = false;
    current = step.value;
    return current.next();
  }
  return {
    next: () => (isStarting ? (current as typeof start).next().then(take) : current.next()),
    return: async () => current.return?.() ?? { done: true, value: undefined },
    [Symbol.asyncIterator]() {
      return this;
    },
  } as Blocks;
}

/** Puts back bytes that were taken from `rest`. */
export const prepend = (first: Buffer, rest: Blocks): Blocks => handOver(before(first, rest));

async function* before(first: Buffer, rest: Blocks): AsyncGenerator<Buffer, Blocks> {
  if (first.length > 0) yield first;
  return rest;
}
