import { AsyncLocalStorage } from 'node:async_hooks';
import { parentPort, workerData } from 'node:worker_threads';
import { attach } from 'millrace';

const { handle, job } = workerData;

const jobs = {
  async blockingInterceptor() {
    let appended = 0;
    const onOutcome = ({ error }) => {
      if (error?.code !== 'INVALID_PARTITION') return;
      for (; appended < 200; appended++) dead.appendSync({ value: Buffer.alloc(1000) });
    };
    const producer = await attach(handle, { interceptors: [{ onOutcome }] });
    const [logs, dead] = [producer.topic('logs'), producer.topic('dead')];
    await Promise.all([logs.partitions(), dead.partitions()]);
    await logs.send({ partition: 9, value: '' }).catch(() => {});
    await producer.flush();
    return appended;
  },
  /** Each level of a runaway recursion tries to append, so the overflow strikes at every depth of an append. */
  async overflowing() {
    const producer = await attach(handle);
    const logs = producer.topic('logs');
    await logs.partitions();
    const result = { accepted: [], offsets: [], overflows: 0 };
    let nextId = 0;
    function recurse() {
      try {
        recurse();
      } catch {
        const id = nextId++;
        result.overflows++;
        const onOutcome = (_, { offset }) => result.offsets.push([id, offset]);
        if (id % 2) logs.tryAppend({ value: `${id}` }, onOutcome);
        else logs.tryAppendMany([{ value: `${id}` }], 0, onOutcome);
        result.overflows--;
        result.accepted[result.accepted.length] = id;
      }
    }
    const enter = (..._padding) => recurse();
    for (let round = 0; round < 40; round++) {
      enter(...Array(round % 16));
      if (round % 2) await producer.flush();
    }
    return result;
  },
  async contexts() {
    const storage = new AsyncLocalStorage();
    const producer = await storage.run('the request that attached', () => attach(handle));
    const seen = [];
    const append = () => producer.topic('logs').tryAppend({ value: '' }, () => seen.push(storage.getStore()));
    append();
    storage.run('another request', () => producer.flushSync());
    append();
    await producer.flush();
    return seen;
  },
};
parentPort.postMessage(await jobs[job]());
