import type { Transform } from 'node:stream';

/** Every zlib stream has `reset`, though the typings give it only to some. */
type ZlibStream = Transform & { reset(): void };

/** As many as libuv's pool has threads by default. */
const MAX_STREAMS = 4;
/** zlib returns to the event loop whenever this much output is ready. */
const OUTPUT_CHUNK_BYTES = 256 * 1024;

/**
 * Runs whole inputs through a few long-lived zlib streams.
 *
 * Node.js aborts the process ("close before init") if a thread is ended while it constructs a stream, and
 * `zlib.gzip` constructs one on every call. Here that moment comes at most four times, and only for a call.
 */
export class ZlibPool {
  private readonly idle: ZlibStream[] = [];
  private readonly waiters: (() => void)[] = [];
  private running = 0;

  /** `finishFlag` is the flush mode that makes each write a complete result. */
  constructor(
    private readonly create: (options: { flush: number; chunkSize: number }) => Transform,
    private readonly finishFlag: number,
  ) {}

  readonly run = async (bytes: Buffer): Promise<Buffer> => {
    if (this.running < MAX_STREAMS) this.running++;
    else await new Promise<void>((resolve) => this.waiters.push(resolve));
    try {
      const stream =
        this.idle.pop() ??
        (this.create({ flush: this.finishFlag, chunkSize: OUTPUT_CHUNK_BYTES }) as ZlibStream);
      const result = await transform(stream, bytes);
      stream.reset();
      this.idle.push(stream);
      return result;
    } finally {
      // The turn passes straight to a waiter, so that a newcomer cannot take it too.
      const next = this.waiters.shift();
      if (next) next();
      else this.running--;
    }
  };
}

/** A stream that fails has destroyed itself. */
function transform(stream: ZlibStream, bytes: Buffer): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    const collect = (): void => {
      for (let chunk = stream.read(); chunk !== null; chunk = stream.read()) chunks.push(chunk);
    };
    stream.on('readable', collect).on('error', reject);
    stream.write(bytes, (error) => {
      if (error) return reject(error);
      collect();
      stream.off('readable', collect).off('error', reject);
      resolve(Buffer.concat(chunks));
    });
  });
}
