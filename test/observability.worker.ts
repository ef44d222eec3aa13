// Fills the buffer, and then watches stats() without ever yielding, until the sender has met a failure.
import { parentPort, workerData } from 'node:worker_threads';
import { attach } from 'millrace';

const producer = await attach(workerData);
const topic = producer.topic('t');
while (topic.tryAppend({ value: 'x'.repeat(1000) }));
topic.ready();

const sleeper = new Int32Array(new SharedArrayBuffer(4));
for (;;) {
  const stats = producer.stats();
  if (stats.lastError && stats.brokers[0].state === 'down') parentPort.postMessage(stats);
  Atomics.wait(sleeper, 0, 0, 20);
}
