// Four threads write numbered records through a spool, and print how many each has persisted, until they are killed.
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { attach, createProducer } from 'millrace';
import { printLine } from '../support/print-line';

const THREADS = 4;

if (isMainThread) {
  const { options, topic, run } = JSON.parse(process.argv[2]);
  const { handle } = createProducer(options);
  for (let thread = 0; thread < THREADS; thread++)
    new Worker(new URL(import.meta.url), { workerData: { handle, topic, run, thread } });
  printLine('started');
} else {
  const { handle, topic: name, run, thread } = workerData;
  const producer = await attach(handle);
  const topic = producer.topic(name);
  for (let count = 0; ; ) {
    for (const end = count + 1 + (count % 53); count < end; count++) {
      const message = { key: thread === 0 ? null : `key ${count % 64}`, value: `${run} ${thread} ${count}` };
      while (!topic.tryAppend(message)) await topic.ready();
    }
    await producer.persist();
    printLine(`${thread} ${count}`);
  }
}
