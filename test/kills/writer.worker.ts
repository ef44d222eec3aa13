import { parentPort, workerData } from 'node:worker_threads';
import { attach, createProducer } from 'millrace';
import { appendNumbered, counters, numbered } from './numbered';

const { job, handle, accepted, writer, count, options } = workerData;
const tell = (message) => parentPort.postMessage(message);
const freeze = () => Atomics.wait(counters(1), 0, 0);
const outcomeOf = (promise) =>
  promise.then(
    () => 'resolved',
    ({ code, written }) => `${code} ${written}`,
  );

const producer = options
  ? createProducer(options)
  : await attach(handle, workerData.hasOnError ? { onError: freeze } : {});
const topic = producer.topic(workerData.topic);
const sendAll = () => Array.from({ length: count }, (_, number) => topic.send(numbered(writer, number)));

const jobs = {
  append: () => appendNumbered(topic, accepted, writer, count),

  /** Says so when it has appended `count`, and carries on. */
  appendForEver: () =>
    appendNumbered(topic, accepted, writer, Infinity, (done) => done === count && tell('busy')),

  runOutOfMemory() {
    const leak = [];
    appendNumbered(topic, accepted, writer, Infinity, (done) => leak.push(new Array(200).fill(done)));
  },

  exit() {
    jobs.append();
    process.exit(3);
  },

  throw() {
    jobs.append();
    throw new Error('Thrown on purpose.');
  },

  appendAndFreeze() {
    jobs.append();
    tell('freezing');
    freeze();
  },

  sendAndFreeze() {
    sendAll();
    tell('freezing');
    freeze();
  },

  /** The records are of one size. A smaller one could be granted room, which would take the thread off the queue. */
  fillAndFreeze() {
    for (let sent = 0; sent < count; sent++) topic.send({ partition: 0, value: Buffer.alloc(100) });
    tell('freezing');
    freeze();
  },

  sendAndExit() {
    sendAll();
    process.exit();
  },

  create() {
    parentPort.on('message', () => process.exit());
    tell(producer.handle);
  },

  /** Starts each kind of call that waits, and tells how they end. */
  async wait() {
    const calls = [topic.send({ value: 'in the buffer' }), producer.flush()];
    while (topic.tryAppend({ value: Buffer.alloc(10_000) }));
    calls.push(topic.ready(), topic.send({ value: Buffer.alloc(10_000) }));
    const outcomes = Promise.all(calls.map(outcomeOf));
    tell('waiting');
    tell([...(await outcomes), await outcomeOf(topic.send({ value: 'too late' }))]);
  },

  async blockInAppend() {
    tell(await outcomeOf((async () => appendNumbered(topic, accepted, writer))()));
  },

  async blockInFlush() {
    topic.appendSync({ value: 'in the buffer' });
    tell('blocking');
    tell(await outcomeOf((async () => producer.flushSync({ timeoutMs: workerData.timeoutMs }))()));
  },
};

await jobs[job]();
