import { deepStrictEqual } from 'node:assert/strict';
import { createHook } from 'node:async_hooks';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { errorOf, setUp } from './fixture';

/** Enough records for a batch to be open. */
const MANY = 20;
const contentOf = ({ partition, key, value, headers, timestamp }) => ({
  partition,
  key,
  value,
  headers,
  timestamp,
});

it.for(['murmur2', 'crc32'])('stores the same with a serializer as without, with %s', async (partitioner) => {
  const { broker, producer } = await setUp({ partitioner }, { partitions: 5 });
  const short = producer.topic('short');
  const long = producer.topic('long', { valueSerializer: (value) => value });
  await Promise.all([short.partitions(), long.partitions()]);
  const text = fc.oneof(fc.string({ unit: 'binary', minLength: 1 }), fc.string({ minLength: 1, size: '+1' }));
  const headers = fc.constantFrom(
    undefined,
    null,
    {},
    { a: 'b' },
    { a: 'c' },
    { a: 'b', c: null },
    { c: null, a: 'b' },
    { a: 'b', c: undefined },
    { a: Buffer.from('b') },
    { a: 'é'.repeat(190) },
    Object.create({ a: 'b' }),
    [['a', 'b']],
  );
  const message = fc.record({
    key: fc.oneof(text, fc.uint8Array({ minLength: 1 })),
    value: fc.oneof(text, fc.uint8Array({ maxLength: 450, size: 'max' }), fc.constant(null)),
    partition: fc.constantFrom(undefined, undefined, null, 0, 4),
    timestamp: fc.integer({ min: 1e12, max: 1e12 + 1e5 }),
    headers,
  });
  for (const [each, repeats] of fc.sample(fc.tuple(message, fc.nat(MANY)), { seed: 11, numRuns: 300 })) {
    for (let turn = 0; turn <= repeats; turn++) {
      expect([short.tryAppend(each), long.tryAppend(each)]).toEqual([true, true]);
    }
  }
  await producer.flush();
  const stored = (topic) => broker.records(topic).toSorted((one, other) => one.partition - other.partition);
  deepStrictEqual(stored('short').map(contentOf), stored('long').map(contentOf));
});

it('reads each field of a message once, whichever method sends it', async () => {
  const { producer, logs, values } = await setUp({}, { partitions: 1 });
  await logs.partitions();
  let reads = 0;
  const message = {
    get value() {
      return `${reads++}`.padEnd(reads % 7 === 0 ? 1000 : 100);
    },
  };
  for (let turn = 0; turn < 100; turn++) {
    logs.tryAppend(message);
    logs.appendSync(message);
    void logs.send(message);
    void logs.sendBatch([message, message]);
  }
  await producer.flush();
  expect(values().map(Number)).toEqual([...Array(500).keys()]);
});

it.for([
  ['tryAppend', (topic, message) => topic.tryAppend(message)],
  ['send', (topic, message) => topic.send(message)],
  ['sendBatch', (topic, message) => topic.sendBatch([message])],
])('%s reads each header once, whether or not it repeats', async ([, send]) => {
  const { broker, producer, logs } = await setUp({}, { partitions: 1 });
  await logs.partitions();
  for (const value of ['short', 'long'.repeat(200)]) {
    for (const second of ['d', 'other']) {
      for (let turn = 0; turn < MANY; turn++) logs.tryAppend({ value: 'warm', headers: { a: 'b', c: 'd' } });
      const unread = [second, 'read twice'];
      const headers = {
        a: 'b',
        get c() {
          return unread.shift();
        },
      };
      await send(logs, { value, headers });
      logs.tryAppend({ value, headers: { a: 'b', c: second } });
      await producer.flush();
      const [sent, expected] = broker.records('logs').slice(-2);
      expect(sent.headers).toEqual(expected.headers);
      expect(unread).toEqual(['read twice']);
    }
  }
});

it("gives each record of a batch its own headers, though a later one's getter changes them", async () => {
  const { broker, logs } = await setUp({}, { partitions: 1 });
  await logs.partitions();
  const shared = { tenant: 'a' };
  for (let turn = 0; turn < MANY; turn++) logs.tryAppend({ value: 'warm', headers: shared });
  const messageFor = (tenant) => ({
    value: tenant,
    get headers() {
      return Object.assign(shared, { tenant });
    },
  });
  await logs.sendBatch(['a', 'b'].map(messageFor));
  const [warm, first, second] = broker.records('logs').slice(-3);
  expect(first.headers).toEqual(warm.headers);
  expect(second.headers).not.toEqual(warm.headers);
});

it("fails a batch's record whose getter throws, and does not ask again", async () => {
  const { logs, values } = await setUp({}, { partitions: 1 });
  let reads = 0;
  const message = {
    get value() {
      if (reads++ === 0) throw new Error('not yet');
      return 'second reading';
    },
  };
  const error = await errorOf(logs.sendBatch([{ value: 'before' }, message, { value: 'after' }]));
  expect(error.outcomes[1].message).toContain('not yet');
  expect(values()).toEqual(['before', 'after']);
});

it('gives each its own outcome when an async hook sends during a send', async () => {
  const { producer, logs, values } = await setUp({ lingerMs: 10_000 }, { partitions: 1 });
  await logs.partitions();
  logs.tryAppend({ value: 'warm' });
  const offsets = {};
  const hook = createHook({
    init() {
      hook.disable();
      logs.tryAppend({ value: 'inner' }, (_, { offset }) => Object.assign(offsets, { inner: offset }));
    },
  }).enable();
  const sending = logs.send({ value: 'outer' });
  await producer.flush();
  offsets.outer = (await sending).offset;
  expect(offsets).toEqual({ inner: values().indexOf('inner'), outer: values().indexOf('outer') });
});

it('keeps a record whole when a getter of its headers sends another', async () => {
  const { broker, producer, logs } = await setUp({}, { partitions: 1 });
  await logs.partitions();
  for (let turn = 0; turn < MANY; turn++) logs.tryAppend({ value: 'warm', headers: { a: 'b', c: 'd' } });
  let hasSent = false;
  const headers = {
    get a() {
      for (let turn = 0; turn < MANY && !hasSent; turn++)
        logs.tryAppend({ value: 'inner', headers: { x: 'b', c: 'd' } });
      hasSent = true;
      return 'b';
    },
    c: 'd',
  };
  logs.tryAppend({ value: 'outer', headers });
  await producer.flush();
  const records = broker.records('logs');
  expect(String(records.at(-1).value)).toBe('outer');
  expect(records.at(-1).headers).toEqual(records[0].headers);
});

it.for([
  [{ value: 1 }, 'INVALID_RECORD'],
  [{}, 'INVALID_RECORD'],
  [null, 'INVALID_RECORD'],
  ['text', 'INVALID_RECORD'],
  [{ value: '', key: 1 }, 'INVALID_RECORD'],
  [{ value: '', timestamp: 1.5 }, 'INVALID_RECORD'],
  [{ value: '', headers: ['b'] }, 'INVALID_RECORD'],
  [{ value: '', partition: -1 }, 'INVALID_PARTITION'],
  [{ value: '', partition: '0' }, 'INVALID_PARTITION'],
])('refuses %j even when a batch has room for it', async ([message, code]) => {
  const { producer, logs } = await setUp({ lingerMs: 10_000 }, { partitions: 1 });
  await logs.partitions();
  for (let turn = 0; turn < MANY; turn++) logs.tryAppend({ value: 'warm', headers: { 0: 'b' } });
  expect(await errorOf(() => logs.tryAppend(message))).toMatchObject({ code });
  expect(await errorOf(logs.send(message))).toMatchObject({ code });
  const sending = errorOf(logs.sendBatch([{ value: 'before' }, message, { value: 'after' }]));
  await producer.flush();
  expect((await sending).outcomes).toMatchObject([{ offset: MANY }, { code }, { offset: MANY + 1 }]);
});
