import { AsyncLocalStorage } from 'node:async_hooks';
import { parentPort, workerData } from 'node:worker_threads';
import { attach } from 'millrace';

const { handle, job, method } = workerData;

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
  async sendingFromCallbacks() {
    const producer = await attach(handle);
    const logs = producer.topic('logs');
    await logs.partitions();
    const messages = Array.from({ length: 200 }, (_, n) => ({ value: `${n}`.padEnd(400) }));
    const offsets = [];
    let next = 0;
    function sendMore() {
      if (method === 'tryAppendMany') next = logs.tryAppendMany(messages, next, onOutcome);
      else while (next < messages.length && logs.tryAppend(messages[next], onOutcome)) next++;
    }
    function onOutcome(_, { offset }) {
      offsets.push(offset);
      sendMore();
    }
    sendMore();
    // The second call finds unread outcomes.
    const pause = new Int32Array(new SharedArrayBuffer(4));
    while (producer.stats().records.delivered < 16) Atomics.wait(pause, 0, 0, 1);
    sendMore();
    while (offsets.length < messages.length) await producer.flush();
    await producer.flush();
    return offsets;
  },
  async spinningAtTheLimit() {
    const producer = await attach(handle);
    const logs = producer.topic('logs');
    const spin = () => {
      for (let n = 0; n < 20; n++) while (!logs.tryAppend({ value: '' }, () => {}));
      for (let n = 0; n < 20; n++) while (logs.tryAppendMany([{ value: '' }], 0, () => {}) === 0);
    };
    spin();
    await producer.flush();
    await new Promise((resolve) => logs.tryAppend({ value: '' }, () => resolve(spin())));
    await producer.flush();
    return producer.stats().records.delivered;
  },
  async blockingWithOneBuffer() {
    const buffer = Buffer.alloc(1000);
    const producer = await attach(handle, { interceptors: [{ onOutcome: () => buffer.fill('!') }] });
    for (const letter of 'abc') producer.topic('logs').appendSync({ value: buffer.fill(letter) });
    await producer.flush();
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
