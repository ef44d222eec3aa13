import { CODECS, type Codec, type Codecs } from '@millrace/codecs';
import { failure } from '@millrace/contract';
import type { CompressionJob, Compressor } from '../batches/surroundings';

/** The size of libuv's pool. Each job under way holds a copy of its batch, so this also bounds memory. */
const MAX_JOBS = 4;

const reportTo = (onError: CompressionJob['onError']) => (error: Error) =>
  onError(failure('COMPRESSION_FAILED', error.message));

/** Runs codecs off the event loop, a few jobs at a time, in the order given. */
export class CodecPool implements Compressor {
  readonly #queue: (() => Promise<void> | null)[] = [];
  #running = 0;

  constructor(
    private readonly codecs: Codecs,
    private readonly wake: () => void,
  ) {}

  compress({ codec, input, onDone, onError }: CompressionJob): void {
    this.#queue.push(() => {
      const chunks = input();
      return chunks && this.codecs.compress(CODECS[codec] as Codec, chunks, onDone).catch(reportTo(onError));
    });
    this.#startMore();
  }

  readonly decompress: Compressor['decompress'] = (codec, bytes, onDone, onError) => {
    const copy = Buffer.from(bytes);
    this.#queue.push(() =>
      this.codecs.decompress(CODECS[codec] as Codec, copy).then(onDone, reportTo(onError)),
    );
    this.#startMore();
  };

  #startMore(): void {
    while (this.#running < MAX_JOBS && this.#queue.length > 0) {
      const job = this.#queue.shift()?.();
      if (!job) continue;
      this.#running++;
      void job.then(() => {
        this.#running--;
        this.#startMore();
        this.wake();
      });
    }
  }
}
