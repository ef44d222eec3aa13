import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { expect, it, onTestFinished } from 'vitest';
import { workerFile } from '../../../test/support/worker-file';

const seed = Number(process.env.FUZZ_SEED ?? 1);
const numRuns = Number(process.env.FUZZ_RUNS ?? 1000);

it(`decodes or refuses ${numRuns} mutations of every reply in every version, in a 32 MB heap`, {
  timeout: 60_000 + numRuns * 10,
}, async () => {
  const worker = new Worker(workerFile(import.meta.url, 'fuzz'), {
    workerData: { seed, numRuns },
    resourceLimits: { maxOldGenerationSizeMb: 32 },
  });
  onTestFinished(() => worker.terminate());
  const [{ decoded, refused }] = await once(worker, 'message');
  // Both must be common, or the mutations are not reaching into the messages.
  expect(decoded).toBeGreaterThan(numRuns * 5);
  expect(refused).toBeGreaterThan(numRuns * 5);
});
