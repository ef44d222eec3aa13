import { Console } from 'node:console';
import { workerData } from 'piscina';
import { Turn } from '../../../packages/shipper/src/append/turn';
import { ChunkShipper } from '../../../packages/shipper/src/pipeline/chunk-shipper';
import type { Chunk, ChunkResult, Job } from '../../../packages/shipper/src/pipeline/task';

// Standard output is for results, so what a transform logs goes to standard error.
globalThis.console = new Console(process.stderr);

const { recipe, target, turn } = workerData as Job;

async function join({ handle, topic }: NonNullable<Job['target']>) {
  const { attach } = await import('millrace');
  // The main thread's flush reports failed deliveries, so this thread need not.
  return (await attach(handle, { onError() {} })).topic(topic);
}

// Not awaited here: a failure to attach must not pass for a fault of the transform.
const joined = target && join(target);
joined?.catch(() => {});

const shipper = new ChunkShipper(recipe, new Turn(turn), joined);

/** Rejects if the transform cannot be loaded. */
export async function check(): Promise<void> {
  await shipper.load();
}

export default function ship(chunk: Chunk): Promise<ChunkResult> {
  return shipper.ship(chunk);
}
