import { once } from 'node:events';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import { attach, createProducer } from 'millrace';
import { appendNumbered, counters, numbered } from '../kills/numbered';
import { printLine } from '../support/print-line';

const print = (value) => printLine(JSON.stringify(value));
const {
  steps,
  options,
  count,
  writer = 0,
  handle,
  accepted = counters(4),
} = workerData ?? JSON.parse(process.argv[2]);
const { printsFailures, sendsDeadLetters, listensBy, ...settings } = options ?? {};
const onError = ({ code, written }, records) =>
  print({ code, written, keys: records.map(({ key }) => Buffer.from(key).toString()) });
function sendDeadLetters(_, records) {
  for (const { key } of records) producer.topic('dead').tryAppend({ key, value: null });
}
const creatorsOnError = sendsDeadLetters ? sendDeadLetters : printsFailures && onError;
const producer = handle
  ? await attach(handle, printsFailures ? { onError } : {})
  : createProducer({ ...settings, onError: creatorsOnError });
const topic = producer.topic('exit');

function startWorker(data) {
  const worker = new Worker(new URL(import.meta.url), { workerData: { count, accepted, ...data } });
  return once(worker, 'message').then(() => worker.unref());
}

const startWriters = (steps, options) =>
  Promise.all([1, 2].map((writer) => startWorker({ steps, options, writer, handle: producer.handle })));

/** A program is a list of these. */
const actions = {
  connect: () => topic.partitions(),
  append: () => appendNumbered(topic, accepted, writer, count),
  send() {
    for (let number = 0; number < count; number++) topic.send(numbered(writer, number));
  },
  startWritersThatFreeze: () => startWriters(['append', 'freeze']),
  startWritersThatNeverStop: () => startWriters(['append', 'appendForEver']),
  startWritersThatSend: () => startWriters(['send', 'tellParent']),
  tellParent: () => parentPort.postMessage('appended'),
  freeze() {
    actions.tellParent();
    Atomics.wait(counters(1), 0, 0);
  },
  appendForEver() {
    actions.tellParent();
    appendNumbered(topic, accepted, writer);
  },
  appendInExitListener() {
    process.on('exit', () => {
      actions.append();
      producer.flushSync();
    });
  },
  flushInExitListener: async () => void process.on('exit', () => producer.flushSync()),
  startWritersWithOnErrorThatFreeze: () => startWriters(['append', 'freeze'], { printsFailures: true }),
  flushAndIgnoreFailures: () => producer.flush().catch(() => {}),
  fillStandardError() {
    // Another process that shares the pipe can do the same to it.
    process.stderr._handle.setBlocking(false);
    const { writeSync } = process.getBuiltinModule('node:fs');
    process.prependListener('exit', () => {
      // The parent takes some at first, until its own buffer is full.
      for (let refusals = 0; refusals < 20; ) {
        try {
          writeSync(2, '.'.repeat(4096));
        } catch {
          Atomics.wait(counters(1), 0, 0, ++refusals);
        }
      }
      print('full');
    });
  },
  printAccepted: () => print([...accepted]),
  printSignalListeners: () =>
    print(['SIGTERM', 'SIGINT', 'SIGHUP'].map((name) => process.listenerCount(name))),
  async awaitParent() {
    print('ready');
    await once(process.stdin.resume(), 'end');
  },
  close: () => producer.close(),
  terminate() {
    setInterval(() => {}, 1000);
    process.kill(process.pid, 'SIGTERM');
  },
  becomeProcess1: () => void Object.defineProperty(process, 'pid', { value: 1 }),
  raiseAgainIfAlone() {
    process.on('SIGTERM', function listener() {
      if (process.listenerCount('SIGTERM') > 1) return;
      process.off('SIGTERM', listener);
      actions.append();
      process.kill(process.pid, 'SIGTERM');
    });
  },
  exit: () => process.exit(7),
  throw() {
    setImmediate(() => {
      throw new Error('Thrown on purpose.');
    });
  },
  reject: () => void Promise.reject(new Error('Rejected on purpose.')),
};

if (listensBy) {
  process[listensBy]('SIGTERM', async function listener() {
    const others = process.listeners('SIGTERM').filter((each) => each !== listener).length;
    await new Promise(setImmediate);
    print({ others, pending: producer.stats().records.pending });
    await producer.close();
    process.exit(0);
  });
}

for (const step of steps) {
  const result = actions[step]();
  // Without a promise to wait for, the next step follows in the same tick.
  if (result) await result;
}
