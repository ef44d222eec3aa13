import { parentPort, workerData } from 'node:worker_threads';
import { attach } from 'millrace';

const { name, topic } = workerData;

async function append(records, value) {
  while (!records.tryAppend({ key: value, value })) await records.ready();
}

const TASKS = {
  /** Joins, appends and leaves, and awaits no delivery. */
  async write({ handle, label, count, stays }) {
    const producer = await attach(handle);
    const records = producer.topic(topic);
    for (let index = 0; index < count; index++) await append(records, `${label} ${name} ${index}`);
    if (!stays) await producer.close();
  },

  /** Appends until it is refused, and tells how many records were taken. */
  async writeUntilRefused({ handle, label }) {
    const producer = await attach(handle);
    const records = producer.topic(topic);
    const pause = new Int32Array(new SharedArrayBuffer(4));
    let count = 0;
    try {
      for (; ; count++) {
        await append(records, `${label} ${name} ${count}`);
        if (count === 0) parentPort.postMessage({ started: true });
        if (count % 10 === 9) Atomics.wait(pause, 0, 0, 1);
      }
    } catch (error) {
      await producer.close();
      return { count, code: error.code };
    }
  },

  /** Begins a transaction, and leaves it open. */
  async begin({ handle }) {
    const transaction = await (await attach(handle)).beginTransaction();
    await transaction.send({ topic, value: 'abandoned' });
  },

  exit: () => process.exit(),
  finish: () => parentPort.close(),
};

parentPort.on('message', async ({ task, ...details }) => {
  parentPort.postMessage({ result: await TASKS[task](details) });
});
