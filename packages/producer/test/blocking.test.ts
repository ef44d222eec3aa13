import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { describe, expect, it } from 'vitest';
import { workerFile } from '../../../test/support/worker-file';
import { SMALL_BUFFER, setUp } from './fixture';

async function run(producer, job) {
  const worker = new Worker(workerFile(import.meta.url, 'blocking'), {
    workerData: { handle: producer.handle, job },
  });
  const [[result]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  return result;
}

describe('a thread that never yields', () => {
  it('places its own waiting sends while it blocks', async () => {
    const { producer, values } = await setUp({ bufferBytes: SMALL_BUFFER });
    expect(await run(producer, 'behindSends')).toBe(3000);
    expect(values().map(Number)).toEqual([...Array(3000).keys()]);
  });

  it('reads its outcomes before they pile up', async () => {
    const { producer } = await setUp({ bufferBytes: 4 * SMALL_BUFFER });
    expect(await run(producer, 'spinningWithCallbacks')).toBeGreaterThanOrEqual(65_536);
    const { locks, batches, latencyMs, brokers } = producer.stats();
    expect(locks.acquisitions).toBeGreaterThanOrEqual(150_000);
    expect(batches.bytes).toBeGreaterThan(150_000 * 7);
    expect(latencyMs.max).toBeGreaterThanOrEqual(latencyMs.p50);
    expect(brokers).toMatchObject([{ id: 1, state: 'ready' }]);
  });
});

it('lets the event loop of a thread turn although outcomes never stop coming', async () => {
  const { producer } = await setUp({ lingerMs: 50 });
  expect(await run(producer, 'everBehind')).toBeGreaterThan(10);
});
