import { createGunzip } from 'node:zlib';
import { type Blocks, BUSY, InputError } from './blocks';

/** Deflate expands at most a thousandfold, so this bounds what one step puts out. */
const STEP_BYTES = 16 * 1024;

/** Four bytes of zstd can stand for 128 KiB. */
const ZSTD_STEP_BYTES = 512;

/** The data ends early, so a compressor may still be writing it. */
export class Truncated extends InputError {}

const isGzip = (head: Buffer) => head[0] === 0x1f && head[1] === 0x8b;

/** pzstd begins with a frame that is to be skipped, which has a magic number of its own. */
const isZstd = (head: Buffer) =>
  head.length >= 4 && (head.readUInt32LE() === 0xfd2fb528 || head.readUInt32LE() >>> 4 === 0x184d2a5);

export const isPacked = (head: Buffer) => isGzip(head) || isZstd(head);

/** `head` is how the source begins. */
export const unpack = (head: Buffer, source: Blocks): Blocks => (isGzip(head) ? gunzip : unzstd)(source);

/** Stepped by hand: a pipeline would discard the output that precedes an error. */
async function* gunzip(source: Blocks): Blocks {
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
    if (failure?.code === 'Z_BUF_ERROR') throw truncated('gzip');
    if (failure) throw damaged('gzip', failure.message);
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
        if (ignored.some((byte) => byte !== 0)) throw damaged('gzip', 'other data follows its end');
      }
    }
    yield* step(null);
  } finally {
    inflater.destroy();
  }
}

/** Node.js 20 has no zstd, and that of later releases takes a truncated file for a whole one. */
async function* unzstd(source: Blocks): Blocks {
  const { Decompress, ZstdErrorCode } = await import('fzstd');
  const output: Buffer[] = [];
  const decoder = new Decompress((data) => data.length > 0 && output.push(Buffer.from(data)));

  function* step(input: Uint8Array, isLast: boolean): Generator<Buffer> {
    let failure: (Error & { code?: number }) | undefined;
    try {
      decoder.push(input, isLast);
    } catch (error) {
      failure = error as Error;
    }
    yield* output.splice(0);
    if (failure?.code === ZstdErrorCode.UnexpectedEOF) throw truncated('zstd');
    if (failure instanceof RangeError)
      throw new InputError(
        'the zstd data needs a window of 2 GiB or more. Unpack it with zstd -d --long=31.',
      );
    if (failure) throw damaged('zstd', failure.message);
  }

  for await (const block of source) {
    if (block.length === 0) yield block;
    // Copied, because the decoder keeps the bytes of an unfinished block.
    const bytes = new Uint8Array(block);
    for (let at = 0; at < bytes.length; at += ZSTD_STEP_BYTES)
      for (const text of step(bytes.subarray(at, at + ZSTD_STEP_BYTES), false)) yield text;
  }
  yield* step(new Uint8Array(), true);
}

const truncated = (format: string) =>
  new Truncated(`the ${format} data is truncated. Its whole lines were read; fetch it again for the rest.`);

function damaged(format: 'gzip' | 'zstd', reason: string): InputError {
  const tool = format === 'gzip' ? 'zcat' : 'zstdcat';
  return new InputError(
    `the ${format} data is damaged (${reason}). Fetch it again, or salvage it with ${tool}.`,
  );
}

/**
 * Damage may show only after garbage has come out. So a file is read through before it is shipped.
 * Returns whether the data is complete.
 */
export async function* checkPacked(head: Buffer, source: Blocks): AsyncGenerator<Buffer, boolean> {
  try {
    for await (const _ of unpack(head, source)) yield BUSY;
    return true;
  } catch (error) {
    if (error instanceof Truncated) return false;
    throw error;
  }
}
