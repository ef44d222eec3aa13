import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { errorOf, fill, KIB, SMALL_BUFFER, setUp, setUpFull } from './fixture';

const numbered = (count, fields = () => ({})) =>
  Array.from({ length: count }, (_, n) => ({ value: `${n}`, ...fields(n) }));
const keyed = (n) => ({ key: `key ${n >> 2}` });
const DENIED = 'TOPIC_AUTHORIZATION_FAILED';

function setUpSpool(options = {}, brokerOptions = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'millrace-runs-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return setUp({ spool: { directory }, ...options }, brokerOptions);
}

describe('sendBatch', () => {
  it.for([
    ['are staged', {}, false],
    ['go straight to their partitions', {}, true],
    ['wait for room', { bufferBytes: SMALL_BUFFER }, true],
    ['wait for a partitioner', { partitioner: ({ message }) => Number(message.value) % 3 }, false],
  ])('gives each its own delivery when its records %s', async ([, options, isKnown]) => {
    const { broker, producer, logs } = await setUp(options, { brokers: 2, partitions: 3 });
    if (isKnown) await Promise.all([logs.partitions(), producer.topic('other').partitions()]);
    const records = numbered(20_000, (n) => ({
      ...keyed(n),
      topic: n % 7 ? 'logs' : 'other',
      timestamp: 1e12 + n,
    }));
    const deliveries = await producer.sendBatch(records);
    const stored = ['logs', 'other'].flatMap((topic) =>
      broker
        .records(topic)
        .map(({ value, partition, offset, timestamp }) => [
          Number(`${value}`),
          { topic, partition, offset, timestamp },
        ]),
    );
    expect(stored.sort((a, b) => a[0] - b[0]).map(([, delivery]) => delivery)).toEqual(deliveries);
  });

  it('keeps long texts whole while they wait, and counts them by their bytes', async () => {
    const { faults, logs, values, filled } = await setUpFull({ maxWaitingBytes: 20_000 }, { partitions: 1 });
    const texts = [...'一二三四五'].map((char) => char.repeat(1000));
    const messages = texts.map((value) => ({ value }));
    const calls = [logs.sendBatch(messages), logs.send(messages[0])];
    expect((await errorOf(logs.sendBatch(messages.slice(3)))).code).toBe('BUFFER_FULL');
    faults.resume();
    await Promise.all(calls);
    expect(values().slice(filled)).toEqual([...texts, texts[0]]);
  });

  it('refuses a text whose bytes, unlike its characters, are too many', async () => {
    const { logs } = await setUp({ maxRequestBytes: 2048 });
    const { outcomes } = await errorOf(
      logs.sendBatch([{ value: 'a'.repeat(1000) }, { value: 'é'.repeat(1000) }]),
    );
    expect(outcomes).toMatchObject([{ offset: 0 }, { code: 'RECORD_TOO_LARGE' }]);
  });

  it('counts for little more than its bytes while it waits', async () => {
    const { faults, logs } = await setUpFull({ maxWaitingBytes: 2 ** 20 });
    const calls = [0, 1].map(() => logs.sendBatch(numbered(7000)));
    faults.resume();
    expect((await Promise.all(calls)).flat()).toHaveLength(14_000);
  });

  it('leaves a part of maxPendingSends to others, though its topic is not yet known to be missing', async () => {
    const { producer, logs } = await setUp(
      { maxPendingSends: 80, onError() {} },
      { topics: ['logs'], autoCreateTopics: false },
    );
    await logs.partitions();
    const stuck = errorOf(producer.topic('typo').sendBatch(numbered(200)));
    expect(await logs.sendBatch(numbered(3))).toHaveLength(3);
    expect(await errorOf(logs.sendBatch(numbered(200)))).toMatchObject({
      code: 'BUFFER_FULL',
      written: 'no',
    });
    await producer.close({ timeoutMs: 0 });
    expect((await stuck).code).toBe('CLOSED');
  });
});

describe('persistBatch', () => {
  it('resolves once its records are in the spool, and leaves their later failure to onError', async () => {
    const onError = vi.fn();
    const { faults, producer, logs } = await setUpSpool({ onError }, { partitions: 3 });
    await logs.partitions();
    faults.pause();
    expect(await logs.persistBatch(numbered(50, keyed))).toBeUndefined();
    expect(producer.stats().spool.records).toBe(50);
    faults.failProduce({ error: 'MESSAGE_TOO_LARGE', times: Infinity });
    faults.resume();
    await eventually(() => expect(onError.mock.calls.flatMap(([, records]) => records)).toHaveLength(50));
  });

  it('does not wait out a linger', async () => {
    const { producer, logs } = await setUpSpool({ lingerMs: 600_000 });
    await logs.partitions();
    await logs.persistBatch(numbered(3));
    const { records } = producer.stats();
    expect(records.pending + records.delivered).toBe(3);
  });

  it('awaits the acknowledgement with no spool, and names the records that failed', async () => {
    const { faults, producer, values } = await setUp({ onError() {} });
    faults.failProduce({ topic: 'denied', error: DENIED, times: Infinity });
    producer.topic('denied').tryAppend({ value: 'of another call' });
    await producer.persistBatch([{ topic: 'logs', value: 'a' }]);
    expect(values()).toEqual(['a']);
    const records = [
      ['denied', 'b'],
      ['logs', 'c'],
      ['logs', 4],
    ].map(([topic, value]) => ({ topic, value }));
    expect(await errorOf(producer.persistBatch(records))).toMatchObject({
      code: 'PARTIAL_FAILURE',
      failures: [
        { index: 0, error: { kafkaError: DENIED } },
        { index: 2, error: { code: 'INVALID_RECORD' } },
      ],
    });
    expect(values()).toEqual(['a', 'c']);
  });
});

it("topic.persist answers for its own topic's records alone", async () => {
  const { faults, producer, logs } = await setUp({ onError() {} });
  const denied = producer.topic('denied');
  faults.failProduce({ topic: 'denied', error: DENIED, times: Infinity });
  denied.tryAppend({ value: 'a' });
  await eventually(() => expect(producer.stats().records.failed).toBe(1));
  logs.tryAppend({ value: 'b' });
  await logs.persist();
  expect((await errorOf(denied.persist())).kafkaError).toBe(DENIED);
});

it('sends whose deadlines have passed leave maxPendingSends to others', async () => {
  const { producer } = await setUp(
    { maxPendingSends: 80, onError() {} },
    { topics: ['new'], autoCreateTopics: false },
  );
  const typo = producer.topic('typo');
  for (let round = 0; round < 5; round++) {
    const calls = numbered(20).map((message) => typo.send(message, { timeoutMs: 1 }));
    calls.push(typo.sendBatch(numbered(20), { timeoutMs: 1 }));
    for (const error of await Promise.all(calls.map(errorOf))) expect(error.code).toBe('TIMEOUT');
  }
  expect(await producer.send({ topic: 'new', value: 'a' })).toMatchObject({ offset: 0 });
});

describe.for([
  ['no spool', setUp],
  ['a spool', setUpSpool],
])('an async onError, with %s', ([, setUpWith]) => {
  it('sends its dead letters one after another while the producer closes', async () => {
    async function onError(_, records) {
      for (const { value } of records) await producer.send({ topic: 'dead', value });
    }
    const { faults, producer, logs, values } = await setUpWith({ onError }, { partitions: 1 });
    faults.failProduce({ topic: 'logs', error: 'INVALID_RECORD', times: Infinity });
    logs.tryAppendMany(numbered(5));
    await producer.close();
    expect(values('dead').sort()).toEqual([...'01234']);
  });
});

it('an async onError may await the close', async () => {
  const onClosed = vi.fn();
  const { faults, producer, logs } = await setUp({ onError: async () => onClosed(await producer.close()) });
  faults.failProduce({ error: 'INVALID_RECORD', times: Infinity });
  logs.tryAppend({ value: 'a' });
  await eventually(() => expect(onClosed).toHaveBeenCalledWith({ delivered: 0, failed: 1, unknown: 0 }), {
    timeout: 50_000,
  });
});

describe('onSettled', () => {
  it('runs once for the records that a call took, and not for a call that took none', async () => {
    const { faults, producer, logs } = await setUp({ bufferBytes: SMALL_BUFFER });
    await logs.partitions();
    faults.pause();
    const receipts = [];
    const listener = { onSettled: (receipt) => receipts.push(receipt) };
    const messages = Array(200).fill({ value: KIB });
    const to = logs.tryAppendMany(messages, 3, listener);
    fill(logs);
    expect(logs.tryAppendMany(messages, to, listener)).toBe(to);
    faults.resume();
    await producer.flush();
    expect(to).toBeLessThan(200);
    expect(receipts).toEqual([{ from: 3, to, failures: [] }]);
  });

  it.for(['none', 'gzip'])(
    'gets the failed records in place of onError, with compression %s',
    async (compression) => {
      const onError = vi.fn();
      const { faults, logs } = await setUp({ onError, compression }, { partitions: 2 });
      faults.failProduce({ partition: 1, error: DENIED, times: Infinity });
      const messages = numbered(300, (n) => ({ partition: n % 5 < 2 ? 1 : 0 }));
      const { failures } = await new Promise((onSettled) => logs.tryAppendMany(messages, 1, { onSettled }));
      const expected = [...messages.keys()].filter((n) => n > 0 && n % 5 < 2);
      expect(
        failures.map(({ index, error, record }) => [index, error.kafkaError, `${record.value}`]),
      ).toEqual(expected.map((n) => [n, DENIED, `${n}`]));
      expect(onError).not.toHaveBeenCalled();
    },
  );

  it('names each slice that fails', async () => {
    const { faults, logs } = await setUp();
    await logs.partitions();
    faults.failProduce({ error: DENIED, times: Infinity });
    const starts = Int32Array.from({ length: 600 }, (_, n) => n);
    const slices = { source: Uint8Array.from(starts), starts, ends: starts.map((n) => n + 1) };
    const { failures } = await new Promise((onSettled) =>
      logs.tryAppendSlices(slices, 10, 590, { onSettled }),
    );
    expect(failures.map(({ index, record }) => [index, record.value[0]])).toEqual(
      [...starts.slice(10, 590)].map((n) => [n, n % 256]),
    );
  });
});

it.for([
  ['send', (topic, message) => topic.send(message)],
  ['sendBatch', (topic, message) => topic.sendBatch([message])],
  ['persistBatch', (topic, message) => topic.persistBatch([message])],
  ['tryAppend', (topic, message) => topic.tryAppend(message)],
  ['tryAppendMany', (topic, message) => topic.tryAppendMany([message])],
  ['tryAppendSlices', (topic, message) => topic.tryAppendSlices(message)],
  ['appendSync', (topic, message) => topic.appendSync(message)],
  ['producer.send', (_, message, producer) => producer.send(message)],
])('%s gives a coded error for a getter that throws', async ([, send]) => {
  const { producer, logs } = await setUp();
  const cause = new Error('not loaded');
  const message = new Proxy(
    {},
    {
      get() {
        throw cause;
      },
    },
  );
  expect(await errorOf(() => send(logs, message, producer))).toMatchObject({
    code: 'INVALID_RECORD',
    written: 'no',
    cause,
  });
  expect(producer.stats().records.refused).toBe(1);
});
