import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { KafkaError } from '@millrace/protocol';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { brokerAndProducer } from '../support/broker-and-producer';
import { eventually } from '../support/eventually';
import { workerFile } from '../support/worker-file';
import { append, contentsOf, persistEach, refusedIn, segmentsIn, setUp, upTo } from './support';

const KIB = 1024;
const padded = (values) => values.map((value) => value.padEnd(200));

function catchWarnings() {
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warning.mockRestore());
  return (code) => warning.mock.calls.filter(([, options]) => options.code === code).map(([text]) => text);
}

const runSuccessor = (flags, ...args) =>
  promisify(execFile)(process.execPath, [...flags, workerFile(import.meta.url, 'successor'), ...args]).catch(
    (error) => error,
  );

describe('what an operator can mend', () => {
  it.each([
    'TOPIC_AUTHORIZATION_FAILED',
    'POLICY_VIOLATION',
    'UNKNOWN_SERVER_ERROR',
    'UNSUPPORTED_COMPRESSION_TYPE',
    'INVALID_TOPIC_EXCEPTION',
    'PRODUCER_FENCED',
  ])('keeps the records through %s, and names it', async (error) => {
    const { open, startKafka, errors } = await setUp();
    const { faults, values } = await startKafka();
    const producer = open();
    faults.failProduce({ error, times: Infinity });
    await persistEach(producer, upTo(20));
    await eventually(() => producer.stats().batches.retries > 1);
    expect(producer.stats({ topics: true })).toMatchObject({
      state: 'running',
      lastError: { message: expect.stringContaining(`${error} (${KafkaError[error]})`) },
      topics: [{ lastError: { message: expect.stringContaining(error) } }],
    });
    faults.clear();
    await producer.flush();
    expect([values(), errors]).toEqual([upTo(20), []]);
  });

  it('keeps the records of a missing topic, and warns although there is a log', async () => {
    const warningsOf = catchWarnings();
    const { open, startKafka, errors } = await setUp();
    const { broker, values } = await startKafka({ autoCreateTopics: false });
    const producer = open({ logger() {} });
    await persistEach(producer, upTo(3));
    await eventually(() => warningsOf('BROKER_ERROR').length > 0);
    broker.createTopic('logs');
    await producer.flush();
    expect([values(), errors]).toEqual([upTo(3), []]);
    expect(warningsOf('BROKER_ERROR')).toEqual([
      expect.stringMatching(/"logs".*stay in the spool.*UNKNOWN_TOPIC_OR_PARTITION/),
    ]);
  });
});

it.each([
  ['the same producer', false],
  ['the next one', true],
])('has %s send a batch again that a forgetful broker let a later one pass', async (_, restarts) => {
  catchWarnings();
  const { open, startKafka } = await setUp();
  const { broker, faults, values } = await startKafka({ partitions: 1 });
  let producer = open();
  for (const value of upTo(3)) await producer.topic('logs').send({ value });
  faults.pause();
  for (const [count, value] of ['passed', 'later'].entries()) {
    await producer.topic('logs').persistBatch([{ value }]);
    await eventually(() => producer.stats().brokers.some(({ requestsInFlight }) => requestsInFlight > count));
  }
  faults.forgetProducers();
  faults.failProduce({ error: 'REQUEST_TIMED_OUT' });
  faults.resume();
  await eventually(() => broker.records('logs').length > 3);
  if (restarts) {
    await producer.close({ timeoutMs: 0 });
    producer = open();
  }
  await producer.flush();
  expect(values()).toEqual([...upTo(3), 'later', 'passed']);
});

it('keeps the records that need a missing codec, names it, and delivers the others', async () => {
  const { open, startKafka, address, directory } = await setUp();
  const { faults, values } = await startKafka();
  const first = open({ compression: 'lz4', spool: { sync: false } });
  await first.topic('logs').partitions();
  faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
  await persistEach(first, padded(upTo(30)));
  await first.close({ timeoutMs: 0 });
  faults.clear();
  const { stdout } = await runSuccessor(['--no-addons'], address, directory, 'lacks a codec');
  expect(JSON.parse(stdout)).toMatchObject({
    code: 'COMPRESSION_FAILED',
    message: expect.stringContaining('lz4'),
  });
  await open().flush();
  expect(values()).toEqual(padded(upTo(30)));
});

describe('a record that Kafka will never take', () => {
  it.each(['is killed', 'exits', 'throws', 'rejects'])('is not lost if onError %s', async (way) => {
    const { open, startKafka, address, directory, errors } = await setUp();
    const { faults } = await startKafka({ topics: { logs: 4 } });
    const first = open();
    faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
    await first.persistBatch(upTo(100).map((value) => ({ topic: 'logs', key: value, value })));
    await first.close({ timeoutMs: 0 });
    faults.clear();
    faults.failProduce({ error: 'INVALID_TIMESTAMP', times: Infinity });
    await runSuccessor([], address, directory, way);
    const last = open();
    await last.flush().catch(() => {});
    await last.close();
    const found = [
      ...refusedIn(directory).map(({ value }) => value),
      ...errors.flatMap(({ values }) => values),
    ];
    expect(new Set(found)).toEqual(new Set(upTo(100)));
  });

  async function refusing(options) {
    const parts = await setUp();
    const kafka = await parts.startKafka({ maxMessageBytes: 2000 });
    const producer = parts.open(options);
    await append(producer, ['before', 'x'.repeat(3000), 'after']);
    return { ...parts, ...kafka, producer };
  }

  it('stays until the promise of onError has settled, and holds up no other', async () => {
    const calls = [];
    const onError = (_, records) => new Promise((finish) => calls.push({ records, finish }));
    const { producer, values, directory } = await refusing({ onError });
    await expect(producer.flush()).rejects.toMatchObject({ code: 'RECORD_TOO_LARGE' });
    await producer.send({ topic: 'logs', value: 'later' });
    expect(values()).toEqual(['before', 'after', 'later']);
    await eventually(async () => expect(await contentsOf(directory)).toMatchObject({ records: 1 }));
    expect(calls.map(({ records }) => records.map(({ value }) => value.length))).toEqual([[3000]]);
    calls[0].finish();
    expect(await producer.close()).toEqual({ delivered: 3, failed: 1, unknown: 0, spooled: 0 });
    expect([(await contentsOf(directory)).records, refusedIn(directory)]).toEqual([0, []]);
  });

  it.each([
    ['there is no onError', undefined, {}],
    ['onError never finishes', () => new Promise(() => {}), { timeoutMs: 0 }],
  ])('goes to refused.jsonl if %s', async (_, onError, deadline) => {
    const warningsOf = catchWarnings();
    const { producer, directory } = await refusing({ onError });
    await producer.flush().catch(() => {});
    await producer.close(deadline);
    expect(refusedIn(directory)).toMatchObject([
      { topic: 'logs', partition: 0, value: 'x'.repeat(3000), error: { code: 'RECORD_TOO_LARGE' } },
    ]);
    expect(warningsOf('RECORDS_REFUSED')).toEqual([expect.stringContaining('spool drain --refused')]);
    expect(await contentsOf(directory)).toMatchObject({ records: 0 });
  });

  it('may be followed by a corrected one that onError awaits, however many there are', async () => {
    const { open, startKafka, directory } = await setUp();
    const { values } = await startKafka({ maxMessageBytes: 2000 });
    const producer = open({
      spool: { sync: false },
      onError: () => producer.send({ topic: 'logs', value: 'corrected' }),
    });
    await append(producer, Array(45).fill('x'.repeat(3000)));
    await eventually(() => expect(values()).toHaveLength(45));
    await producer.close();
    expect(refusedIn(directory)).toEqual([]);
  });

  it('leaves room in the spool for the dead letters that onError awaits', async () => {
    const { open, startKafka, directory } = await setUp();
    const { faults, values } = await startKafka({ topics: { logs: 8, dead: 1 } });
    const onError = (_, records) =>
      producer.sendBatch(records.map(({ value }) => ({ topic: 'dead', value })));
    const producer = open({ onError, spool: { maxBytes: 2048 * KIB, sync: false } });
    faults.failProduce({ error: 'INVALID_RECORD', topic: 'logs', times: Infinity });
    await append(producer, Array(400).fill('x'.repeat(10 * KIB)));
    await eventually(() => expect(producer.stats().records.delivered).toBe(400));
    expect(values('dead')).toHaveLength(400);
    expect(refusedIn(directory)).toEqual([]);
  });

  it.each([
    ['after its metadata', true, {}, 1000],
    ['before its metadata', false, {}, 1000],
    ['after its metadata, and the buffer too', true, { bufferBytes: 1024 * KIB }, 1000],
    ['before its metadata, and the buffer too', false, { bufferBytes: 1024 * KIB }, 1000],
    ['and the buffer, with large records', false, { bufferBytes: 2048 * KIB }, 200_000],
  ])(
    'lets those dead letters through although its topic has filled the spool %s',
    async (_, isKnown, options, bytes) => {
      const count = bytes > 1000 ? 40 : 4000;
      const { open, startKafka, directory } = await setUp();
      const { faults, values } = await startKafka({ topics: { logs: 32, dead: 1 } });
      const onError = (_, records) =>
        producer.sendBatch(records.map(({ value }) => ({ topic: 'dead', value })));
      const producer = open({ ...options, onError, spool: { maxBytes: 2048 * KIB, sync: false } });
      if (isKnown) await producer.topic('logs').partitions();
      faults.failProduce({ error: 'INVALID_RECORD', topic: 'logs', times: Infinity });
      faults.pause();
      const appended = append(producer, Array(count).fill('x'.repeat(bytes)));
      await eventually(() => producer.stats().lastError?.code === 'BUFFER_FULL');
      if (options.bufferBytes) await eventually(() => producer.stats().buffer.waiters > 0);
      faults.resume();
      await appended;
      await eventually(() => producer.stats().records.delivered === count);
      expect([values('dead').length, refusedIn(directory).length]).toEqual([count, 0]);
    },
  );

  it.each([
    [1, 100, 8192, {}],
    [1, 10, 512, { bufferBytes: 2048 * KIB }],
    [3, 5, 1024, { bufferBytes: 2048 * KIB }],
  ])(
    'lets a slow handler send large dead letters: %i topics of %i, in %i KiB',
    async (topics, count, kib, options) => {
      const { open, startKafka, directory } = await setUp();
      const names = upTo(topics);
      const { faults } = await startKafka({
        topics: Object.fromEntries(['dead', ...names].map((name) => [name, 1])),
      });
      const onError = async (_, records) => {
        await sleep(200);
        await producer.sendBatch(records.map(({ value }) => ({ topic: 'dead', value })));
      };
      const producer = open({ ...options, onError, spool: { maxBytes: kib * KIB, sync: false } });
      for (const name of ['dead', ...names]) await producer.topic(name).partitions();
      for (const topic of names) faults.failProduce({ error: 'INVALID_RECORD', topic, times: Infinity });
      const values = Array(count).fill('x'.repeat(900_000));
      await Promise.all(names.map((topic) => append(producer, values, { topic })));
      await eventually(() => producer.stats().records.delivered === topics * count);
      expect(refusedIn(directory)).toEqual([]);
    },
  );

  it('lends twice its size and five buffers at most, however many topics are refused', async () => {
    const { open, startKafka, directory } = await setUp();
    const names = upTo(20);
    const { faults } = await startKafka({ topics: Object.fromEntries(names.map((name) => [name, 1])) });
    catchWarnings();
    let release = () => {};
    const released = new Promise((resolve) => (release = resolve));
    const producer = open({
      onError: () => released,
      bufferBytes: 1024 * KIB,
      spool: { maxBytes: 1024 * KIB, sync: false },
    });
    for (const name of names) await producer.topic(name).partitions();
    faults.failProduce({ error: 'INVALID_RECORD', times: Infinity });
    const values = Array(10).fill('x'.repeat(100 * KIB));
    const appended = Promise.all(names.map((topic) => append(producer, values, { topic })));
    const storedBytes = () => segmentsIn(directory).reduce((sum, path) => sum + statSync(path).size, 0);
    await eventually(() => expect(storedBytes()).toBeGreaterThan(4096 * KIB));
    await producer.persist({ timeoutMs: 1000 }).catch(() => {});
    const bytes = storedBytes();
    release();
    await appended;
    expect(bytes).toBeLessThan(7300 * KIB);
  });

  it('lends other topics no more of the spool than its size, however well it is compressed', async () => {
    const { open, startKafka, directory } = await setUp();
    const others = upTo(20);
    const topics = Object.fromEntries(['logs', ...others].map((name) => [name, 1]));
    const { faults } = await startKafka({ topics });
    catchWarnings();
    const producer = open({
      onError: undefined,
      compression: 'gzip',
      spool: { maxBytes: 1024 * KIB, sync: false },
    });
    for (const name of Object.keys(topics)) await producer.topic(name).partitions();
    faults.failProduce({ error: 'INVALID_RECORD', topic: 'logs', times: Infinity });
    faults.pause();
    for (let count = 0; count < 60; count++) await persistEach(producer, ['x'.repeat(500 * KIB)]);
    faults.resume();
    await eventually(() => producer.stats().records.failed >= 10);
    faults.pause();
    for (const topic of others) await append(producer, [randomBytes(400 * KIB)], { topic });
    const persisted = others.map((name) => producer.topic(name).persist({ timeoutMs: 1000 }));
    await Promise.allSettled(persisted);
    const bytes = segmentsIn(directory).reduce((sum, path) => sum + statSync(path).size, 0);
    faults.resume();
    expect(bytes).toBeLessThan(2048 * KIB);
  });

  it('is not filed once its own promise was rejected', async () => {
    catchWarnings();
    const { producer, directory } = await refusing({ onError: undefined });
    await expect(producer.send({ topic: 'logs', value: 'y'.repeat(3000) })).rejects.toMatchObject({
      code: 'RECORD_TOO_LARGE',
    });
    await producer.close();
    expect(refusedIn(directory).map(({ value }) => value[0])).toEqual(['x']);
  });

  it('waits in the spool while refused.jsonl is full, across a restart, and other topics flow', async () => {
    const warningsOf = catchWarnings();
    const { open, startKafka, directory, errors } = await setUp();
    const { faults, values } = await startKafka();
    const first = open({ onError: undefined, spool: { maxBytes: 64 * KIB } });
    await first.connect();
    writeFileSync(join(directory, 'refused.jsonl'), '{}\n'.repeat(16 * KIB));
    faults.failProduce({ error: 'INVALID_RECORD', topic: 'logs' });
    await persistEach(first, ['refused']);
    await eventually(() => expect(warningsOf('BUFFER_FULL')).toEqual([expect.stringContaining('is full')]));
    await first.send({ topic: 'other', value: 'flows' });
    await first.close();
    await open()
      .flush()
      .catch(() => {});
    expect(errors).toMatchObject([{ kafkaError: 'INVALID_RECORD', values: ['refused'] }]);
    expect([values(), values('other')]).toEqual([[], ['flows']]);
  });
});

it("hands over a topic's refused record although another's fill all room while they wait for the file", async () => {
  catchWarnings();
  const { open, startKafka, directory } = await setUp();
  const { faults } = await startKafka({ topics: { logs: 8, other: 1 } });
  const producer = open({
    onError: undefined,
    bufferBytes: 2048 * KIB,
    spool: { maxBytes: 16_384 * KIB, sync: false },
  });
  await producer.connect();
  writeFileSync(join(directory, 'refused.jsonl'), '\n'.repeat(4096 * KIB));
  faults.failProduce({ error: 'INVALID_RECORD', times: Infinity });
  await append(producer, Array(400).fill('x'.repeat(10 * KIB)));
  await eventually(() => producer.stats().records.failed >= 100);
  await expect(producer.send({ topic: 'other', value: 'x' })).rejects.toMatchObject({
    kafkaError: 'INVALID_RECORD',
  });
});

it.each(['none', 'gzip'])(
  'places the records of partitions that are gone again (%s)',
  async (compression) => {
    catchWarnings();
    const { open, startKafka, errors } = await setUp();
    const { broker, faults } = await startKafka({ topics: { logs: 6 }, autoCreateTopics: false });
    const records = padded(upTo(600)).map((value, index) => ({
      topic: 'logs',
      key: `key ${index % 40}`,
      value,
    }));
    const first = open({ compression });
    await first.topic('logs').partitions();
    faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
    await first.persistBatch([...records, { topic: 'logs', partition: 5, value: 'named' }]);
    await eventually(() => first.stats().batches.retries > 0);
    await first.close({ timeoutMs: 0 });
    faults.clear();
    faults.deleteTopic('logs');
    broker.createTopic('logs', { partitions: 2 });
    await expect(open().flush()).rejects.toMatchObject({ code: 'INVALID_PARTITION' });

    // Six is a multiple of two, so the records that stayed are where their keys belong too.
    const plain = await brokerAndProducer({}, { partitions: 2 });
    await plain.producer.sendBatch(records);
    const byKey = (stored) =>
      stored
        .map(({ key, partition, value }) => [`${key} ${partition}`, `${value}`])
        .sort(([a], [b]) => a.localeCompare(b));
    expect(byKey(broker.records('logs'))).toEqual(byKey(plain.broker.records('logs')));
    expect(errors).toMatchObject([{ code: 'INVALID_PARTITION', values: ['named'] }]);
  },
);

it('places staged keyless records only on partitions that have a leader', async () => {
  const { open, startKafka } = await setUp();
  const first = open();
  await persistEach(first, upTo(30));
  await first.close({ timeoutMs: 0 });
  const { faults, values } = await startKafka({ topics: { logs: 3 } });
  faults.moveLeader('logs', 1, null);
  await open().flush();
  expect(values().sort()).toEqual(upTo(30).sort());
});

describe('one topic beside another', () => {
  async function fill(producer, name) {
    const topic = producer.topic(name);
    let accepted = 0;
    await eventually(async () => {
      while (topic.tryAppend({ value: padded([String(accepted)])[0] })) accepted++;
      await producer.persist();
      return !topic.tryAppend({ value: padded([String(accepted)])[0] }) || ++accepted < 0;
    });
    return accepted;
  }

  it('stops accepting for missing topics at a quarter of the spool, and no persist waits for them', async () => {
    catchWarnings();
    const { open, startKafka, errors } = await setUp();
    const { broker, values } = await startKafka({ topics: ['logs'], autoCreateTopics: false });
    const producer = open({ bufferBytes: 64 * KIB, spool: { maxBytes: 4096 * KIB, sync: false } });
    const accepted = await fill(producer, 'typo');
    await fill(producer, 'another-typo');
    expect(producer.stats().spool.bytes).toBeGreaterThan(512 * KIB);
    expect(producer.stats().spool.bytes).toBeLessThan(1024 * KIB);
    await persistEach(producer, ['healthy']);
    broker.createTopic('typo');
    await producer.send({ topic: 'typo', value: 'last' });
    expect([values('typo'), errors]).toEqual([[...padded(upTo(accepted)), 'last'], []]);
  });

  it('takes a record that is larger than the spool although a missing topic has one there', async () => {
    const { open, startKafka } = await setUp();
    const { values } = await startKafka({ topics: ['logs'], autoCreateTopics: false });
    const producer = open({ spool: { maxBytes: 512 * KIB } });
    await persistEach(producer, ['waits'], { topic: 'typo' });
    for (const value of ['x'.repeat(600 * KIB), 'small']) await producer.send({ topic: 'logs', value });
    expect(values().map(({ length }) => length)).toEqual([600 * KIB, 5]);
  });

  it('leaves room for an outage of other topics while one is refused', async () => {
    catchWarnings();
    const { open, startKafka } = await setUp();
    const { faults } = await startKafka({ topics: ['denied', 'logs'] });
    const producer = open({ bufferBytes: 64 * KIB, spool: { maxBytes: 2048 * KIB, sync: false } });
    faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
    expect(await fill(producer, 'denied')).toBeGreaterThan(6000);
    expect(await fill(producer, 'logs')).toBeGreaterThan(500);
  });

  it('delivers a fresh record before the backlog of another topic has drained', async () => {
    const { open, startKafka } = await setUp();
    const first = open({ spool: { sync: false } });
    await append(first, Array(6000).fill('x'.repeat(10 * KIB)), { topic: 'bulk' });
    await first.close({ timeoutMs: 0 });
    await startKafka({ maxBytes: 100e6 });
    const second = open({ bufferBytes: 2048 * KIB });
    await second.send({ topic: 'logs', value: 'fresh' });
    expect(second.stats().spool.records).toBeGreaterThan(0);
  });
});

describe('a directory that is in use', () => {
  it('is taken over when its holder lets go, and the older records come first', async () => {
    const warningsOf = catchWarnings();
    const { open, startKafka, errors } = await setUp();
    const { faults, values } = await startKafka();
    faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
    const predecessor = open();
    await persistEach(predecessor, ['old']);
    const successor = open();
    await successor.connect();
    const sent = successor.send({ topic: 'logs', value: 'new' });
    await eventually(() =>
      expect(warningsOf('SPOOL_IN_USE')).toEqual([expect.stringContaining(`process ${process.pid} on`)]),
    );
    expect(successor.stats().state).toBe('running');
    await predecessor.close({ timeoutMs: 0 });
    faults.clear();
    await sent;
    expect([values(), errors]).toEqual([['old', 'new'], []]);
  });

  it('does not hold up the close of a producer that has no records', async () => {
    catchWarnings();
    const { open, errors } = await setUp();
    await open().persist();
    await open({ maxBlockMs: 3_600_000 }).close({ timeoutMs: 3_600_000 });
    expect(errors).toEqual([]);
  });
});
