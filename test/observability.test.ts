import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { expect, it, onTestFinished } from 'vitest';
import { brokerAndProducer } from './support/broker-and-producer';
import { eventually } from './support/eventually';
import { workerFile } from './support/worker-file';

it('stats() shows a stall and its cause to a thread that never yields', async () => {
  const { broker, producer } = await brokerAndProducer({ bufferBytes: 2 ** 18, onError() {} });
  broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS' });
  await producer.topic('t').sendBatch([{ value: 'a' }, { value: 'b' }]);
  broker.faults.pause();
  const worker = new Worker(workerFile(import.meta.url, 'observability'), { workerData: producer.handle });
  onTestFinished(async () => {
    await worker.terminate();
    await producer.close({ timeoutMs: 0 });
  });
  await eventually(() => producer.stats().buffer.waiters === 1);
  const reported = once(worker, 'message');
  await broker.close();

  const [stats] = await reported;
  expect(stats).toMatchObject({
    state: 'running',
    threads: 2,
    buffer: { capacityBytes: 2 ** 18, waiters: 1 },
    records: { delivered: 2, failed: 0, unknown: 0 },
    brokers: [{ id: 1, host: '127.0.0.1', state: 'down', requestsInFlight: 0 }],
    lastError: { code: 'CONNECTION_FAILED', message: expect.stringContaining(broker.address) },
  });
  const { buffer, records, batches, latencyMs, locks } = stats;
  expect(buffer.usedBytes).toBeGreaterThan(buffer.capacityBytes / 2);
  expect(buffer.usedBytes).toBeGreaterThan(records.pending * 1000);
  expect(locks.acquisitions).toBeGreaterThanOrEqual(records.pending);
  const figures = [buffer.oldestRecordAgeMs, records.pending, batches.bytes, batches.retries, latencyMs.p50];
  expect(Math.min(...figures)).toBeGreaterThan(0);
});

it('the logger hears why a broker was lost, and nothing of the records', async () => {
  const entries = [];
  const logger = (entry) => entries.push(entry);
  const { broker, producer, values } = await brokerAndProducer({ logger });
  broker.faults.dropReplies();
  await producer.send({ topic: 't', key: 'private key', value: 'private value' });
  await eventually(() => entries.some(({ level }) => level === 'warn'));
  expect(entries).toContainEqual({ level: 'warn', message: expect.stringContaining(broker.address) });
  expect(JSON.stringify(entries)).not.toContain('private');
  expect(values('t')).toEqual(['private value']);
});
