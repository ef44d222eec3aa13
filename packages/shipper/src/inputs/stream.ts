import { constants, createReadStream, openSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { BLOCK_BYTES, type Blocks, PAUSE } from '../text/blocks';

/** A pipe gives 64 KiB at a time. Gathering for this long makes chunks that are worth a pool task. */
const GATHER_MS = 5;
const PAUSE_AFTER_MS = 100;

export function openStream(path: string): Readable {
  if (path === '-') return process.stdin;
  if (!statSync(path).isFIFO()) return createReadStream(path);
  // As a file, a quiet pipe would block a thread of libuv's pool, and the process could not exit.
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

/** What was read from a pipe cannot be read again, so after `stop` this yields all it holds, then pauses. */
export async function* streamBlocks(stream: Readable, stop: AbortSignal): Blocks {
  let gathered: Buffer[] = [];
  let gatheredBytes = 0;
  let ended = false;
  let failure: Error | undefined;
  let wake = () => {};
  const waitUnless = (isDone: () => boolean, ms: number) =>
    new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ms);
      wake = () => {
        if (!ended && !isDone()) return;
        clearTimeout(timer);
        resolve();
      };
      wake();
    });
  const end = (error?: Error) => {
    ended = true;
    failure = error;
    wake();
  };
  stream.on('end', end).on('error', end);
  stream.on('data', (data: Buffer) => {
    gathered.push(data);
    gatheredBytes += data.length;
    if (gatheredBytes >= BLOCK_BYTES) stream.pause();
    wake();
  });

  while (!ended || gatheredBytes > 0) {
    await waitUnless(() => gatheredBytes > 0, PAUSE_AFTER_MS);
    await waitUnless(() => gatheredBytes >= BLOCK_BYTES, GATHER_MS);
    // Each `read` also emits 'data'.
    if (stop.aborted && !stream.destroyed) {
      while (stream.pause().read() !== null);
      stream.destroy();
    }
    const block = gatheredBytes > 0 ? Buffer.concat(gathered) : PAUSE;
    gathered = [];
    gatheredBytes = 0;
    stream.resume();
    yield block;
  }
  if (failure) throw failure;
}
