import { once } from 'node:events';
import { threadId, Worker } from 'node:worker_threads';
import { Mutex } from 'millrace/lock';
import { expect, it, onTestFinished } from 'vitest';
import { workerFile } from '../../../test/support/worker-file';

function start(workerData) {
  const worker = new Worker(workerFile(import.meta.url, 'mutex'), { workerData });
  onTestFinished(() => worker.terminate());
  return worker;
}

async function heldByWorker() {
  const mutex = new Mutex(new SharedArrayBuffer(12));
  const worker = start({ job: 'hold', buffer: mutex.buffer });
  await once(worker, 'message');
  return { mutex, worker, holder: worker.threadId };
}

it('lets one thread in at a time', async () => {
  const buffer = new SharedArrayBuffer(12);
  const workers = [1, 2, 3, 4].map(() => start({ job: 'count', buffer, rounds: 50_000 }));
  await Promise.all(workers.map((worker) => once(worker, 'exit')));
  expect([...new Int32Array(buffer)]).toEqual([0, 200_000, 0]);
});

it('names its holder, and refuses a second lock or a stray unlock', () => {
  const mutex = new Mutex();
  expect(mutex.owner).toBe(null);
  expect(() => mutex.unlock()).toThrow('does not hold');
  expect(mutex.lock()).toBe(true);
  expect(mutex.owner).toBe(threadId);
  expect(mutex.tryLock()).toBe(false);
  expect(() => mutex.lock()).toThrow('not reentrant');
  mutex.unlock();
  expect(mutex.tryLock()).toBe(true);
});

it('times out while another thread holds it', async () => {
  const { mutex, holder } = await heldByWorker();
  const startMs = performance.now();
  expect([mutex.tryLock(), mutex.lock(0), mutex.lock(-1), mutex.lock(50)]).toEqual([
    false,
    false,
    false,
    false,
  ]);
  expect(performance.now() - startMs).toBeGreaterThanOrEqual(49);
  expect(() => mutex.unlock()).toThrow('does not hold');
  expect(mutex.owner).toBe(holder);
});

it('is inherited from a killed thread, and then goes to those who waited', async () => {
  const { mutex, worker, holder } = await heldByWorker();
  const waiter = start({ job: 'count', buffer: mutex.buffer, rounds: 1 });
  await once(waiter, 'online');
  await worker.terminate();
  expect(() => mutex.inheritFrom(worker.threadId)).toThrow('before the worker exits');
  expect(mutex.inheritFrom(holder + 100)).toBe(false);
  expect(mutex.inheritFrom(holder)).toBe(true);
  expect(mutex.owner).toBe(threadId);
  mutex.unlock();
  await once(waiter, 'exit');
  expect(new Int32Array(mutex.buffer)[1]).toBe(1);
});

it('has one heir, however many try', async () => {
  const { mutex, worker, holder } = await heldByWorker();
  await worker.terminate();
  const heirs = [1, 2, 3].map(() => start({ job: 'inherit', buffer: mutex.buffer, deadThreadId: holder }));
  const answers = await Promise.all(heirs.map((heir) => once(heir, 'message')));
  expect(answers.flat().sort()).toEqual([false, false, true]);
});

it('keeps neighbours in one buffer apart', () => {
  const buffer = new SharedArrayBuffer(2 * Mutex.BYTE_LENGTH);
  new Mutex(buffer).lock();
  expect([new Mutex(buffer).tryLock(), new Mutex(buffer, Mutex.BYTE_LENGTH).tryLock()]).toEqual([
    false,
    true,
  ]);
});

it('refuses wrong arguments', () => {
  expect(() => new Mutex(new ArrayBuffer(4))).toThrow('SharedArrayBuffer');
  for (const offset of [-4, 2, 8, Number.NaN]) {
    expect(() => new Mutex(new SharedArrayBuffer(8), offset)).toThrow('multiple of 4');
  }
  for (const timeout of [Number.NaN, '5', {}])
    expect(() => new Mutex().lock(timeout)).toThrow('milliseconds');
  expect(() => new Mutex().inheritFrom(threadId)).toThrow('another thread');
});
