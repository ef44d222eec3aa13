import { poolProducer, withProducer } from 'millrace/piscina';
import { Piscina } from 'piscina';
import { expect, it, onTestFinished } from 'vitest';
import { brokerAndProducer } from '../../../../test/support/broker-and-producer';
import { eventually } from '../../../../test/support/eventually';
import { workerFile } from '../../../../test/support/worker-file';

const filename = workerFile(import.meta.url, 'task');
const appendedBy = (...prefixes) =>
  prefixes.flatMap((prefix) => Array.from({ length: 500 }, (_, i) => `${prefix}-${i}`));

async function setUp(poolOptions) {
  const { broker, producer, values } = await brokerAndProducer();
  const pool = new Piscina(withProducer(producer, { filename, ...poolOptions }));
  onTestFinished(() => {
    // piscina replaces an idle thread whose exit comes after destroy(), and that would meet a closed producer.
    pool.options.minThreads = 0;
    return pool.destroy();
  });
  const append = (prefix, appended, signal) =>
    pool.run({ prefix, count: 500, appended }, { name: 'append', signal });
  async function resumeAndRead() {
    broker.faults.resume();
    await producer.flush();
    return values('t');
  }
  return { broker, producer, pool, append, resumeAndRead };
}

const counter = () => new Int32Array(new SharedArrayBuffer(4));

it("gives a default pool's tasks the producer, and keeps the user's workerData", async () => {
  const { pool, resumeAndRead } = await setUp({ workerData: { own: 42 } });
  const sent = Array.from({ length: 20 }, (_, index) => `v${index}`);
  const deliveries = await Promise.all(sent.map((value) => pool.run(value)));
  const stored = await resumeAndRead();
  expect(deliveries.map(({ offset }) => stored[offset])).toEqual(sent);
  expect(await pool.run(null, { name: 'ownData' })).toBe(42);
});

it('delivers while the thread that appended sleeps between tasks', async () => {
  const { broker, append } = await setUp();
  await append('a');
  await eventually(() => broker.records('t').length >= 500);
  expect(broker.records('t')).toHaveLength(500);
});

it('keeps the records of an aborted task, and the pool works on', async () => {
  const { broker, append, resumeAndRead } = await setUp();
  broker.faults.pause();
  const [appended, controller] = [counter(), new AbortController()];
  const task = append('aborted', appended, controller.signal);
  await eventually(() => Atomics.load(appended, 0) === 1);
  controller.abort();
  await expect(task).rejects.toMatchObject({ name: 'AbortError' });
  await append('next');
  expect(await resumeAndRead()).toEqual(appendedBy('aborted', 'next'));
});

it('keeps the records of threads that time out when idle', async () => {
  const { broker, producer, pool, append, resumeAndRead } = await setUp({ minThreads: 0 });
  broker.faults.pause();
  for (const prefix of ['a', 'b']) {
    await append(prefix);
    await eventually(() => pool.threads.length === 0 && producer.stats().threads === 1);
  }
  expect(await resumeAndRead()).toEqual(appendedBy('a', 'b'));
});

it('keeps the records of running tasks through pool.destroy()', async () => {
  const { broker, pool, append, resumeAndRead } = await setUp({ minThreads: 2 });
  broker.faults.pause();
  const appended = counter();
  const tasks = Promise.allSettled([append('a', appended), append('b', appended)]);
  await eventually(() => Atomics.load(appended, 0) === 2);
  await pool.destroy();
  await tasks;
  expect((await resumeAndRead()).sort()).toEqual(appendedBy('a', 'b').sort());
});

it('explains a missing producer, and workerData that cannot carry one', async () => {
  await expect(poolProducer()).rejects.toThrow(/withProducer/);
  expect(() => withProducer({ filename })).toThrow(/takes a producer first/);
  for (const workerData of ['text', [1], new Map()]) {
    expect(() => withProducer({ handle: {} }, { workerData })).toThrow(/plain object/);
  }
});
