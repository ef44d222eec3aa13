import { type Chunk, type ChunkResult, isPlain, type Job, type Recipe, Turn } from '@millrace/ship-contract';
import type { Piscina } from 'piscina';
import { UsageError } from '../command';
import { BLOCK_BYTES } from './input/blocks';

/** With more chunks in hand, a thread has work while the first waits for its turn. Plain ones are large. */
const chunksPerThread = (recipe: Recipe): number => (isPlain(recipe) ? 2 : 3);

/** A block, and the beginning of a line from the block before. */
const SLOT_BYTES = BLOCK_BYTES + 64 * 1024;

/** The threads, and the shared memory in which chunks reach them. */
export class Pool {
  /** No more chunks than this may be out. All of them then run, so none can wait behind a later one. */
  readonly capacity: number;
  private readonly freeSlots: SharedArrayBuffer[] = [];

  private constructor(
    private readonly piscina: Piscina,
    readonly turn: Turn,
  ) {
    this.capacity = piscina.maxThreads * piscina.options.concurrentTasksPerWorker;
  }

  static async start(
    workerUrl: string,
    threads: number,
    job: Omit<Job, 'turn'>,
    onError: (error: Error) => void,
  ): Promise<Pool> {
    // Loaded only now, while the sender starts on another core.
    const { Piscina } = await import('piscina');
    const turn = new Turn();
    const piscina = new Piscina({
      filename: workerUrl,
      minThreads: threads,
      maxThreads: threads,
      concurrentTasksPerWorker: chunksPerThread(job.recipe),
      // Otherwise an idle thread is frozen, with any timers and sockets that a transform has.
      atomics: 'disabled',
      recordTiming: false,
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
      workerData: { ...job, turn: turn.word } satisfies Job,
    });
    piscina.on('error', onError);
    return new Pool(piscina, turn);
  }

  async checkTransform(path: string): Promise<void> {
    try {
      await this.piscina.run(null, { name: 'check' });
    } catch (error) {
      throw new UsageError(`The transform ${path} cannot be loaded: ${(error as Error)?.message ?? error}`);
    }
  }

  /** Copies the parts into shared memory. Give that back with `release`. */
  share(parts: readonly Buffer[], length: number): Buffer<SharedArrayBuffer> {
    const free = this.freeSlots.pop();
    const slot =
      free && free.byteLength >= length
        ? free
        : new SharedArrayBuffer(Math.ceil(length / SLOT_BYTES) * SLOT_BYTES);
    const text = Buffer.from(slot, 0, length);
    let at = 0;
    for (const part of parts) {
      // Into shared memory, `fill` is several times as fast as `copy` or `set`.
      if (part.length > 0) text.fill(part, at, at + part.length);
      at += part.length;
    }
    return text;
  }

  release(text: Buffer<SharedArrayBuffer>): void {
    this.freeSlots.push(text.buffer);
  }

  run(chunk: Chunk): Promise<ChunkResult> {
    return this.piscina.run(chunk);
  }

  close(): Promise<void> {
    return this.piscina.destroy();
  }
}
