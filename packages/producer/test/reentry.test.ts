import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { describe, expect, it } from 'vitest';
import { workerFile } from '../../../test/support/worker-file';
import { errorOf, SMALL_BUFFER, setUp, setUpFull } from './fixture';

async function run(producer, job, method) {
  const worker = new Worker(workerFile(import.meta.url, 'reentry'), {
    workerData: { handle: producer.handle, job, method },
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

it.each(['tryAppend', 'tryAppendMany'])(
  'neither repeats nor reorders the records of callbacks that send the next ones by %s',
  async (method) => {
    const { producer, values } = await setUp({ maxPendingSends: 16, lingerMs: 0, batchBytes: 1024 });
    const inOrder = Array.from({ length: 200 }, (_, n) => n);
    expect(await run(producer, 'sendingFromCallbacks', method)).toEqual(inOrder);
    expect(values().map(Number)).toEqual(inOrder);
  },
);

it('gives tickets to a caller that spins at maxPendingSends, even in a callback', async () => {
  const { producer } = await setUp({ maxPendingSends: 4, lingerMs: 0 });
  expect(await run(producer, 'spinningAtTheLimit')).toBe(81);
});

it("keeps a blocked record's bytes from the callbacks that run meanwhile", async () => {
  const { producer, values } = await setUp({ maxPendingSends: 1, lingerMs: 0 });
  await run(producer, 'blockingWithOneBuffer');
  expect(values()).toEqual([...'abc'].map((letter) => letter.repeat(1000)));
});

describe("a message's getters", () => {
  it('count although they are inherited and an interceptor copies the message', async () => {
    const { broker, logs } = await setUp({ interceptors: [{ onSend() {} }] });
    class Order {
      value = 'paid';
      get key() {
        return 'order 7';
      }
    }
    await logs.send(new Order());
    expect(String(broker.records('logs')[0].key)).toBe('order 7');
  });

  it('refuse their record of a batch, with a code, if they throw', async () => {
    const { logs } = await setUp();
    const cause = new TypeError('no total');
    const message = {
      get value() {
        throw cause;
      },
    };
    const refused = { code: 'INVALID_RECORD', written: 'no', cause };
    expect(await errorOf(logs.sendBatch([message]))).toMatchObject({ ...refused, outcomes: [refused] });
  });
});

it('withdraws a waiting send whose signal was aborted during the call', async () => {
  const { producer } = await setUpFull({ maxBlockMs: Infinity, onError() {} });
  const controller = new AbortController();
  const valueSerializer = (value) => {
    controller.abort();
    return value;
  };
  const sent = producer
    .topic('logs', { valueSerializer })
    .send({ value: 'a'.repeat(2000) }, { signal: controller.signal });
  expect(await errorOf(sent)).toMatchObject({ code: 'ABORTED', written: 'no' });
});
