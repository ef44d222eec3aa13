import { Worker } from 'node:worker_threads';
import { Arena } from '@millrace/shared-memory';
import { createProducer } from 'millrace';
import { startBroker } from 'millrace/testing';
import { expect, onTestFinished } from 'vitest';
import { checkPool } from '../../shared-memory/test/rig';
import { eventually } from '../support/eventually';
import { workerFile } from '../support/worker-file';
import { counters, countNumbered } from './numbered';

export const TOPIC = 'numbered';

export async function brokerForTest(options = {}) {
  const broker = await startBroker({ partitions: 4, ...options });
  onTestFinished(() => broker.close());
  return broker;
}

/** Runs a job of `writer.worker.ts`. Its warnings are not printed. */
export function startWorker(workerData, options = {}) {
  const worker = new Worker(workerFile(import.meta.url, 'writer'), { workerData, stderr: true, ...options });
  onTestFinished(() => worker.terminate());
  return worker;
}

/** A broker, and a producer that knows the topic. `failures` collects what reaches its `onError`. */
export async function setUp(options = {}, brokerOptions = {}) {
  const broker = await brokerForTest(brokerOptions);
  const failures = [];
  const onError = (error, records) => failures.push({ error, records });
  const producer = createProducer({ brokers: broker.address, onError, ...options });
  onTestFinished(() => producer.close({ timeoutMs: 0 }));
  await producer.topic(TOPIC).partitions();
  const accepted = counters(2048);
  const start = (job, data = {}, workerOptions = {}) =>
    startWorker({ job, handle: producer.handle, topic: TOPIC, accepted, writer: 1, ...data }, workerOptions);
  return { broker, producer, failures, accepted, start };
}

/** Every block is free, and every count of the pool agrees. */
export async function expectWholePool(producer) {
  await eventually(() => expect(producer.stats().buffer).toMatchObject({ usedBytes: 0, waiters: 0 }));
  checkPool(new Arena(producer.handle.millrace.buffer));
}

/** A writer may be killed after its last record went in and before it could count it. */
export function expectAllAccepted(records, accepted, writers) {
  const counts = countNumbered(records);
  for (const writer of writers) expect([0, 1]).toContain((counts[writer] ?? 0) - accepted[writer]);
}
