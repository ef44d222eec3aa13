import { deepStrictEqual } from 'node:assert/strict';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { errorOf, setUp } from './fixture';

/** Enough for the same headers to be encoded once and then copied. */
const MANY = 20;
const contentOf = ({ partition, key, value, headers, timestamp }) => ({
  partition,
  key,
  value,
  headers,
  timestamp,
});

it.for(['murmur2', 'crc32'])('stores what the long way does, with %s', async (partitioner) => {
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

it('reads each field of a message once, whichever way it goes', async () => {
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
