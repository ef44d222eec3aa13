// The producer gives each value's bytes back to its serializer, which writes the next value over them.
import { createHook } from 'node:async_hooks';
import { describe, expect, it } from 'vitest';
import { brokerAndProducer } from '../../../../test/support/broker-and-producer';
import { HEADER, serializer } from './serializing';

const textOf = (bytes) => JSON.parse(Buffer.from(bytes).toString('utf8', HEADER.length));
const messagesOf = (values) => values.map((value) => ({ value }));

// The producer copies a short value at once, and refers to a long one until it is in the buffer.
describe.for([20, 2000])('with values of %i characters', (length) => {
  const texts = Array.from({ length: 100 }, (_, index) => `${index} `.repeat(length).slice(0, length));
  const [a, b, c, d] = texts;

  async function setUp(producerOptions = {}, optionsFor = (_) => ({})) {
    const { broker, producer } = await brokerAndProducer(producerOptions, { partitions: 1 });
    const serialize = await serializer('jsonSchema', { type: 'string' });
    const topic = producer.topic('t', { valueSerializer: serialize, ...optionsFor(serialize) });
    async function stored(field = 'value') {
      await producer.flush();
      return broker.records('t').map((record) => textOf(record[field]));
    }
    return { broker, serialize, topic, stored };
  }

  it('reuses the memory of sent values, and never that of a direct call', async () => {
    const { serialize, topic, stored } = await setUp();
    const first = serialize(a);
    for (const value of texts) topic.tryAppend({ value });
    const second = serialize(b);
    expect(second.buffer).toBe(first.buffer);
    expect(second.byteOffset).toBe(2 * first.length);
    const kept = texts.map((value) => topic.tryAppend({ value }) && serialize(value));
    expect([first, second, ...kept].map(textOf)).toEqual([a, b, ...texts]);
    expect(await stored()).toEqual([...texts, ...texts]);
  });

  it('takes a value back once, whatever follows it', async () => {
    const { serialize, topic } = await setUp();
    const kept = serialize(a);
    topic.tryAppend({ value: b });
    for (const key of [1, 2]) expect(() => topic.tryAppend({ key, value: c })).toThrow('keySerializer');
    for (const value of [1, 2]) expect(() => topic.tryAppend({ value })).toThrow('does not fit');
    for (const value of [null, null, c]) topic.tryAppend({ value });
    expect(textOf(kept)).toBe(a);
  });

  it('stores the records of sendBatch and tryAppendMany', async () => {
    const { topic, stored } = await setUp();
    await topic.sendBatch(messagesOf(texts));
    expect(topic.tryAppendMany(messagesOf(texts))).toBe(texts.length);
    expect(await stored()).toEqual([...texts, ...texts]);
  });

  it('stores sends that wait for room, though an async hook sends as the first begins to wait', async () => {
    const { broker, topic, stored } = await setUp({ bufferBytes: 64 * 1024 });
    await topic.partitions();
    broker.faults.pause();
    let filled = 0;
    while (topic.tryAppend({ value: a })) filled++;
    const sends: unknown[] = [];
    let hasSent = false;
    const hook = createHook({
      init(_, type) {
        if (type !== 'Timeout' || hasSent) return;
        hasSent = true;
        sends.push(topic.send({ value: 'inner'.padEnd(length) }));
      },
    }).enable();
    for (const value of texts) sends.push(topic.send({ value }));
    hook.disable();
    expect(sends).toHaveLength(texts.length + 1);
    broker.faults.resume();
    await Promise.all(sends);
    expect((await stored()).slice(filled).sort()).toEqual([...texts, 'inner'.padEnd(length)].sort());
  });

  it('stores a key and a value from one serializer', async () => {
    const { topic, stored } = await setUp({}, (keySerializer) => ({ keySerializer }));
    const keys = [...texts].reverse();
    for (const [index, value] of texts.entries()) topic.tryAppend({ key: keys[index], value });
    expect([await stored('key'), await stored()]).toEqual([keys, texts]);
  });

  it('lets a partitioner keep what it saw', async () => {
    const seen: unknown[] = [];
    const partitioner = ({ value }) => seen.push(value) * 0;
    const { topic, stored } = await setUp({}, () => ({ partitioner }));
    await Promise.all([a, b].map((value) => topic.send({ value })));
    for (const value of [c, d]) topic.tryAppend({ value });
    expect(await stored()).toEqual([a, b, c, d]);
    expect(seen.map(textOf)).toEqual([a, b, c, d]);
  });

  it('lets an interceptor serialize and send', async () => {
    const kept: unknown[] = [];
    function onSend({ value }) {
      if (value === b) topic.tryAppend({ value: d });
      kept.push(serialize(value));
    }
    const { serialize, topic, stored } = await setUp({ interceptors: [{ onSend }] });
    await topic.sendBatch(messagesOf([a, b, c]));
    expect(await stored()).toEqual([d, a, b, c]);
    expect(kept.map(textOf)).toEqual([a, d, b, c]);
  });

  it('lets a proxy of the serializer keep its results', async () => {
    const kept: unknown[] = [];
    const apply = (serialize, _, [value]) => kept[kept.push(serialize(value)) - 1];
    const { topic } = await setUp({}, (serialize) => ({ valueSerializer: new Proxy(serialize, { apply }) }));
    for (const value of texts) topic.tryAppend({ value });
    expect(kept.map(textOf)).toEqual(texts);
  });

  it('lets a toJSON send, whether its own value is then stored or refused', async () => {
    const { serialize, topic, stored } = await setUp();
    const sending = (json) => ({ toJSON: () => topic.tryAppend({ value: b }) && json });
    topic.tryAppend({ value: a });
    topic.tryAppend({ value: sending(c) });
    const kept = serialize(sending(a));
    expect(() => serialize(sending(1))).toThrow('does not fit');
    topic.tryAppend({ value: d });
    expect(textOf(kept)).toBe(a);
    expect(await stored()).toEqual([a, b, c, b, b, d]);
  });

  it('does not reuse the memory of a huge value', async () => {
    const { serialize, topic } = await setUp();
    serialize('x'.repeat(3_000_000));
    topic.tryAppend({ value: a });
    const before = serialize(a);
    for (const value of [b, c]) topic.tryAppend({ value });
    expect(serialize(a).byteOffset).toBe(before.byteOffset + 3 * before.length);
  });
});
