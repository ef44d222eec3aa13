import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Limit, Run } from '../protocol';
import { type Driver, inParallel, type Options, Quota } from './driver';

export type Sent = Omit<Run, 'seconds' | 'cpuSeconds' | 'senderCpuSeconds'>;

/** An open producer, and the way in which a job uses it. */
export interface Session {
  version: string;
  port?: number;
  send(limit: Limit): Promise<Sent>;
  close(): Promise<unknown>;
}

const LOOP_SAMPLE_MS = 5;
const CALLS_PER_CLOCK_READ = 20;
const BATCH_RECORDS = 10;

function awaitedCall({ send, sendBatch, transact }: Driver, { awaited }: Options): () => Promise<unknown> {
  if (!awaited) return send;
  if (!sendBatch || !transact) throw new Error(`This style of the client has no ${awaited}.`);
  return awaited === 'batch' ? () => sendBatch(BATCH_RECORDS) : transact;
}

/** Each caller awaits one call after another. */
function awaitEach(driver: Driver, options: Options, quota: Quota, callers: number): Promise<void> {
  const call = awaitedCall(driver, options);
  const recordsPerCall = options.awaited === 'batch' ? BATCH_RECORDS : 1;
  const grant = Math.min(callers, CALLS_PER_CLOCK_READ);
  let granted = 0;
  return inParallel(callers, async () => {
    for (;;) {
      if (granted === 0) {
        if (!quota.take(grant * recordsPerCall)) return;
        granted = grant;
      }
      granted--;
      await call();
    }
  });
}

async function paced(driver: Driver, rate: number, ms: number): Promise<Sent> {
  const total = Math.floor((rate * ms) / 1000);
  const latenciesMs: number[] = [];
  const startMs = performance.now();
  const tickMs = Math.max(1, 1000 / rate);
  for (let sent = 0; sent < total; await sleep(tickMs)) {
    const due = Math.min(total, ((performance.now() - startMs) * rate) / 1000);
    for (; sent < due; sent++) {
      const calledMs = performance.now();
      driver.send().then(() => latenciesMs.push(performance.now() - calledMs));
    }
  }
  while (latenciesMs.length < total) await sleep(1);
  return { acknowledged: total, latenciesMs };
}

async function flood(driver: Driver, options: Options, limit: Limit): Promise<Sent> {
  const quota = new Quota(limit);
  const delays = monitorEventLoopDelay({ resolution: LOOP_SAMPLE_MS });
  delays.enable();
  await (options.callers ? awaitEach(driver, options, quota, options.callers) : driver.stream(quota));
  delays.disable();
  return {
    acknowledged: quota.taken,
    loopDelayMs: Math.max(0, delays.percentile(99) / 1e6 - LOOP_SAMPLE_MS),
  };
}

/** One thread's part of a run. */
export async function sendUntil(driver: Driver, options: Options, limit: Limit): Promise<Sent> {
  // An idle producer is one that has connected and sent, and whose thread has no timer of ours running.
  if (options.rate === 0) {
    if (limit.records) await driver.send();
    else await sleep(limit.ms);
    return { acknowledged: limit.records ? 1 : 0 };
  }
  return options.rate ? paced(driver, options.rate, limit.ms) : flood(driver, options, limit);
}
