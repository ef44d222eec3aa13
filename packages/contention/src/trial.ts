import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import { Arena } from '@millrace/shared-memory';
import { checkNoneLost, type Found } from './audit';
import { loadLock } from './locks';
import { BUFFERS, type Measured, PERCENTILES, type Trial } from './scenario';
import { fairness, percentile, sum } from './statistics';
import { Phase, Signal, type Task, type Written } from './task';

/** A broken lock can link batches in a circle, and the drainer then lists them until its heap is full. */
const resourceLimits = { maxOldGenerationSizeMb: 256 };

const sharedWords = (count: number) => new Int32Array(new SharedArrayBuffer(4 * count));
const nextMessage = async <T>(worker: Worker): Promise<T> => (await once(worker, 'message'))[0];

/** Starts a trial's threads. Returns a function that makes one timed run, and throws if a record was lost or torn. */
export async function startTrial(
  trial: Trial,
  onError: (error: unknown) => void,
): Promise<(ms: number) => Promise<Measured>> {
  const { design, memory, partitions, threads } = trial;
  const signals = sharedWords(Signal.size);
  const lockStates = sharedWords(
    design.kind === 'lock' ? partitions * (await loadLock(design.url)).words : 0,
  );
  const length = design.kind === 'per-thread' ? threads : 1;
  const arenas = Array.from({ length }, () => Arena.create(BUFFERS[memory].bufferBytes / length).buffer);

  const workers: Worker[] = [];
  function start(role: Task['role'], ports: MessagePort[]): Worker {
    const workerData: Task = {
      ...trial,
      role,
      thread: workers.length + 1,
      arenas,
      signals,
      lockStates,
      ports,
    };
    const worker = new Worker(new URL('contention-worker.js', import.meta.url), {
      workerData,
      transferList: ports,
      resourceLimits,
    });
    workers.push(
      worker.on('error', onError).on('exit', (code) => onError(`A thread exited with code ${code}.`)),
    );
    return worker;
  }
  const channels = Array.from({ length: design.kind === 'owner' ? threads : 0 }, () => new MessageChannel());
  const writers = Array.from({ length: threads }, (_, index) =>
    start('writer', channels[index] ? [channels[index].port1] : []),
  );
  const ownerPorts = channels.map(({ port2 }) => port2);
  const owner = design.kind === 'owner' && start('owner', ownerPorts);
  const drainer = start('drainer', []);

  function enter(phase: Phase): void {
    Atomics.store(signals, Signal.phase, phase);
    Atomics.notify(signals, Signal.phase);
  }

  return async (ms) => {
    signals.fill(0);
    lockStates.fill(0);
    for (const worker of workers) worker.postMessage('run');
    await Promise.all(workers.map(nextMessage));

    const startMs = performance.now();
    const appended = Promise.all([
      Promise.all(writers.map(nextMessage<Written>)),
      owner && nextMessage(owner),
    ]);
    enter(Phase.running);
    const seconds = sleep(ms).then(() => {
      enter(Phase.stopping);
      return (performance.now() - startMs) / 1000;
    });
    const [written] = await appended;
    enter(Phase.stopped);

    const counts = written.map(({ records }) => records);
    checkNoneLost(counts, await nextMessage<Found[]>(drainer));
    return {
      recordsPerSecond: sum(counts) / (await seconds),
      fairness: fairness(counts),
      waitsUs: waitsOf(written),
    };
  };
}

function waitsOf(written: Written[]): number[] {
  const { buffer, byteOffset, length } = Buffer.concat(
    written.map(({ sampledMs }) => Buffer.from(sampledMs.buffer)),
  );
  const ascending = new Float32Array(buffer, byteOffset, length / 4).sort();
  const longestMs = Math.max(...written.map(({ longestMs }) => longestMs));
  return Object.values(PERCENTILES).map(
    (rank) => 1000 * (rank === 100 ? longestMs : percentile(ascending, rank)),
  );
}
