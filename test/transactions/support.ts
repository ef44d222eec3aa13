import { randomUUID } from 'node:crypto';
import { on, once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { createProducer } from 'millrace';
import { expect, onTestFinished } from 'vitest';
import { workerFile } from '../support/worker-file';

export const PATIENCE = { timeout: 50_000, interval: 50 };

export function transactionalProducer(kafka, options = {}) {
  const producer = createProducer({
    brokers: kafka.brokers,
    transactionalId: randomUUID(),
    onError() {},
    ...options,
  });
  onTestFinished(() => producer.close({ timeoutMs: 0 }));
  return producer;
}

/** Threads that run the tasks of writer.worker.ts. */
export function startWriters(topic, count) {
  return Array.from({ length: count }, (_, name) => {
    const worker = new Worker(workerFile(import.meta.url, 'writer'), { workerData: { name, topic } });
    onTestFinished(() => worker.terminate());
    async function run(task, details, onStarted) {
      worker.postMessage({ task, ...details });
      for await (const [{ started, result }] of on(worker, 'message')) {
        if (!started) return result;
        onStarted();
      }
    }
    async function end(task) {
      worker.postMessage({ task });
      await once(worker, 'exit');
    }
    return { name, run, end, kill: () => worker.terminate() };
  });
}

export const valuesOf = (label, name, count) =>
  Array.from({ length: count }, (_, index) => `${label} ${name} ${index}`);

export async function readValues(kafka, topic, options) {
  return (await kafka.read(topic, options)).map(({ value }) => String(value));
}

/**
 * What Kafka's own read_committed consumer sees, once every transaction so far is decided. It can read
 * a plain record only when no earlier transaction of that partition is open, so one is sent to each.
 */
export async function committedValues(kafka, topic) {
  const last = randomUUID();
  const producer = createProducer({ brokers: kafka.brokers });
  const partitions = await producer.topic(topic).partitions();
  await producer.sendBatch(partitions.map(({ id }) => ({ topic, partition: id, key: 'last', value: last })));
  await producer.close();
  let records = [];
  await expect
    .poll(async () => {
      records = await kafka.read(topic, { readCommitted: true });
      return records.filter(({ value }) => String(value) === last).length;
    }, PATIENCE)
    .toBe(partitions.length);
  return records.filter(({ key }) => String(key) !== 'last').map(({ value }) => String(value));
}
