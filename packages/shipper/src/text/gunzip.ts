import { createGunzip } from 'node:zlib';
import { type Blocks, BUSY, InputError } from './blocks';

/** Deflate expands at most a thousandfold, so this bounds what one step puts out. */
const STEP_BYTES = 16 * 1024;

export class TruncatedGzip extends InputError {}

export function isGzip(head: Buffer): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

/** Stepped by hand: a pipeline would discard the output that precedes an error. */
export async function* gunzip(source: Blocks): Blocks {
  const inflater = createGunzip({ chunkSize: 256 * 1024 });
  const output: Buffer[] = [];
  let failure: NodeJS.ErrnoException | undefined;
  let stepDone = () => {};
  inflater.on('data', (data) => output.push(data));
  inflater.on('error', (error) => {
    failure = error;
  });
  inflater.on('close', () => stepDone());

  async function* step(input: Buffer | null): Blocks {
    if (!inflater.closed) {
      await new Promise<void>((resolve) => {
        stepDone = resolve;
        if (input) inflater.write(input, (error) => error || resolve());
        else inflater.end();
      });
    }
    yield* output.splice(0);
    if (failure?.code === 'Z_BUF_ERROR') {
      throw new TruncatedGzip(
        'the gzip data is truncated. Its whole lines were read; fetch it again for the rest.',
      );
    }
    if (failure) throw damaged(failure.message);
  }

  try {
    let offeredBytes = 0;
    for await (const block of source) {
      if (block.length === 0) yield block;
      for (let at = 0; at < block.length; at += STEP_BYTES) {
        const input = block.subarray(at, at + STEP_BYTES);
        if (inflater.bytesWritten === offeredBytes) yield* step(input);
        offeredBytes += input.length;
        // zlib takes a zero after a member for padding, and ignores whatever follows.
        const ignored = input.subarray(Math.max(0, input.length - (offeredBytes - inflater.bytesWritten)));
        if (ignored.some((byte) => byte !== 0)) throw damaged('other data follows its end');
      }
    }
    yield* step(null);
  } finally {
    inflater.destroy();
  }
}

function damaged(reason: string): InputError {
  return new InputError(`the gzip data is damaged (${reason}). Fetch it again, or salvage it with zcat.`);
}

/**
 * Damage shows only at a member's checksum, after garbage. So a file is read through before it is shipped.
 * Returns whether the data is complete.
 */
export async function* checkGzip(source: Blocks): AsyncGenerator<Buffer, boolean> {
  try {
    for await (const _ of gunzip(source)) yield BUSY;
    return true;
  } catch (error) {
    if (error instanceof TruncatedGzip) return false;
    throw error;
  }
}
