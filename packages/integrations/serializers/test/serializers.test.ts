import { decode } from '@msgpack/msgpack';
import fc from 'fast-check';
import { json, msgpack } from 'millrace/serializers';
import { expect, it } from 'vitest';
import { brokerAndProducer } from '../../../../test/support/broker-and-producer';

it('writes MessagePack that another decoder reads', () => {
  // That decoder refuses this one key on principle.
  const values = fc.jsonValue().filter((value) => !JSON.stringify(value).includes('__proto__'));
  const roundTrip = fc.property(values, (value) => {
    expect(JSON.stringify(decode(msgpack(value)))).toBe(JSON.stringify(value));
  });
  fc.assert(roundTrip, { seed: 7, numRuns: 300 });
});

it('uses no private extension for repeated shapes, undefined, dates, sets, bytes or wide objects', () => {
  const at = new Date('2024-02-29T12:00:00.123Z');
  const data = { list: [{ a: 1 }, { a: undefined }], at, set: new Set([1]), bytes: Buffer.from([1]) };
  expect(decode(msgpack(data))).toEqual({ ...data, list: [{ a: 1 }, { a: null }], set: [1] });
  expect(decode(msgpack(2n ** 63n), { useBigInt64: true })).toBe(2n ** 63n);
  const wide = Object.fromEntries(Array.from({ length: 70_000 }, (_, i) => [`k${i}`, i]));
  expect(Object.keys(decode(msgpack(wide)))).toHaveLength(70_000);
});

it('refuses an invalid date, and packs the next value whole', () => {
  expect(() => msgpack({ at: new Date('never') })).toThrow(/invalid Date/);
  expect(decode(msgpack({ at: null }))).toEqual({ at: null });
});

it('serializes the keys and values of typed topics, and keeps null a tombstone', async () => {
  const { broker, producer } = await brokerAndProducer();
  const topic = producer.topic('orders', { keySerializer: json, valueSerializer: msgpack });
  const messages = Array.from({ length: 2000 }, (_, id) => ({
    key: { id },
    value: { id, note: 'é'.repeat(id % 50) },
  }));
  await topic.sendBatch([...messages, { key: 0, value: null }]);
  const stored = broker
    .records('orders')
    .map(({ key, value }) => ({ key: JSON.parse(key), value: value && decode(value) }));
  expect(stored).toEqual([...messages, { key: 0, value: null }]);
});

it('refuses what JSON cannot hold, and sends nothing of it', async () => {
  const { producer, values } = await brokerAndProducer();
  const topic = producer.topic('orders', { valueSerializer: json });
  const circular = {};
  circular.self = circular;
  for (const value of [() => {}, Symbol(), 1n, circular]) {
    await expect(topic.send({ value })).rejects.toMatchObject({ code: 'INVALID_RECORD', written: 'no' });
  }
  await topic.send({ value: 'text' });
  expect(values('orders')).toEqual(['"text"']);
});
