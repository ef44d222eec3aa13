import { parentPort, threadId } from 'node:worker_threads';
import { Sequencer } from '../append/sequencer';
import { Calls } from '../transform/calls';
import { beatIntervalMs, Heartbeat } from '../transform/heartbeat';
import { comesFrom, placeIn } from '../transform/stack';
import { loadTransform } from '../transform/transform';
import { ChunkShipper, type Supervision } from './chunk-shipper';
import type { Job, Report, Settlement } from './task';

const report = (message: Report) => parentPort?.postMessage(message);

async function join(handle: NonNullable<Job['handle']>) {
  const { attach } = await import('millrace');
  // With no `onError` here, failed records are reported to the main thread.
  return attach(handle);
}

/** The thread serves other inputs too, so it outlives an uncaught error that can be traced to a transform. */
function containTransformErrors(inputs: Job['inputs']): void {
  process.on('uncaughtException', function contain(error) {
    // A transform that has a listener of its own has chosen to go on.
    if (process.listenerCount('uncaughtException') > 1) return;
    let isTraced = false;
    for (const [input, { recipe }] of inputs.entries()) {
      const url = recipe.transform?.url;
      if (!url || !comesFrom(url, error)) continue;
      isTraced = true;
      const cause = `Its transform threw outside a call: ${error.message} (at ${placeIn(url, error)}).`;
      report({ kind: 'transformError', input, cause });
    }
    if (isTraced) return;
    process.off('uncaughtException', contain);
    process.nextTick(() => {
      throw error;
    });
  });
}

/** Sets a pool thread up. Resolves to a shipper for each input, and rejects if a transform cannot be loaded. */
export async function startPoolThread(job: Job): Promise<ChunkShipper[]> {
  const { handle, isTransactional, inputs } = job;
  if (job.hasSeparateInputs) containTransformErrors(inputs);
  const [producer, transforms] = await Promise.all([
    handle && join(handle),
    Promise.all(inputs.map(({ recipe }) => recipe.transform && loadTransform(recipe.transform.url))),
  ]);
  const timeoutsMs = inputs.flatMap(({ recipe }) => recipe.transform?.timeoutMs ?? []);
  const calls = timeoutsMs.length > 0 ? new Calls(new Heartbeat(), beatIntervalMs(timeoutsMs)) : undefined;
  const supervision: Supervision | undefined = calls && {
    heartbeat: calls.heartbeat,
    report: ({ input, sequence }, progress) => report({ kind: 'progress', input, sequence, progress }),
  };
  // Only now, so that a module that is slow to load does not pass for a hung one.
  if (calls) report({ kind: 'heartbeat', threadId, memory: calls.heartbeat.memory });
  return inputs.map(({ recipe, topic, keepsText, sequencer }, input) => {
    const transform = transforms[input];
    const onSettled = (sequence: number, settlement: Settlement) =>
      report({ kind: 'settled', input, sequence, settlement });
    return new ChunkShipper(
      recipe,
      new Sequencer(sequencer),
      producer && topic
        ? { producer, topic, isTransactional, keepsText, wallMs: Date.now, onSettled }
        : undefined,
      calls && transform && recipe.transform && { ...recipe.transform, transform, calls },
      supervision,
    );
  });
}
