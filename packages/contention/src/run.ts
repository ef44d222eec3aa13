import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { MessageChannel, type MessagePort, type Worker } from 'node:worker_threads';
import { Arena } from '@millrace/shared-memory';
import { checkNoneLost, type Found } from './audit';
import { loadLock } from './locks';
import { BUFFERS, type Measured, PERCENTILES, type Run } from './scenario';
import { fairness, percentile, sum } from './statistics';
import { Phase, Signal, type Task, type Written } from './task';

/** Arenas are reused, because an idle thread never collects the ones that it has seen. */
const arenasByShape = new Map<string, SharedArrayBuffer[]>();

function arenasFor({ design, memory, threads }: Run): SharedArrayBuffer[] {
  const length = design.kind === 'per-thread' ? threads : 1;
  const shape = `${length} ${memory}`;
  const arenas =
    arenasByShape.get(shape) ??
    Array.from({ length }, () => Arena.create(BUFFERS[memory].bufferBytes / length).buffer);
  arenasByShape.set(shape, arenas);
  return arenas;
}

const sharedWords = (count: number) => new Int32Array(new SharedArrayBuffer(4 * count));
const nextMessage = async <T>(worker: Worker): Promise<T> => (await once(worker, 'message'))[0];

/** Makes one timed run on the threads that `workerFor` gives by name. Throws if a record was lost or torn. */
export async function measure(run: Run, workerFor: (name: string) => Worker): Promise<Measured> {
  const { design, threads } = run;
  const signals = sharedWords(Signal.size);
  const lockStates = sharedWords(
    design.kind === 'lock' ? run.partitions * (await loadLock(design.url)).words : 0,
  );
  const arenas = arenasFor(run);
  const workers: Worker[] = [];
  function assign(name: string, role: Task['role'], ports: MessagePort[]): Worker {
    const worker = workerFor(name);
    const task: Task = { ...run, role, thread: workers.push(worker), arenas, signals, lockStates, ports };
    worker.postMessage(task, ports);
    return worker;
  }
  function enter(phase: Phase): void {
    Atomics.store(signals, Signal.phase, phase);
    Atomics.notify(signals, Signal.phase);
  }

  const channels = Array.from({ length: design.kind === 'owner' ? threads : 0 }, () => new MessageChannel());
  const writers = Array.from({ length: threads }, (_, index) =>
    assign(`writer ${index}`, 'writer', channels[index] ? [channels[index].port1] : []),
  );
  const ownerPorts = channels.map(({ port2 }) => port2);
  const owner = design.kind === 'owner' && assign('owner', 'owner', ownerPorts);
  const drainer = assign('drainer', 'drainer', []);
  await Promise.all(workers.map(nextMessage));

  const startMs = performance.now();
  const appended = Promise.all([Promise.all(writers.map(nextMessage<Written>)), owner && nextMessage(owner)]);
  enter(Phase.running);
  await sleep(run.ms);
  enter(Phase.stopping);
  const seconds = (performance.now() - startMs) / 1000;
  const [written] = await appended;
  enter(Phase.stopped);

  const counts = written.map(({ records }) => records);
  checkNoneLost(counts, await nextMessage<Found[]>(drainer));
  return { recordsPerSecond: sum(counts) / seconds, fairness: fairness(counts), waitsUs: waitsOf(written) };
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
