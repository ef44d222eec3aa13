import { parentPort, workerData } from 'node:worker_threads';
import { attach } from 'millrace';

const { handle, job } = workerData;
const producer = await attach(handle);
const logs = producer.topic('logs');

const jobs = {
  /** The sends wait on a thread that never gives its event loop a turn. */
  behindSends() {
    for (let n = 0; n < 1000; n++) void logs.send({ value: `${n}`.padEnd(500) });
    for (let n = 1000; n < 2000; n++) logs.appendSync({ value: `${n}`.padEnd(500) });
    for (let n = 2000; n < 3000; n++) void logs.send({ value: `${n}`.padEnd(500) });
    producer.flushSync();
    return producer.stats().records.delivered;
  },
  spinningWithCallbacks() {
    let outcomes = 0;
    const count = () => outcomes++;
    for (let n = 0; n < 150_000; n++) while (!logs.tryAppend({ value: '' }, count));
    return outcomes;
  },
};
parentPort.postMessage(jobs[job]());
