import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { createProducer } from 'millrace';
import { startBroker } from 'millrace/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../support/eventually';
import { workerFile } from '../support/worker-file';

const SMALL = { bufferBytes: 64 * 1024 };
const keys = (count) => Array.from({ length: count }, (_, key) => String(key));
const textOf = (bytes) => Buffer.from(bytes).toString();

async function setUp(options = {}) {
  const broker = await startBroker({ topics: ['good', 'denied'], autoCreateTopics: false });
  broker.faults.failProduce({ topic: 'denied', error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  const heard = { keys: [], bareCount: 0 };
  function onError({ message }, records) {
    for (const { key } of records) heard.keys.push(textOf(key));
    if (records.length === 0) heard.bareCount += Number.parseInt(message, 10);
  }
  const producer = createProducer({ brokers: broker.address, onError, ...options });
  onTestFinished(async () => {
    await producer.close({ timeoutMs: 0 });
    await broker.close();
  });
  async function startIdle(job) {
    const wake = new Int32Array(new SharedArrayBuffer(4));
    const workerData = { handle: producer.handle, wake, ...job };
    const worker = new Worker(workerFile(import.meta.url, 'idle'), { workerData });
    onTestFinished(() => worker.terminate());
    await once(worker, 'message');
    async function resume() {
      Atomics.store(wake, 0, 1);
      Atomics.notify(wake, 0);
      return (await once(worker, 'message'))[0];
    }
    return { worker, resume };
  }
  const untilFailed = (count) => eventually(() => expect(producer.stats().records.failed).toBe(count));
  return { broker, producer, heard, startIdle, untilFailed };
}

describe("an idle thread's failed records", () => {
  const job = { topic: 'denied', method: 'appendSync', count: 50 };

  it("go to the creator's onError while the producer runs, and not to the thread's as well", async () => {
    const { heard, startIdle } = await setUp();
    const { resume } = await startIdle(job);
    await eventually(() => expect(heard.keys).toEqual(keys(50)));
    expect((await resume()).reported).toEqual([]);
  });

  it('stay with the thread if the creator has no onError, which is warned', async () => {
    const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warning.mockRestore());
    const { resume } = await (await setUp({ onError: undefined })).startIdle(job);
    await eventually(() => expect(warning.mock.calls[0]?.[1].code).toBe('REPORTS_UNREAD'));
    expect((await resume()).reported).toEqual(keys(50));
  });

  it.each(['appendSync', 'send'])(
    "from %s reach the creator's onError before close resolves",
    async (method) => {
      const { producer, heard, startIdle } = await setUp();
      const { resume } = await startIdle({ ...job, method });
      expect(await producer.close()).toEqual({ delivered: 0, failed: 50, unknown: 0 });
      expect(heard).toEqual({ keys: keys(50), bareCount: 0 });
      const { reported, codes } = await resume();
      expect(reported).toEqual([]);
      expect(codes).toEqual(Array(50).fill(method === 'send' ? 'BROKER_ERROR' : undefined));
    },
  );

  it('are reported if the thread is killed before it has read the rejections', async () => {
    const { heard, startIdle, untilFailed } = await setUp({ compression: 'gzip' });
    const { worker } = await startIdle({ ...job, method: 'send' });
    await untilFailed(50);
    await worker.terminate();
    await eventually(() => expect(heard.keys.toSorted()).toEqual(keys(50).sort()));
  });

  it('are not reported once the thread has read the rejections', async () => {
    const { producer, heard, startIdle, untilFailed } = await setUp();
    const { worker, resume } = await startIdle({ ...job, method: 'send' });
    await untilFailed(50);
    await resume();
    await worker.terminate();
    await producer.close();
    expect(heard).toEqual({ keys: [], bareCount: 0 });
  });
});

describe("an idle thread's waiting sends", () => {
  const job = { topic: 'missing', method: 'send', count: 30, bytes: 4000 };
  const options = { ...SMALL, maxBlockMs: Infinity, deliveryTimeoutMs: 300 };

  it('do not hold close up, and are counted once', async () => {
    const { producer, heard, startIdle } = await setUp(options);
    const { resume } = await startIdle(job);
    expect(await producer.close()).toEqual({ delivered: 0, failed: 30, unknown: 0 });
    expect(heard.bareCount).toBeGreaterThan(0);
    expect(heard.bareCount + heard.keys.length).toBe(30);
    expect((await resume()).codes).not.toContain(undefined);
    expect(producer.stats().records).toMatchObject({ failed: 30, refused: 0 });
  });

  it('are counted and reported if the thread is killed', async () => {
    const { heard, startIdle, untilFailed } = await setUp(options);
    await (await startIdle(job)).worker.terminate();
    await untilFailed(30);
    await eventually(() => expect(heard.bareCount + heard.keys.length).toBe(30));
  });
});

it('a deadline does not fire if the outcome arrived while the thread was busy', async () => {
  const { producer, startIdle } = await setUp();
  const { resume } = await startIdle({ topic: 'good', method: 'send', count: 3, deadline: { timeoutMs: 1 } });
  await producer.flush();
  await sleep(2);
  expect((await resume()).codes).toEqual([undefined, undefined, undefined]);
});

describe('close', () => {
  it("counts the creator's own waiting sends", async () => {
    const { producer } = await setUp({ partitioner: () => 0 });
    const sends = Promise.allSettled(keys(100).map((value) => producer.send({ topic: 'missing', value })));
    expect(await producer.close({ timeoutMs: 0 })).toEqual({ delivered: 0, failed: 100, unknown: 0 });
    expect((await sends).map(({ reason }) => reason.written)).toEqual(Array(100).fill('no'));
  });

  it('does not let accepted records linger behind a send that waits for a missing topic', async () => {
    const { broker, producer } = await setUp({ lingerMs: 100_000 });
    producer
      .topic('missing', { partitioner: () => 0 })
      .send({ value: 'a' })
      .catch(() => {});
    producer.topic('good').tryAppend({ key: '0', value: 'b' });
    producer.close();
    await eventually(() => expect(broker.records('good')).toHaveLength(1));
  });

  it('reports every record of a full buffer at its deadline, however many must be decompressed', async () => {
    const { broker, producer, heard } = await setUp({
      compression: 'gzip',
      bufferBytes: 4 << 20,
      batchBytes: 2048,
    });
    const topic = producer.topic('good');
    await topic.send({ value: 'first' });
    broker.faults.pause();
    let count = 0;
    while (topic.tryAppend({ key: String(count), value: 'x'.repeat(100) })) count++;
    await eventually(() => expect(producer.stats().brokers[0].requestsInFlight).toBeGreaterThan(0));
    const { failed, unknown } = await producer.close({ timeoutMs: 200 });
    expect([failed + unknown, new Set(heard.keys).size, heard.keys.length]).toEqual([count, count, count]);
  });

  it('delivers what onError sends meanwhile, even beyond the buffer, and refuses all else', async () => {
    const letters = [];
    const onError = (_, records) => {
      for (const { key } of records)
        letters.push(producer.send({ topic: 'good', key, value: Buffer.alloc(4000) }));
    };
    const { broker, producer } = await setUp({ ...SMALL, lingerMs: 100_000, onError });
    for (const key of keys(50)) producer.topic('denied').appendSync({ key, value: 'a' });
    const closed = producer.close();
    await eventually(() => expect(letters).toHaveLength(50));
    expect(() => producer.topic('good').tryAppend({ value: 'late' })).toThrow(/closed/);
    expect(await closed).toEqual({ delivered: 50, failed: 50, unknown: 0 });
    expect(broker.records('good').map(({ key }) => String(key))).toEqual(keys(50));
  });

  it('ends although onError sends every failed record again', async () => {
    const codes = [];
    function onError(_, [{ value }]) {
      try {
        producer.topic('denied').tryAppend({ value });
      } catch ({ code }) {
        codes.push(code);
      }
    }
    const { producer } = await setUp({ onError });
    producer.topic('denied').tryAppend({ value: 'a' });
    expect(await producer.close()).toEqual({ delivered: 0, failed: 2, unknown: 0 });
    expect(codes).toEqual(['CLOSED']);
  });
});
