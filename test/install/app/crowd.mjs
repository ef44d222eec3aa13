// Threads crowd a small buffer with numbered records, and one more is killed while it appends.
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { attach, createProducer } from 'millrace';

if (isMainThread) {
  const [brokers, topic, count, compression] = process.argv.slice(2);
  const producer = createProducer({ brokers, compression, bufferBytes: 1 << 18 });
  const start = (name, records) =>
    new Worker(new URL(import.meta.url), { workerData: { handle: producer.handle, topic, name, records } });
  const victim = start('victim', Infinity);
  const finished = ['a', 'b', 'c'].map((name) => once(start(name, Number(count)), 'exit'));
  await once(victim, 'message');
  await victim.terminate();
  await Promise.all(finished);
  const { failed, unknown } = await producer.close();
  if (failed + unknown > 0) throw new Error(`${failed + unknown} records failed.`);
} else {
  const { handle, topic, name, records } = workerData;
  const writer = (await attach(handle)).topic(topic);
  for (let n = 0; n < records; n++) {
    const message = { key: `${name} ${n % 7}`, value: `${n}`.padEnd(n % 300), headers: { n: `${n}` } };
    while (!writer.tryAppend(message)) await writer.ready();
    if (n === 1000) parentPort.postMessage('busy');
  }
}
