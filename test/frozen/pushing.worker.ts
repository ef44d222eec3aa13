import { once } from 'node:events';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { attach, createProducer } from 'millrace';
import { appendNumbered, counters, numbered } from '../kills/numbered';

/** A process with three writers that push as hard as they may, one in each style, until told to stop. */
const {
  options,
  handle,
  writer = 0,
  accepted = counters(3),
  phase = counters(1),
} = workerData ?? JSON.parse(process.argv[2]);
const producer = handle ? await attach(handle) : createProducer(options);
const topic = producer.topic('frozen');
const [WAITING, PUSHING, STOPPED] = [0, 1, 2];
const isStopped = () => Atomics.load(phase, 0) === STOPPED;

/** Never awaits its sends. One that is refused is made again on the next turn of the loop. */
async function sendWithoutWaiting() {
  const refusals = [];
  const onError = (error) => {
    if (error.code !== 'BUFFER_FULL') throw error;
    refusals.push(error);
  };
  while (!isStopped()) {
    for (let burst = 0; burst < 2000; burst++) {
      topic.send(numbered(writer, accepted[writer])).catch(onError);
      // A refusal is known one microtask later.
      await null;
      if (refusals.pop()) break;
      accepted[writer]++;
    }
    await new Promise((resolve) => setTimeout(resolve));
  }
}

async function appendWhenReady() {
  while (!isStopped()) {
    if (topic.tryAppend(numbered(writer, accepted[writer]))) accepted[writer]++;
    else await topic.ready();
  }
}

function appendBlocking() {
  while (!isStopped()) appendNumbered(topic, accepted, writer, accepted[writer] + 1);
}

async function serveParent() {
  const workers = [1, 2].map(
    (writer) =>
      new Worker(new URL(import.meta.url), {
        workerData: { handle: producer.handle, writer, accepted, phase },
      }),
  );
  await topic.partitions();
  while (producer.stats().threads < 3) await new Promise((resolve) => setTimeout(resolve, 5));
  let [lastTurnMs, longestTurnMs] = [0, 0];
  const sample = () => {
    // Refused sends are garbage, of which V8 lets tens of MiB pile up. The pause for this is not the producer's.
    globalThis.gc();
    lastTurnMs = performance.now();
    const { buffer } = producer.stats();
    process.send({ rss: process.memoryUsage.rss(), longestTurnMs, buffer, accepted: [...accepted] });
    longestTurnMs = 0;
  };
  sample();
  await once(process, 'message');

  lastTurnMs = performance.now();
  setInterval(() => {
    longestTurnMs = Math.max(longestTurnMs, performance.now() - lastTurnMs);
    lastTurnMs = performance.now();
  }, 1).unref();
  process.on('message', (order) => (order === 'stop' ? Atomics.store(phase, 0, STOPPED) : sample()));
  Atomics.store(phase, 0, PUSHING);
  Atomics.notify(phase, 0);
  await Promise.all([sendWithoutWaiting(), ...workers.map((worker) => once(worker, 'exit'))]);
  await producer.flush();
  sample();
  process.channel.unref();
}

if (isMainThread) await serveParent();
else {
  Atomics.wait(phase, 0, WAITING);
  await (writer === 1 ? appendWhenReady() : appendBlocking());
}
