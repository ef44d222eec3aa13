import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { expect, it } from 'vitest';
import { workerFile } from '../../../test/support/worker-file';
import { SMALL_BUFFER, setUp } from './fixture';

async function run(producer, job) {
  const worker = new Worker(workerFile(import.meta.url, 'reentry'), {
    workerData: { handle: producer.handle, job },
    resourceLimits: { stackSizeMb: 0.5 },
  });
  const [[result]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  return result;
}

it('lets an interceptor block for room while it hears of a waiting send that failed', async () => {
  const { producer, values } = await setUp({ bufferBytes: SMALL_BUFFER });
  expect(await run(producer, 'blockingInterceptor')).toBe(200);
  expect(values('dead')).toHaveLength(200);
});

it('stores a record exactly if its call returned, wherever the stack overflows', async () => {
  const { broker, producer } = await setUp();
  const { accepted, offsets, overflows } = await run(producer, 'overflowing');
  const stored = broker.records('logs').map(({ value }) => Number(String(value)));
  expect(overflows).toBeGreaterThan(0);
  expect(stored).toEqual(accepted);
  expect(offsets).toEqual(stored.map((id, offset) => [id, offset]));
  expect(await producer.send({ topic: 'logs', value: '' })).toMatchObject({ offset: stored.length });
});

it('runs no callback in the async context of the call that happens to read the outcomes', async () => {
  const { producer } = await setUp();
  expect(await run(producer, 'contexts')).toEqual([undefined, undefined]);
});
