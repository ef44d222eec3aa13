import type { Destination } from '../append/destination';
import { Sequencer } from '../append/sequencer';
import { hasSeparateInputs, type Plan } from '../plan';
import { isPlain, type Recipe } from '../recipe';
import type { Run } from '../run';
import { ChunkShipper } from './chunk-shipper';
import { Settlements } from './settlements';
import { ACKNOWLEDGED, type Chunk, type ChunkResult, type Settlement } from './task';
import { Threads } from './threads';

/** Where one input's chunks are split, prepared and appended. */
export interface Workers {
  /** No more chunks than this may be out. All of them then run, so none can wait behind a later one. */
  readonly capacity: number;
  readonly isThisThread: boolean;
  readonly sequencer: Sequencer;
  run(chunk: Chunk): Running;
}

export interface Running {
  /** Resolves once the records are in the producer. Rejects if the thread died. */
  appended: Promise<ChunkResult>;
  /** Resolves once they all have their outcome. */
  settled: Promise<Settlement>;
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
    inputs: inputs.map(({ recipe, topic, rejects }, index) => {
      const keepsText = recipe.keepsLines || rejects !== undefined;
      return { recipe, topic, keepsText, sequencer: sequencers[index].word };
    }),
  };
  const settlements = new Settlements(isTransactional ? undefined : destination?.producer);
  const tasksPerThread = inputs.reduce(
    (sum, { recipe }) => sum + (isPooled(recipe) ? chunksPerThread(recipe) : 0),
    0,
  );
  const threads =
    tasksPerThread > 0
      ? await Threads.start(job, { workerUrl, threadCount, tasksPerThread }, run, settlements)
      : undefined;

  const nothingSent = Promise.resolve(ACKNOWLEDGED);
  function start(chunk: Chunk, ship: (chunk: Chunk) => Promise<ChunkResult>): Running {
    const { input, sequence } = chunk;
    const settled = destination ? settlements.expect(input, sequence) : nothingSent;
    const appended = ship(chunk);
    // Results are awaited in order, so a later chunk's rejection needs a handler meanwhile.
    appended.then(
      (result) => settlements.appended(input, sequence, result),
      () => settlements.appended(input, sequence, undefined),
    );
    return { appended, settled };
  }

  const workers = job.inputs.map(({ recipe, topic, keepsText }, input): Workers => {
    const sequencer = sequencers[input];
    if (threads && isPooled(recipe)) {
      const capacity = threadCount * chunksPerThread(recipe);
      const ship = (chunk: Chunk) => threads.run(chunk);
      return { capacity, isThisThread: false, sequencer, run: (chunk) => start(chunk, ship) };
    }
    const onSettled = (sequence: number, settlement: Settlement) =>
      settlements.settle(input, sequence, settlement);
    const { wallMs } = run.clock;
    const target =
      destination && topic
        ? { producer: destination.producer, topic, isTransactional, keepsText, wallMs, onSettled }
        : undefined;
    const shipper = new ChunkShipper(recipe, sequencer, target);
    const ship = (chunk: Chunk) => shipper.ship(chunk);
    return { capacity: 1, isThisThread: true, sequencer, run: (chunk) => start(chunk, ship) };
  });
  return {
    workers,
    onTransformError: (listener) => threads?.onTransformError(listener),
    close: async () => threads?.close(),
  };
}
