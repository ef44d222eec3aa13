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
  /** Each round's outcomes are already in the port when the last round's have been handled. */
  async everBehind() {
    await logs.partitions();
    const pause = new Int32Array(new SharedArrayBuffer(4));
    let turns = 0;
    let hasTurned = false;
    for (let round = 1; round <= 20; round++) {
      const sent = logs.sendBatch(Array(200).fill({ value: 'a' }));
      while (producer.stats().records.delivered < round * 200) Atomics.wait(pause, 0, 0, 1);
      Atomics.wait(pause, 0, 0, 10);
      hasTurned = false;
      setImmediate(() => {
        hasTurned = true;
      });
      await sent;
      if (hasTurned) turns++;
    }
    return turns;
  },
};
parentPort.postMessage(await jobs[job]());
