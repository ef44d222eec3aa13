import { once } from 'node:events';
import { Arena, Gauge } from '@millrace/shared-memory';
import { Piscina } from 'piscina';
import { describe, expect, it, onTestFinished } from 'vitest';
import { eventually } from '../support/eventually';
import { workerFile } from '../support/worker-file';
import { countNumbered, numbered } from './numbered';
import { expectAllAccepted, expectWholePool, setUp, TOPIC } from './support';

const SMALL = { bufferBytes: 128 * 1024 };
const exitOf = (worker) => new Promise((resolve) => worker.once('exit', resolve));

/** The dead thread is forgotten, its records arrive, and the producer still works. */
async function expectRecovery({ broker, producer, accepted, failures }, writers = [1]) {
  await eventually(() => expect(producer.stats().threads).toBe(1));
  await producer.send({ topic: TOPIC, ...numbered(0, 0) });
  await producer.flush();
  expect(Math.min(...writers.map((writer) => accepted[writer]))).toBeGreaterThan(0);
  expectAllAccepted(broker.records(TOPIC), accepted, writers);
  expect(failures).toEqual([]);
  await expectWholePool(producer);
}

function poolFor({ producer, accepted }, options) {
  const pool = new Piscina({ filename: workerFile(import.meta.url, 'task'), minThreads: 0, ...options });
  onTestFinished(() => pool.destroy());
  const run = (writer, count, signal?) =>
    pool.run({ handle: producer.handle, topic: TOPIC, accepted, writer, count }, { signal });
  return { pool, run };
}

describe('what a writer had appended is delivered after', () => {
  it('it runs out of memory', async () => {
    const world = await setUp();
    const worker = world.start('runOutOfMemory', {}, { resourceLimits: { maxOldGenerationSizeMb: 24 } });
    const [error] = await once(worker, 'error');
    expect(error.code).toBe('ERR_WORKER_OUT_OF_MEMORY');
    await expectRecovery(world);
  });

  it.each([
    ['it calls process.exit()', 'exit', 3],
    ['it throws', 'throw', 1],
    ['it ends of itself', 'append', 0],
  ])('%s, with the broker still to answer', async (_, job, exitCode) => {
    const world = await setUp();
    world.broker.faults.pause();
    expect(await exitOf(world.start(job, { count: 1000 }).on('error', () => {}))).toBe(exitCode);
    world.broker.faults.resume();
    await expectRecovery(world);
  });

  it('piscina aborts its task', async () => {
    const world = await setUp(SMALL);
    const { run } = poolFor(world, { maxThreads: 2 });
    const stop = new AbortController();
    const tasks = Promise.allSettled([1, 2].map((writer) => run(writer, Infinity, stop.signal)));
    await eventually(() => expect(Math.min(world.accepted[1], world.accepted[2])).toBeGreaterThan(1000));
    stop.abort();
    expect((await tasks).map(({ reason }) => reason.name)).toEqual(['AbortError', 'AbortError']);
    await expectRecovery(world, [1, 2]);
  });

  it('piscina ends it for being idle, again and again in one slot', async () => {
    const world = await setUp({ lingerMs: 10_000 });
    const { run } = poolFor(world, { maxThreads: 1, idleTimeout: 1 });
    for (const writer of [1, 2, 3]) {
      await run(writer, 100);
      await eventually(() => expect(world.producer.stats().threads).toBe(1));
    }
    expect(new Arena(world.producer.handle.millrace.buffer).gauge(Gauge.highestSlot)).toBe(2);
    await world.producer.flush();
    expect(countNumbered(world.broker.records(TOPIC))).toEqual([undefined, 100, 100, 100]);
  });

  it('it is killed while it waits for room, ahead of another', async () => {
    const world = await setUp(SMALL);
    const waiters = (count) => eventually(() => expect(world.producer.stats().buffer.waiters).toBe(count));
    world.broker.faults.pause();
    const first = world.start('append');
    await waiters(1);
    const second = exitOf(world.start('append', { writer: 2, count: 2000 }));
    await waiters(2);
    await first.terminate();
    await waiters(1);
    world.broker.faults.resume();
    expect(await second).toBe(0);
    await expectRecovery(world, [1, 2]);
  });
});

it('process.exit() in a worker first places the sends that were waiting for room', async () => {
  const { broker, producer, start } = await setUp({ ...SMALL, flushOnExitMs: 50_000 });
  await exitOf(start('sendAndExit', { count: 5000 }));
  await producer.flush();
  expect(countNumbered(broker.records(TOPIC))[1]).toBe(5000);
});

describe('a frozen thread holds up', () => {
  it('nothing between pool tasks', async () => {
    const world = await setUp({ lingerMs: 50 });
    await poolFor(world, { minThreads: 1, maxThreads: 1, atomics: 'sync' }).run(1, 1000);
    await eventually(() => expect(world.producer.stats().records.delivered).toBe(1000));
    expect(world.producer.stats().threads).toBe(2);
    expect(await world.producer.close()).toEqual({ delivered: 1000, failed: 0, unknown: 0 });
  });

  it('neither other writers nor close, even from the head of the queue for room', async () => {
    const { broker, producer, start } = await setUp(SMALL);
    broker.faults.pause();
    await once(start('fillAndFreeze', { count: 5000 }), 'message');
    await eventually(() => expect(producer.stats().buffer.waiters).toBe(1));
    const other = exitOf(start('append', { writer: 2, count: 5000 }));
    broker.faults.resume();
    expect(await other).toBe(0);
    const counts = await producer.close();
    // The frozen thread's waiting sends are the only ones that fail.
    expect(counts).toMatchObject({ failed: 10_000 - broker.records(TOPIC).length, unknown: 0 });
    expect(broker.records(TOPIC).filter(({ key }) => String(key).startsWith('2:'))).toHaveLength(5000);
  });
});

describe('the creating thread gets the failed records of a dead one', () => {
  const REFUSAL = { error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity };

  async function expectFailures({ failures }, count) {
    await eventually(() => expect(countNumbered(failures.flatMap(({ records }) => records))[1]).toBe(count));
    for (const { error } of failures)
      expect(error).toMatchObject({ kafkaError: REFUSAL.error, written: 'no' });
  }

  it.each([
    ['had no promise', 'appendAndFreeze'],
    ['had a promise', 'sendAndFreeze'],
  ])('that %s and fail after its death', async (_, job) => {
    const world = await setUp();
    world.broker.faults.pause();
    world.broker.faults.failProduce(REFUSAL);
    const worker = world.start(job, { count: 200, hasOnError: true });
    await once(worker, 'message');
    await worker.terminate();
    await eventually(() => expect(world.producer.stats().threads).toBe(1));
    world.broker.faults.resume();
    await expectFailures(world, 200);
  });

  it('that were sent to its own onError, and never read', async () => {
    const world = await setUp();
    world.broker.faults.failProduce(REFUSAL);
    const worker = world.start('appendAndFreeze', { count: 200, hasOnError: true });
    await eventually(() => expect(world.producer.stats().records.failed).toBe(200));
    expect(world.failures).toEqual([]);
    await worker.terminate();
    await expectFailures(world, 200);
  });
});
