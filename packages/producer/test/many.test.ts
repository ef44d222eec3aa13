import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { errorOf, KIB, SMALL_BUFFER, setUp, setUpFull } from './fixture';

const lines = (count) => Array.from({ length: count }, (_, index) => Buffer.from(`line ${index}`));
const messagesOf = (values) => values.map((value) => ({ value }));

/** The values in one buffer, a byte apart. */
function slicesOf(values, spareBytes = 64) {
  const source = Buffer.concat([
    ...values.flatMap((value) => [value, Buffer.of(10)]),
    Buffer.alloc(spareBytes),
  ]);
  const starts = new Int32Array(values.length);
  for (let index = 1; index < values.length; index++)
    starts[index] = starts[index - 1] + values[index - 1].length + 1;
  return { source, starts, ends: starts.map((start, index) => start + values[index].length) };
}

it('tryAppendMany and tryAppendSlices store what tryAppend does, whatever the bytes, sizes and fields', async () => {
  const { broker, producer } = await setUp(
    { bufferBytes: 4 * SMALL_BUFFER, batchBytes: 20_000 },
    { partitions: 2 },
  );
  const names = ['singles', 'many', 'slices'];
  const [singles, many, sliced] = names.map((name) => producer.topic(name));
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
    headers: fc.constantFrom(undefined, { é: 'ü', none: null }, [['long', Buffer.alloc(1000, 'h')]]),
  });
  for (const { values, spareBytes, ...fields } of fc.sample(group, { seed: 6, numRuns: 60 })) {
    const messages = values.map((value) => ({ ...fields, value }));
    const slices = { ...slicesOf(values, spareBytes), ...fields };
    for (const message of messages) while (!singles.tryAppend(message)) await singles.ready();
    for (
      let next = many.tryAppendMany(messages);
      next < values.length;
      next = many.tryAppendMany(messages, next)
    )
      await many.ready();
    for (
      let next = sliced.tryAppendSlices(slices);
      next < values.length;
      next = sliced.tryAppendSlices(slices, next)
    )
      await sliced.ready();
  }
  await producer.flush();
  const [expected, ...found] = names.map((name) =>
    broker.records(name).map(({ value, ...rest }) => JSON.stringify([value.toString('hex'), rest])),
  );
  expect(found).toEqual([expected, expected]);
  expect(producer.stats().records).toMatchObject({ delivered: 3 * expected.length, pending: 0, refused: 0 });
});

describe('tryAppendMany', () => {
  it('takes one lock for a run, and places keys as tryAppend does', async () => {
    const { broker, producer, logs } = await setUp({ lingerMs: 60_000 }, { partitions: 5 });
    await logs.partitions();
    logs.tryAppend({ key: 'hot', value: '' });
    const before = producer.stats().locks.acquisitions;
    expect(logs.tryAppendMany(Array(20).fill({ key: 'hot', value: '' }))).toBe(20);
    expect(producer.stats().locks.acquisitions - before).toBe(1);
    const messages = Array.from({ length: 300 }, (_, n) => ({ key: `${n >> 2}`, value: 'many' }));
    logs.tryAppendMany(messages);
    for (const { key } of messages) logs.tryAppend({ key, value: 'one' });
    await producer.flush();
    const placed = (kind) =>
      broker
        .records('logs')
        .filter(({ value }) => String(value) === kind)
        .map(({ key, partition }) => `${key} ${partition}`);
    expect(placed('many')).toEqual(placed('one'));
  });

  it.each([
    [{ value: 5 }, 'INVALID_RECORD'],
    [null, 'INVALID_RECORD'],
    [{ value: '', partition: 9 }, 'INVALID_PARTITION'],
    [{ value: KIB }, 'RECORD_TOO_LARGE'],
  ])('stops before %j, and throws only when it is first', async (bad, code) => {
    const { producer, logs, values } = await setUp({ maxRequestBytes: 1024 });
    await logs.partitions();
    const messages = [...messagesOf(lines(70)), bad, { value: 'after' }];
    expect(logs.tryAppendMany(messages)).toBe(70);
    expect(await errorOf(() => logs.tryAppendMany(messages, 70))).toMatchObject({ code, written: 'no' });
    expect(logs.tryAppendMany(messages, 71)).toBe(72);
    await producer.flush();
    expect(values()).toEqual([...lines(70).map(String), 'after']);
    expect(producer.stats().records.refused).toBe(1);
  });

  it.each([
    [['text'], 'INVALID_RECORD'],
    [[[], 1], 'INVALID_OPTION'],
    [[[], -1], 'INVALID_OPTION'],
    [[[], 0, {}], 'INVALID_OPTION'],
  ])('refuses the arguments %j', async (given, code) => {
    const { logs } = await setUp();
    expect(await errorOf(() => logs.tryAppendMany(...given))).toMatchObject({ code });
  });

  it('calls back for each accepted record, and tells interceptors of every record that they saw', async () => {
    let [seen, heard] = [0, 0];
    const interceptors = [{ onSend: () => void seen++, onOutcome: () => heard++ }];
    const { faults, producer, logs } = await setUp({ bufferBytes: SMALL_BUFFER, interceptors });
    await logs.partitions();
    faults.pause();
    const onOutcome = vi.fn();
    const taken = logs.tryAppendMany(Array(1000).fill({ value: 'x'.repeat(100) }), 0, onOutcome);
    expect(taken).toBeLessThan(1000);
    expect(heard).toBe(seen - taken);
    faults.resume();
    await producer.flush();
    expect(onOutcome.mock.calls.map(([, { offset }]) => offset)).toEqual([...Array(taken).keys()]);
    expect(heard).toBe(seen);
  });

  it.each([10, 2000])(
    'lets a serializer reuse its buffer of %i bytes, and send from inside',
    async (bytes) => {
      const { producer, values } = await setUp();
      const shared = Buffer.alloc(bytes);
      const inner = producer.topic('inner');
      const valueSerializer = (letter) =>
        inner.tryAppendMany(messagesOf([letter, letter])) && shared.fill(letter);
      expect(producer.topic('logs', { valueSerializer }).tryAppendMany(messagesOf([...'abc']))).toBe(3);
      await producer.flush();
      expect([values(), values('inner')]).toEqual([
        [...'abc'].map((letter) => letter.repeat(bytes)),
        [...'aabbcc'],
      ]);
    },
  );

  it('does not overtake a send that waits, and is refused once closing', async () => {
    const { logs, producer, faults, values } = await setUpFull();
    const waiting = logs.send({ value: 'waiting', partition: 0 });
    expect(logs.tryAppendMany(messagesOf(lines(3)))).toBe(0);
    faults.resume();
    await waiting;
    await producer.close();
    expect(await errorOf(() => logs.tryAppendMany(messagesOf(lines(3))))).toMatchObject({ code: 'CLOSED' });
    expect(values().at(-1)).toBe('waiting');
  });
});

describe('tryAppendSlices', () => {
  it.each([
    [-1, 3],
    [5, 3],
    [0, 500],
  ])('stops before a slice from %i to %i', async (start, end) => {
    const { logs, producer, values } = await setUp();
    const slices = { ...slicesOf(lines(2)), starts: Int32Array.of(0, start), ends: Int32Array.of(6, end) };
    expect(logs.tryAppendSlices(slices)).toBe(1);
    expect(await errorOf(() => logs.tryAppendSlices(slices, 1))).toMatchObject({ code: 'INVALID_RECORD' });
    await producer.flush();
    expect(values()).toEqual(['line 0']);
  });

  it('keeps to its range, and passes each value to interceptors', async () => {
    const onSend = (record) => ({ ...record, value: `${Buffer.from(record.value)}!` });
    const { logs, producer, values } = await setUp({ interceptors: [{ onSend }] });
    expect(logs.tryAppendSlices(slicesOf(lines(4)), 1, 3)).toBe(3);
    await producer.flush();
    expect(values()).toEqual(['line 1!', 'line 2!']);
  });
});
