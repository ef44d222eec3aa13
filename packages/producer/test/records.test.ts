import { runInNewContext } from 'node:vm';
import { describe, expect, it } from 'vitest';
import { errorOf, setUp } from './fixture';

describe('records', () => {
  it('keeps null, empty, wide text, repeated headers and timestamps apart', async () => {
    const { broker, logs } = await setUp();
    const headers = [
      ['a', '1'],
      ['a', null],
      ['ü', Uint8Array.of(0, 255)],
    ];
    // Once through staging, and once straight to the partition.
    for (const offset of [0, 3]) {
      const sent = await logs.sendBatch([
        { key: '', value: null, timestamp: 0 },
        { key: null, value: '', headers, timestamp: 2 ** 45 },
        { key: '鍵', value: '😀', headers: { skipped: undefined, b: '' }, timestamp: 7 },
      ]);
      expect(sent.map(({ timestamp }) => timestamp)).toEqual([0, 2 ** 45, 7]);
      expect(broker.records('logs').slice(offset)).toMatchObject([
        { key: Buffer.of(), value: null, headers: [], timestamp: 0 },
        {
          key: null,
          value: Buffer.of(),
          headers: headers.map(([name, value]) => [name, value && Buffer.from(value)]),
          timestamp: 2 ** 45,
        },
        { key: Buffer.from('鍵'), value: Buffer.from('😀'), headers: [['b', Buffer.of()]], timestamp: 7 },
      ]);
    }
  });

  it('writes any mix of ASCII and wide text', async () => {
    const { producer, logs, values } = await setUp();
    await logs.partitions();
    const texts = Array.from(
      { length: 3000 },
      (_, n) => 'a'.repeat(n % 70) + ['', '', 'é', '€', '😀'][(n * n) % 5],
    );
    for (const value of texts) expect(logs.tryAppend({ value })).toBe(true);
    await producer.flush();
    expect(values()).toEqual(texts);
  });

  it('takes bytes from another realm, and a Map of headers', async () => {
    const { broker, logs } = await setUp();
    await logs.send({ value: runInNewContext('Uint8Array.of(65)'), headers: new Map([['a', 'b']]) });
    expect(broker.records('logs')).toMatchObject([
      { value: Buffer.from('A'), headers: [['a', Buffer.from('b')]] },
    ]);
  });

  it('stamps a record with the time of the call, also after a burst and a synchronous pause', async () => {
    const { logs } = await setUp();
    await logs.partitions();
    for (let n = 0; n < 100_000; n++) logs.tryAppend({ value: '' });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
    const before = Date.now();
    const { timestamp } = await logs.send({ value: 'late' });
    expect(timestamp).toBeGreaterThanOrEqual(before);
  });

  it.each([
    ['text', 'INVALID_RECORD', /must be an object/],
    [null, 'INVALID_RECORD', /must be an object/],
    [{}, 'INVALID_RECORD', /null for a tombstone/],
    [{ value: { a: 1 } }, 'INVALID_RECORD', /valueSerializer/],
    [{ value: 'a', key: 5 }, 'INVALID_RECORD', /keySerializer/],
    [{ value: 'a', headers: { n: 5 } }, 'INVALID_RECORD', /Header "n"/],
    [{ value: 'a', headers: [{ a: 'b' }] }, 'INVALID_RECORD', /pairs/],
    [{ value: 'a', headers: 'a=b' }, 'INVALID_RECORD', /pairs/],
    [{ value: 'a', timestamp: -1 }, 'INVALID_RECORD', /since 1970/],
    [{ value: 'a', timestamp: new Date(0) }, 'INVALID_RECORD', /since 1970/],
    [{ value: 'a', partition: -1 }, 'INVALID_PARTITION', /0 or more/],
    [{ value: 'a', partition: 1 }, 'INVALID_PARTITION', /partitions 0 to 0/],
    [{ value: 'a'.repeat(5000) }, 'RECORD_TOO_LARGE', /raise maxRequestBytes/],
    [{ value: '€'.repeat(1500) }, 'RECORD_TOO_LARGE', /4504 bytes/],
  ])('refuses bad record %# alone', async (bad, code, message) => {
    const { logs, values } = await setUp({ maxRequestBytes: 4096 });
    const expected = { code, written: 'no', message: expect.stringMatching(message) };
    const staged = [logs.send({ value: '1' }), errorOf(logs.send(bad)), logs.send({ value: '2' })];
    expect((await Promise.all(staged))[1]).toMatchObject(expected);
    expect(await errorOf(logs.send(bad))).toMatchObject(expected);
    expect(await errorOf(() => logs.tryAppend(bad))).toMatchObject(expected);
    const { outcomes } = await errorOf(logs.sendBatch([{ value: '3' }, bad, { value: '4' }]));
    expect(outcomes).toMatchObject([{ offset: 2 }, expected, { offset: 3 }]);
    expect(values()).toEqual(['1', '2', '3', '4']);
  });

  it.each(['', 'a b', '..', 'é', 'a'.repeat(250), undefined])('refuses the topic name %j', async (topic) => {
    const { producer } = await setUp();
    expect(await errorOf(() => producer.topic(topic))).toMatchObject({ code: 'INVALID_TOPIC' });
    expect(await errorOf(producer.send({ topic, value: 'a' }))).toMatchObject({ code: 'INVALID_TOPIC' });
  });

  it('delivers the largest record that it accepts', async () => {
    for (const options of [{}, { bufferBytes: 65_536 }]) {
      const { logs, values } = await setUp(options);
      const { message } = await errorOf(logs.send({ value: Buffer.alloc(2 ** 21) }));
      const value = 'x'.repeat(Number(/limit of (\d+)/.exec(message)[1]) - 5);
      expect(await errorOf(logs.send({ value: `${value}x` }))).toMatchObject({ code: 'RECORD_TOO_LARGE' });
      await Promise.all([logs.send({ value }), logs.send({ value: 'small' }), logs.send({ value })]);
      expect(values()).toEqual([value, 'small', value]);
    }
  });
});

describe('serializers', () => {
  it('may share one scratch buffer, and never see null', async () => {
    const { broker, producer } = await setUp();
    const scratch = Buffer.alloc(1);
    const oneByte = (n) => scratch.fill(n.valueOf());
    const topic = producer.topic('logs', { keySerializer: oneByte, valueSerializer: oneByte });
    await topic.sendBatch([{ key: 1, value: 2 }, { key: 3, value: 4 }, { value: null }]);
    const bytes = broker.records('logs').flatMap(({ key, value }) => [key?.[0], value?.[0]]);
    expect(bytes).toEqual([1, 2, 3, 4, undefined, undefined]);
  });

  it('may send from inside a send', async () => {
    const { broker, producer, logs } = await setUp();
    const valueSerializer = (value) => {
      logs.tryAppend({ key: 'inner key', value: 'inner' });
      return value;
    };
    await producer.topic('logs', { valueSerializer }).send({ key: 'outer key', value: 'outer' });
    expect(broker.records('logs').map(({ key, value }) => `${key}=${value}`)).toEqual([
      'inner key=inner',
      'outer key=outer',
    ]);
  });

  it('are named when they fail', async () => {
    const { producer } = await setUp();
    const thrower = producer.topic('logs', { valueSerializer: JSON.stringify });
    expect(await errorOf(thrower.send({ value: 1n }))).toMatchObject({
      code: 'INVALID_RECORD',
      cause: expect.any(TypeError),
    });
    const late = producer.topic('logs', { valueSerializer: async () => 'a' });
    expect((await errorOf(late.send({ value: 1 }))).message).toMatch(/gave a promise/);
  });
});
