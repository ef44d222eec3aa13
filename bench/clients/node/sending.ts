import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Limit, Run } from '../protocol';
import { type Driver, inParallel, type Options, Quota } from './driver';

export type Sent = Omit<Run, 'seconds' | 'cpuSeconds'>;

const LOOP_SAMPLE_MS = 5;
const SENDS_PER_CLOCK_READ = 100;

/** Keeps `window` promises outstanding. */
function awaitEach(driver: Driver, quota: Quota, window: number): Promise<void> {
  let granted = 0;
  return inParallel(window, async () => {
    for (;;) {
      if (granted === 0) {
        if (!quota.take(SENDS_PER_CLOCK_READ)) return;
        granted = SENDS_PER_CLOCK_READ;
      }
      granted--;
      await driver.send();
    }
  });
}

async function paced(driver: Driver, rate: number, ms: number): Promise<Sent> {
  const total = Math.floor((rate * ms) / 1000);
  const latenciesMs: number[] = [];
  const startMs = performance.now();
  for (let sent = 0; sent < total; await sleep(1)) {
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
  await (options.promises ? awaitEach(driver, quota, Number(options.window)) : driver.stream(quota));
  return { acknowledged: quota.taken };
}

/** One thread's part of a run. */
export async function sendUntil(driver: Driver, options: Options, limit: Limit): Promise<Sent> {
  // An idle producer is one that has connected and sent, and whose thread has no timer of ours running.
  if (options.rate === 0) {
    if (limit.records) await driver.send();
    else await sleep(limit.ms);
    return { acknowledged: limit.records ? 1 : 0 };
  }
  const delays = monitorEventLoopDelay({ resolution: LOOP_SAMPLE_MS });
  delays.enable();
  const sent = await (options.rate ? paced(driver, options.rate, limit.ms) : flood(driver, options, limit));
  delays.disable();
  return { ...sent, loopDelayMs: Math.max(0, delays.percentile(99) / 1e6 - LOOP_SAMPLE_MS) };
}
