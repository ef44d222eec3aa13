import { once } from 'node:events';
import { createHistogram } from 'node:perf_hooks';
import { Worker } from 'node:worker_threads';
import type { Producer, ProducerOptions } from 'millrace';
import { warn } from '../terminal';
import type { Assignment, Load, Order, Share } from './load';
import { progressLine, type Summary, summarize } from './summary';

const PROGRESS_MS = 5000;

function showProgress(producer: Producer): NodeJS.Timeout {
  let earlier = { atMs: performance.now(), stats: producer.stats() };
  return setInterval(() => {
    const now = { atMs: performance.now(), stats: producer.stats() };
    warn(progressLine(earlier.stats, now.stats, now.atMs - earlier.atMs));
    earlier = now;
  }, PROGRESS_MS);
}

/** Resolves to the first error. One thread's failure stops them all. */
async function runThreads(
  workers: Worker[],
  { seconds }: Load,
  interrupt: AbortSignal,
): Promise<string | null> {
  const order = (word: Order): void => {
    for (const worker of workers) worker.postMessage(word);
  };
  const stop = (): void => order('stop');
  let firstError: string | null = null;
  const finished = workers.map(async (worker) => {
    const [{ error }] = (await once(worker, 'message')) as [Share];
    firstError ??= error;
    if (error !== null) stop();
  });
  order(interrupt.aborted ? 'stop' : 'start');
  interrupt.addEventListener('abort', stop);
  const timer = seconds && setTimeout(stop, seconds * 1000);
  await Promise.all(finished).finally(() => clearTimeout(timer));
  return firstError;
}

/** The clock runs from when every thread has attached to the last acknowledgement. */
export async function applyLoad(
  options: ProducerOptions,
  load: Load,
  interrupt: AbortSignal,
): Promise<Summary> {
  const { createProducer } = await import('millrace');
  // The threads report failures. At a second signal the process must not wait.
  const producer = createProducer({ ...options, flushOnExitMs: 0, onError() {} });
  const workers: Worker[] = [];
  let progress: NodeJS.Timeout | undefined;
  try {
    const topic = producer.topic(load.topic);
    await producer.connect({ signal: interrupt });
    await topic.partitions({ signal: interrupt });

    const histograms = Array.from({ length: load.threads }, () => createHistogram());
    for (const [index, latenciesUs] of histograms.entries()) {
      const workerData: Assignment = { load, handle: producer.handle, index, latenciesUs };
      workers.push(new Worker(new URL('perf-worker.js', import.meta.url), { workerData }));
    }
    await Promise.all(workers.map((worker) => once(worker, 'message')));

    progress = showProgress(producer);
    const startMs = performance.now();
    const error = await runThreads(workers, load, interrupt);
    const elapsedMs = performance.now() - startMs;
    const counts = await producer.close();
    const stats = producer.stats();
    return summarize({ load, counts, stats, histograms, elapsedMs, error, isInterrupted: interrupt.aborted });
  } finally {
    clearInterval(progress);
    await producer.close();
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
}
