import { Console } from 'node:console';
import { workerData } from 'piscina';
// Not through the package's index, which would load the main thread's part of the shipper too.
import { startPoolThread } from '../../../packages/shipper/src/pipeline/pool-thread';
import type { Chunk, ChunkResult } from '../../../packages/shipper/src/pipeline/task';

// Standard output is for results, so what a transform logs goes to standard error.
globalThis.console = new Console(process.stderr);

const shippers = startPoolThread(workerData);
shippers.catch(() => {});

/** Rejects if a transform cannot be loaded. */
export async function check(): Promise<void> {
  await shippers;
}

export default async function ship(chunk: Chunk): Promise<ChunkResult> {
  return (await shippers)[chunk.input].ship(chunk);
}
