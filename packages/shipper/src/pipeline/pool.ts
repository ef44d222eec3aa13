import { UsageError } from '@millrace/contract';
import type { Destination } from '../append/destination';
import { Turn } from '../append/turn';
import type { InputPlan, Plan } from '../plan';
import { ChunkShipper } from './chunk-shipper';
import { type Chunk, type ChunkResult, isPlain, type Job } from './task';

/** Where chunks are split, prepared and appended. */
export interface Pool {
  /** No more chunks than this may be out. All of them then run, so none can wait behind a later one. */
  readonly capacity: number;
  readonly turn: Turn;
  run(chunk: Chunk): Promise<ChunkResult>;
  close(): Promise<void>;
}

/** Throws if the transform cannot be loaded. */
export async function startPool(
  plan: Plan & InputPlan,
  destination: Destination | undefined,
  workerUrl: string,
  onError: (error: Error) => void,
): Promise<Pool> {
  const { recipe, threads, transform } = plan;
  if (threads === 1 && isPlain(recipe)) return onThisThread(plan, destination);
  // Loaded only now, while the sender starts on another core.
  const { Piscina } = await import('piscina');
  const turn = new Turn();
  // With more chunks in hand, a thread has work while the first waits for its turn. Plain ones are large.
  const chunksPerThread = isPlain(recipe) ? 2 : 3;
  const piscina = new Piscina({
    filename: workerUrl,
    minThreads: threads,
    maxThreads: threads,
    concurrentTasksPerWorker: chunksPerThread,
    // Otherwise an idle thread is frozen, with any timers and sockets that a transform has.
    atomics: 'disabled',
    recordTiming: false,
    resourceLimits: { maxYoungGenerationSizeMb: 12 },
    workerData: { recipe, target: destination?.target ?? null, turn: turn.word } satisfies Job,
  });
  piscina.on('error', onError);
  try {
    if (transform) await piscina.run(null, { name: 'check' });
  } catch (error) {
    await piscina.destroy();
    throw new UsageError(
      `The transform ${transform} cannot be loaded: ${(error as Error)?.message ?? error}`,
    );
  }
  return {
    capacity: threads * chunksPerThread,
    turn,
    run: (chunk) => piscina.run(chunk),
    close: () => piscina.destroy(),
  };
}

/** Plain lines run none of the user's code, and cost less to append than to pass to one other thread. */
function onThisThread({ recipe }: InputPlan, destination: Destination | undefined): Pool {
  const turn = new Turn();
  const shipper = new ChunkShipper(recipe, turn, destination?.writer ?? null);
  return { capacity: 1, turn, run: (chunk) => shipper.ship(chunk), async close() {} };
}
