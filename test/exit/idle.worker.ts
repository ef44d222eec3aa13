// Sends, and then blocks as a pool worker does between tasks, until the test sets `wake`.
import { parentPort, workerData } from 'node:worker_threads';
import { attach } from 'millrace';

const { handle, wake, topic: name, method, count, bytes = 0, deadline, hasOnError = true } = workerData;
const reported = [];
const onError = (_, records) => reported.push(...records.map(({ key }) => Buffer.from(key).toString()));
const producer = await attach(handle, hasOnError ? { onError } : {});
const topic = producer.topic(name);
const calls = Array.from({ length: count }, (_, key) =>
  topic[method]({ key: String(key), value: Buffer.alloc(bytes) }, deadline),
);
const settled = Promise.allSettled(calls);
parentPort.postMessage('idle');
Atomics.wait(wake, 0, 0);

// An overdue timer runs before the port is read, as after a long computation.
const codes = (await settled).map(({ reason }) => reason?.code);
await producer.flush().catch(() => {});
parentPort.postMessage({ reported, codes });
