import fc from 'fast-check';
import { expect, it } from 'vitest';
import { errorOf, SMALL_BUFFER, setUp, setUpFull } from './fixture';

const APPEND_RUN = Symbol.for('millrace.appendRun');

/** The values in one buffer, a byte apart. */
function runOf(values, spareBytes = 64) {
  const bytes = Buffer.concat([
    ...values.flatMap((value) => [value, Buffer.of(10)]),
    Buffer.alloc(spareBytes),
  ]);
  const starts = new Int32Array(values.length);
  for (let index = 1; index < values.length; index++)
    starts[index] = starts[index - 1] + values[index - 1].length + 1;
  const ends = starts.map((start, index) => start + values[index].length);
  return {
    source: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
    starts,
    ends,
    to: values.length,
  };
}

const lines = (count) => Array.from({ length: count }, (_, index) => Buffer.from(`line ${index}`));
const offer = (topic, fields, values, index = 0, run = runOf(values)) =>
  topic[APPEND_RUN]({ ...fields, value: values[index] }, { ...run, from: index + 1 });

it('stores what tryAppend does, whatever the bytes, sizes, headers and timestamps', async () => {
  const { broker, producer } = await setUp(
    { bufferBytes: 4 * SMALL_BUFFER, batchBytes: 20_000 },
    { partitions: 2 },
  );
  const [runs, singles] = ['runs', 'singles'].map((name) => producer.topic(name));
  // These make NaNs of every kind, at every alignment.
  const pattern = fc.array(fc.constantFrom(0, 1, 0x61, 0x7f, 0xf0, 0xf8, 0xff), {
    minLength: 1,
    maxLength: 19,
  });
  const length = fc.oneof({ arbitrary: fc.nat(200), weight: 60 }, { arbitrary: fc.nat(30_000), weight: 1 });
  const value = fc.tuple(length, pattern).map(([bytes, fill]) => Buffer.alloc(bytes, Buffer.from(fill)));
  const group = fc.record({
    values: fc.array(value, { minLength: 1, maxLength: 120, size: 'max' }),
    spareBytes: fc.nat(40),
    partition: fc.nat(1),
    timestamp: fc.oneof(fc.nat(300), fc.nat(2 ** 31 - 1)).map((ms) => 1_700_000_000_000 + ms),
    headers: fc.constantFrom(undefined, { é: 'ü', none: null }, [['long', 'h'.repeat(200)]]),
  });
  let inRuns = 0;
  for (const { values, spareBytes, ...fields } of fc.sample(group, { seed: 6, numRuns: 150 })) {
    const run = runOf(values, spareBytes);
    for (let index = 0; index < values.length; ) {
      const taken = offer(runs, fields, values, index, run);
      if (taken === 0) await runs.ready();
      else inRuns += taken - 1;
      index += taken;
    }
    for (const value of values) while (!singles.tryAppend({ ...fields, value })) await singles.ready();
  }
  await producer.flush();
  const [found, expected] = ['runs', 'singles'].map((name) =>
    broker.records(name).map(({ value, ...rest }) => JSON.stringify([value.toString('hex'), rest])),
  );
  expect(found).toEqual(expected);
  expect(inRuns).toBeGreaterThan(found.length / 2);
  expect(producer.stats().records).toMatchObject({ delivered: 2 * found.length, pending: 0 });
});

it('takes only the message when each record needs a decision', async () => {
  const { producer, logs } = await setUp();
  const intercepted = (await setUp({ interceptors: [{ onSend: () => {} }] })).logs;
  const values = lines(3);
  expect(offer(logs, { partition: 0 }, values), 'before the metadata').toBe(1);
  await Promise.all([logs.partitions(), intercepted.partitions()]);
  expect(offer(logs, {}, values)).toBe(1);
  expect(offer(logs, { partition: 0, key: 'k' }, values)).toBe(1);
  expect(offer(producer.topic('logs', { partitioner: () => 0 }), {}, values)).toBe(1);
  expect(offer(producer.topic('logs', { valueSerializer: String }), { partition: 0 }, values)).toBe(1);
  expect(offer(intercepted, { partition: 0 }, values)).toBe(1);
});

it('leaves a value that is too large, or outside its buffer, to the next call', async () => {
  const { logs, producer, values } = await setUp({ maxRequestBytes: 1024, lingerMs: 60_000 });
  await logs.partitions();
  const given = [...lines(2), Buffer.alloc(1024)];
  expect(offer(logs, { partition: 0 }, given)).toBe(2);
  expect(await errorOf(() => offer(logs, { partition: 0 }, given, 2))).toMatchObject({
    code: 'RECORD_TOO_LARGE',
  });
  for (const [start, end] of [
    [-1, 3],
    [5, 3],
    [0, 500],
  ]) {
    const run = { ...runOf(lines(2)), starts: Int32Array.of(0, start), ends: Int32Array.of(6, end) };
    expect(offer(logs, { partition: 0 }, given, 0, run)).toBe(1);
  }
  await producer.flush();
  expect(values()).toEqual(['line 0', 'line 1', 'line 0', 'line 0', 'line 0']);
});

it('does not overtake a send that waits, and is refused once closing', async () => {
  const { logs, producer, faults, values } = await setUpFull();
  const waiting = logs.send({ value: 'waiting', partition: 0 });
  expect(offer(logs, { partition: 0 }, lines(3))).toBe(0);
  faults.resume();
  await waiting;
  await producer.close();
  expect(await errorOf(() => offer(logs, { partition: 0 }, lines(3)))).toMatchObject({ code: 'CLOSED' });
  expect(values().at(-1)).toBe('waiting');
});
