import type { Destination } from '../append/destination';
import { Sequencer } from '../append/sequencer';
import { hasSeparateInputs, type Plan } from '../plan';
import { isPlain, type Recipe } from '../recipe';
import type { Run } from '../run';
import { ChunkShipper } from './chunk-shipper';
import type { Chunk, ChunkResult } from './task';
import { Threads } from './threads';

/** Where one input's chunks are split, prepared and appended. */
export interface Workers {
  /** No more chunks than this may be out. All of them then run, so none can wait behind a later one. */
  readonly capacity: number;
  readonly isThisThread: boolean;
  readonly sequencer: Sequencer;
  /** Rejects if the thread died. */
  run(chunk: Omit<Chunk, 'input'>): Promise<ChunkResult>;
}

export interface Pool {
  /** For each of the plan's inputs. */
  readonly workers: Workers[];
  /** The listener also hears of errors from before the call. */
  onTransformError(listener: (input: number, cause: string) => void): void;
  close(): Promise<void>;
}

const MAX_CHUNKS_PER_THREAD = 64;

/**
 * With more chunks in hand, a thread has work while the first waits for its turn. Plain chunks are large.
 * A followed file's chunk may be one line, so concurrent calls need as many chunks.
 */
function chunksPerThread(recipe: Recipe): number {
  return isPlain(recipe) ? 2 : Math.min(2 + (recipe.transform?.concurrency ?? 1), MAX_CHUNKS_PER_THREAD);
}

/** Throws if a transform cannot be loaded. */
export async function startPool(
  plan: Plan,
  destination: Destination | undefined,
  workerUrl: string,
  run: Run,
): Promise<Pool> {
  const { inputs, threads: threadCount } = plan;
  const sequencers = inputs.map(() => new Sequencer());
  // Without a transform, a chunk costs less to append here than to pass to one other thread.
  const isPooled = (recipe: Recipe) => threadCount > 1 || recipe.transform !== undefined;
  const isTransactional = plan.exactlyOnce !== undefined;
  const job = {
    isTransactional,
    hasSeparateInputs: destination !== undefined && hasSeparateInputs(plan),
    handle: destination?.producer.handle ?? null,
    inputs: inputs.map(({ recipe, topic }, index) => ({ recipe, topic, sequencer: sequencers[index].word })),
  };
  const tasksPerThread = inputs.reduce(
    (sum, { recipe }) => sum + (isPooled(recipe) ? chunksPerThread(recipe) : 0),
    0,
  );
  const threads =
    tasksPerThread > 0
      ? await Threads.start(job, { workerUrl, threadCount, tasksPerThread }, run)
      : undefined;

  const workers = inputs.map(({ recipe, topic }, input): Workers => {
    const sequencer = sequencers[input];
    if (threads && isPooled(recipe)) {
      const capacity = threadCount * chunksPerThread(recipe);
      return { capacity, isThisThread: false, sequencer, run: (chunk) => threads.run({ ...chunk, input }) };
    }
    const target =
      destination && topic ? { producer: destination.producer, topic, isTransactional } : undefined;
    const shipper = new ChunkShipper(recipe, sequencer, target);
    return { capacity: 1, isThisThread: true, sequencer, run: (chunk) => shipper.ship({ ...chunk, input }) };
  });
  return {
    workers,
    onTransformError: (listener) => threads?.onTransformError(listener),
    close: async () => threads?.close(),
  };
}
