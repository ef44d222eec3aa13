import { once } from 'node:events';
import { MessageChannel, Worker } from 'node:worker_threads';
import { Arena, CLOCK_TICK_MS } from '@millrace/shared-memory';
import { programFile } from '../lib/paths';
import { percentile, sum } from '../lib/statistics';
import { Drainer } from './drainer';
import {
  memories,
  Phase,
  type Scenario,
  Steering,
  type Task,
  type TaskResult,
  type Variant,
} from './scenario';

export interface Trial {
  recordsPerSecond: number;
  contendedPercent: number;
  waitP50Us: number;
  waitP99Us: number;
  waitMaxUs: number;
  /** Jain's index of the threads' counts: 1 if they are equal, 1/n if one thread did everything. */
  fairness: number;
}

const PATIENCE_MS = 15_000;

export function fairness(counts: number[]): number {
  return sum(counts) ** 2 / (counts.length * sum(counts.map((count) => count ** 2)));
}

/** Arenas are reused, because an idle thread never collects the ones that it has seen. */
const arenas = new Map<string, Arena>();
function arenaOf(bufferBytes: number, index: number): Arena {
  const key = `${bufferBytes}/${index}`;
  const arena = arenas.get(key) ?? Arena.create(bufferBytes);
  arenas.set(key, arena);
  return arena;
}

/** Blocks this thread, and calls `poll` at each tick, until `isOver`. */
function pollUntil(isOver: () => boolean, poll: (nowMs: number) => void = () => {}, limitMs = 0): void {
  const asleep = new Int32Array(new SharedArrayBuffer(4));
  const giveUpMs = performance.now() + limitMs + PATIENCE_MS;
  while (!isOver()) {
    if (performance.now() > giveUpMs) throw new Error('A thread has died or is stuck.');
    poll(performance.now());
    Atomics.wait(asleep, 0, 0, CLOCK_TICK_MS);
  }
}

/** One variant's threads. They run no other variant, so that the compiler sees only this one. */
export class Crew {
  readonly #workers: Worker[] = [];

  constructor(readonly variant: Variant) {}

  async trial(scenario: Scenario, ms: number): Promise<Trial> {
    const { variant } = this;
    const { threads } = scenario;
    const steering = new Int32Array(new SharedArrayBuffer(Steering.size * 4));
    const slots = Array.from({ length: variant === 'postMessage' ? threads + 1 : threads }, (_, i) => i + 1);
    const groups = variant === 'perThread' ? slots.map((slot) => [slot]) : [slots];
    const bufferBytes = memories[scenario.memory].bufferBytes / groups.length;
    const drainers = groups.map(
      (group, index) => new Drainer(arenaOf(bufferBytes, index), group, steering, scenario, variant),
    );

    const channels = variant === 'postMessage' ? slots.slice(1).map(() => new MessageChannel()) : [];
    const replies = slots.map((slot, index) => {
      const ports =
        slot > threads
          ? channels.map(({ port2 }) => port2)
          : channels.slice(index, slot).map(({ port1 }) => port1);
      const arena = drainers[index % drainers.length].arena.buffer;
      return this.#assign(index, { ...scenario, variant, slot, arena, steering, ports });
    });

    const all = (counter: Steering) => (): boolean => Atomics.load(steering, counter) === slots.length;
    const drain = (nowMs: number): void => {
      for (const drainer of drainers) drainer.poll(nowMs);
    };
    pollUntil(all(Steering.ready));
    const startMs = performance.now();
    Atomics.store(steering, Steering.phase, Phase.running);
    Atomics.notify(steering, Steering.phase);
    pollUntil(() => performance.now() >= startMs + ms, drain, ms);
    Atomics.store(steering, Steering.phase, Phase.stopping);
    pollUntil(all(Steering.done), drain);
    const seconds = (performance.now() - startMs) / 1000;

    const results = (await Promise.all(replies)).slice(0, threads);
    for (const drainer of drainers) drainer.finish();
    return summarizeTrial(results, sum(drainers.map(({ records }) => records)), seconds);
  }

  async #assign(index: number, task: Task): Promise<TaskResult> {
    this.#workers[index] ??= new Worker(programFile(import.meta.url, 'thread'));
    this.#workers[index].postMessage(task, task.ports);
    const [result] = await once(this.#workers[index], 'message');
    return result;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.terminate()));
  }
}

function summarizeTrial(results: TaskResult[], drained: number, seconds: number): Trial {
  const counts = results.map(({ records }) => records);
  if (sum(counts) !== drained)
    throw new Error(`${sum(counts)} records were written, but ${drained} drained.`);
  const waitsMs = Float32Array.from(results.flatMap((result) => [...result.waitsMs])).sort();
  const waitUs = (share: number): number => (percentile(waitsMs, share) ?? 0) * 1000;
  const acquisitions = sum(results.map((result) => result.acquisitions));
  return {
    recordsPerSecond: drained / seconds,
    contendedPercent: (100 * sum(results.map(({ contended }) => contended))) / (acquisitions || 1),
    waitP50Us: waitUs(0.5),
    waitP99Us: waitUs(0.99),
    waitMaxUs: waitUs(1),
    fairness: drained === 0 ? 1 : fairness(counts),
  };
}
