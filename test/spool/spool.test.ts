import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { crc32c, crc32cOfParts } from '@millrace/protocol';
import { NodeDisk, SpoolLog, toPromise } from '@millrace/spool';
import { createProducer } from 'millrace';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { brokerAndProducer } from '../support/broker-and-producer';
import { eventually } from '../support/eventually';
import { append, contentsOf, digestOf, persistEach, segmentsIn, setUp, upTo } from './support';

const KIB = 1024;
const padded = (values) => values.map((value) => value.padEnd(200));

describe('while Kafka is up', () => {
  it.each(['none', 'gzip', 'lz4'])(
    'settles promises with their offsets, with compression %s',
    async (compression) => {
      const { open, startKafka, directory } = await setUp();
      const { values } = await startKafka();
      const producer = open({ compression });
      const sends = [];
      for (const value of padded(upTo(300))) {
        sends.push(producer.send({ topic: 'logs', value }));
        if (sends.length % 10 === 0) await producer.persist();
      }
      expect((await Promise.all(sends)).map(({ offset }) => String(offset))).toEqual(upTo(300));
      expect(values()).toEqual(padded(upTo(300)));
      expect(producer.stats({ topics: true }).topics[0].records).toMatchObject({ delivered: 300 });
      expect(await producer.close()).toEqual({ delivered: 300, failed: 0, unknown: 0, spooled: 0 });
      expect(readdirSync(directory)).toEqual([]);
    },
  );

  it('gives a refused batch to onError, goes on, and does not blame a later persist', async () => {
    const { open, startKafka, errors } = await setUp();
    const { faults, values } = await startKafka();
    const producer = open({ compression: 'gzip' });
    faults.failProduce({ error: 'INVALID_RECORD' });
    await append(producer, padded(['refused']));
    await expect(producer.flush()).rejects.toMatchObject({ kafkaError: 'INVALID_RECORD' });
    await persistEach(producer, ['next']);
    await producer.close();
    await open().flush();
    expect(errors).toMatchObject([
      { kafkaError: 'INVALID_RECORD', written: 'no', values: padded(['refused']) },
    ]);
    expect(values()).toEqual(['next']);
  });

  it('keeps its records while the producer as a whole lacks a right', async () => {
    const { open, startKafka, errors } = await setUp();
    const { faults, values } = await startKafka();
    const producer = open();
    faults.failProduce({ error: 'CLUSTER_AUTHORIZATION_FAILED', times: 2 });
    await append(producer, upTo(3));
    await producer.flush();
    expect([values(), errors]).toEqual([upTo(3), []]);
  });

  it('lets other partitions flow past a stalled one that has a record in every segment', async () => {
    const { open, startKafka } = await setUp();
    const { faults, values } = await startKafka({ topics: ['logs', 'stalled'] });
    const producer = open({ spool: { maxBytes: 256 * KIB, sync: false } });
    faults.moveLeader('stalled', 0, null);
    for (const value of upTo(250)) {
      await append(producer, [value], { topic: 'stalled' });
      await append(producer, padded(upTo(30)));
      await producer.persist();
    }
    await eventually(() => expect(values()).toHaveLength(250 * 30));
    expect(producer.stats().spool.bytes).toBeLessThan(300 * KIB);
    faults.moveLeader('stalled', 0, 1);
    await producer.flush();
    expect(values('stalled')).toEqual(upTo(250));
  });
});

describe('in an outage', () => {
  it('persists on a first start, and places the records as a producer with metadata would', async () => {
    const { open, startKafka, errors } = await setUp();
    const records = upTo(200).map((value) => ({
      topic: 'logs',
      key: `key ${value % 17}`,
      value,
      headers: { n: value },
      timestamp: 1e12 + Number(value),
    }));
    records.push({ topic: 'logs', value: 'named', partition: 2, timestamp: 5 });
    const first = open();
    const sends = Promise.allSettled(records.map((record) => first.send(record)));
    await append(first, ['nowhere'], { partition: 9 });
    await first.persist();
    expect(first.stats({ topics: true })).toMatchObject({
      buffer: { usedBytes: 0 },
      records: { pending: 202 },
      spool: { records: 202 },
      topics: [{ records: { pending: 202 } }],
    });
    expect(await first.close({ timeoutMs: 0 })).toEqual({
      delivered: 0,
      failed: 0,
      unknown: 0,
      spooled: 202,
    });
    for (const { reason } of await sends) expect(reason).toMatchObject({ code: 'SPOOLED', written: 'maybe' });

    const { broker } = await startKafka({ partitions: 5 });
    await expect(open().flush()).rejects.toMatchObject({ code: 'INVALID_PARTITION' });
    const plain = await brokerAndProducer({}, { partitions: 5 });
    await plain.producer.sendBatch(records);
    expect(broker.records('logs')).toEqual(plain.broker.records('logs'));
    expect(errors).toMatchObject([{ code: 'INVALID_PARTITION', values: ['nowhere'] }]);
  });

  it('moves a backlog of many buffers to disk, and delivers it before later records', async () => {
    const { open, startKafka } = await setUp();
    const first = open({ bufferBytes: 64 * KIB });
    await append(first, padded(upTo(20_000)));
    await first.close({ timeoutMs: 0 });
    const second = open({ bufferBytes: 64 * KIB });
    await append(second, padded(upTo(1000, 20_000)));
    const { values } = await startKafka();
    await append(second, padded(upTo(1000, 21_000)));
    await second.flush();
    expect(values()).toEqual(padded(upTo(22_000)));
  });

  it('joins the small frames of many persists into few batches', async () => {
    const { open, startKafka } = await setUp();
    const producer = open({ spool: { sync: false } });
    await persistEach(producer, upTo(200));
    const { values } = await startKafka();
    await producer.flush();
    expect(values()).toEqual(upTo(200));
    expect(producer.stats().batches.delivered).toBeLessThan(10);
  });

  it('pushes back when it is full, and recovers when Kafka does', async () => {
    const { open, startKafka, errors } = await setUp();
    const producer = open({ bufferBytes: 64 * KIB, maxBlockMs: 300, spool: { maxBytes: 128 * KIB } });
    const topic = producer.topic('logs');
    let accepted = 0;
    await eventually(() => {
      while (topic.tryAppend({ value: padded([String(accepted)])[0] })) accepted++;
      expect(producer.stats().spool.bytes).toBeGreaterThan(90 * KIB);
      expect(producer.stats({ topics: true }).spool.records).toBeGreaterThan(400);
    });
    await expect(topic.send({ value: 'x'.repeat(20 * KIB) })).rejects.toMatchObject({ written: 'no' });
    expect(producer.stats().spool.bytes).toBeLessThanOrEqual(128 * KIB);
    const { values } = await startKafka();
    await producer.flush();
    expect([values(), errors]).toEqual([padded(upTo(accepted)), []]);
  });

  it('reports at close what a full spool could not take', async () => {
    const { open, errors } = await setUp();
    const producer = open({ spool: { maxBytes: 64 * KIB } });
    await append(producer, padded(upTo(1000)));
    const { failed, spooled } = await producer.close({ timeoutMs: 0 });
    expect(errors.flatMap(({ values }) => values)).toEqual(padded(upTo(failed, spooled)));
    expect(errors[0]).toMatchObject({
      code: 'CLOSED',
      written: 'no',
      message: expect.stringContaining('is full'),
    });
    expect(failed + spooled).toBe(1000);
  });

  it.each(['none', 'gzip'])(
    'keeps failed records on disk while onError is behind (%s)',
    async (compression) => {
      const { open, errors } = await setUp();
      const first = open({ bufferBytes: 64 * KIB, compression });
      await append(first, padded(upTo(3000)));
      await first.close({ timeoutMs: 0 });
      const second = open({ bufferBytes: 64 * KIB, deliveryTimeoutMs: 1000 });
      const pause = new Int32Array(new SharedArrayBuffer(4));
      await second.persist();
      while (second.stats().records.failed === 0 && errors.length === 0) Atomics.wait(pause, 0, 0, 10);
      Atomics.wait(pause, 0, 0, 500);
      await expect(second.flush()).rejects.toMatchObject({ code: 'METADATA_TIMEOUT' });
      await second.close();
      expect(errors.flatMap(({ values }) => values.map(Number))).toEqual(upTo(3000).map(Number));
    },
  );

  it('joins compressed frames in a run that has no compression', async () => {
    const { open, startKafka } = await setUp();
    const { faults, values } = await startKafka();
    const first = open({ compression: 'lz4', spool: { sync: false } });
    await first.send({ topic: 'logs', value: 'first' });
    faults.moveLeader('logs', 0, null);
    await persistEach(first, padded(upTo(30)));
    await first.close({ timeoutMs: 0 });
    faults.moveLeader('logs', 0, 1);
    await open({ compression: 'none' }).flush();
    expect(values()).toEqual(['first', ...padded(upTo(30))]);
  });

  it('expires spooled records if deliveryTimeoutMs is set', async () => {
    const { open, errors } = await setUp();
    const producer = open({ deliveryTimeoutMs: 1000 });
    await persistEach(producer, ['old']);
    await expect(producer.flush()).rejects.toMatchObject({ code: 'METADATA_TIMEOUT' });
    expect(errors).toMatchObject([{ values: ['old'], written: 'no' }]);
  });
});

describe('with a batch in doubt', () => {
  async function leaveInDoubt(fields) {
    const parts = await setUp();
    const kafka = await parts.startKafka();
    const first = parts.open();
    kafka.faults.dropReplies({ silently: true });
    await append(first, upTo(5), fields);
    await eventually(() => expect(kafka.values()).toHaveLength(5));
    expect(await first.close({ timeoutMs: 0 })).toMatchObject({ delivered: 0, spooled: 5 });
    return { ...parts, ...kafka };
  }

  it('sends it again under its numbers, and later records under new ones', async () => {
    const { open, values } = await leaveInDoubt();
    const second = open();
    await append(second, upTo(5, 5));
    await second.flush();
    expect(values()).toEqual(upTo(10));
    expect(second.stats().spool.possibleDuplicates).toBe(0);
  });

  it('counts and reports it if its timestamps are so old that the broker may have forgotten it', async () => {
    const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warning.mockRestore());
    const { open, values, faults } = await leaveInDoubt({ timestamp: Date.now() - 25 * 3_600_000 });
    faults.forgetProducers();
    const second = open();
    await second.flush();
    expect(values()).toEqual([...upTo(5), ...upTo(5)]);
    expect(second.stats().spool.possibleDuplicates).toBe(5);
    expect(warning.mock.calls).toMatchObject([
      [expect.stringContaining('5 records are sent again'), { code: 'POSSIBLE_DUPLICATES' }],
    ]);
  });
});

describe('after damage', () => {
  const VALUES = upTo(20).map((value) => `value ${value}.`);
  async function damagedBy(harm) {
    const parts = await setUp();
    const first = parts.open();
    await persistEach(first, VALUES);
    await first.close({ timeoutMs: 0 });
    harm(segmentsIn(parts.directory)[0]);
    const { values } = await parts.startKafka();
    const second = parts.open();
    await second.flush().catch(() => {});
    return { ...parts, values: values(), counts: await second.close(), stats: second.stats() };
  }

  it('takes a torn tail as normal', async () => {
    const { values, errors, stats } = await damagedBy((path) =>
      appendFileSync(path, readFileSync(path).subarray(0, 21)),
    );
    expect([values, errors, stats.spool.damagedFrames]).toEqual([VALUES, [], 0]);
  });

  it.each([7, 19])('loses only frame %i, and counts, keeps and reports that', async (index) => {
    const { values, errors, stats, counts, directory } = await damagedBy((path) =>
      writeFileSync(
        path,
        readFileSync(path, 'latin1').replace(VALUES[index], VALUES[index].toUpperCase()),
        'latin1',
      ),
    );
    expect(values).toEqual(VALUES.toSpliced(index, 1));
    expect(stats.spool).toMatchObject({ damagedFrames: 1, possibleDuplicates: 0 });
    expect(counts).toEqual({ delivered: 19, failed: 0, unknown: 1, spooled: 0 });
    expect(new Set(errors.map(({ code }) => code))).toEqual(new Set(['SPOOL_DAMAGED']));
    const [kept] = readdirSync(directory);
    expect(readFileSync(join(directory, kept), 'latin1')).toContain(VALUES[index].toUpperCase());
  });
});

describe('a directory', () => {
  async function expectRefusal(producer, text) {
    const refusal = { code: 'SPOOL_REFUSED', message: expect.stringContaining(text) };
    await expect(producer.send({ topic: 'logs', value: 'refused' })).rejects.toMatchObject({
      ...refusal,
      written: 'no',
    });
    for (const call of ['connect', 'persist', 'flush'])
      await expect(producer[call]()).rejects.toMatchObject(refusal);
    await producer.close();
  }

  it('is private, and locked even if its path is too long for a socket', async () => {
    const { open, directory: parent } = await setUp();
    const directory = join(parent, 'long '.repeat(30));
    const first = open({ spool: { directory } });
    await persistEach(first, ['kept']);
    expect([directory, ...segmentsIn(directory)].map((path) => statSync(path).mode & 0o777)).toEqual([
      0o700, 0o600,
    ]);
    await expectRefusal(
      open({ maxBlockMs: 200, spool: { directory } }),
      `is using it (process ${process.pid} on `,
    );
    expect(await first.close({ timeoutMs: 0 })).toMatchObject({ spooled: 1 });
    await open({ spool: { directory } }).persist();
  });

  it('of a newer format is refused untouched', async () => {
    const { open, directory, errors } = await setUp();
    const first = open();
    await persistEach(first, ['kept']);
    await first.close({ timeoutMs: 0 });
    const [path] = segmentsIn(directory);
    const bytes = readFileSync(path);
    bytes.writeUInt16BE(99, 4);
    bytes.writeUInt32BE(crc32c(bytes.subarray(0, 16)), 16);
    writeFileSync(path, bytes);
    const before = digestOf(directory);
    await expectRefusal(open(), 'format version 99');
    expect(digestOf(directory)).toEqual(before);
    expect(errors).toMatchObject([{ code: 'SPOOL_REFUSED', values: [] }]);
  });

  it('that is a file is refused', async () => {
    const { open, directory } = await setUp();
    writeFileSync(directory, '');
    await expectRefusal(open(), 'EEXIST');
  });

  it('that loses the segment being written persists later records in another', async () => {
    const { open, directory, startKafka } = await setUp();
    const first = open();
    await persistEach(first, ['removed']);
    rmSync(segmentsIn(directory)[0]);
    await persistEach(first, ['kept']);
    const { unknown } = await first.close({ timeoutMs: 0 });
    const { values } = await startKafka();
    const second = open();
    await second.flush().catch(() => {});
    expect(values()).toEqual(['kept']);
    // The first run finds the loss unless it had read the record already.
    expect(unknown + (await second.close()).unknown).toBe(1);
  });

  it('whose files have a size limit goes on in a new segment', async () => {
    const { directory } = await setUp();
    mkdirSync(directory);
    class LimitedDisk extends NodeDisk {
      *append(name, position, parts) {
        yield* super.append(name, position, parts);
        if (position > 0) throw Object.assign(new Error('file too large'), { code: 'EFBIG' });
      }
    }
    const disk = new LimitedDisk(directory, false);
    onTestFinished(() => toPromise(disk.close()));
    const log = await toPromise(SpoolLog.open(disk, crc32cOfParts, Infinity));
    const commit = (clusterId) => toPromise(log.commit({ clusterId, topics: [] }, []));
    await commit('first');
    await expect(commit('second')).rejects.toMatchObject({ code: 'EFBIG' });
    await commit('second');
    expect(await contentsOf(directory)).toMatchObject({ clusterId: 'second', segments: 2, bytes: log.bytes });
  });

  it('that loses a segment while it is in use reports the records as lost', async () => {
    const { open, directory, startKafka } = await setUp();
    const producer = open({ spool: { maxBytes: 1024 * KIB } });
    await append(producer, padded(upTo(2000)));
    await producer.persist();
    rmSync(segmentsIn(directory)[2]);
    const { values } = await startKafka();
    await expect(producer.flush()).rejects.toMatchObject({ code: 'SPOOL_DAMAGED' });
    const { delivered, unknown } = await producer.close();
    expect([delivered, delivered + unknown]).toEqual([values().length, 2000]);
    expect(await contentsOf(directory)).toMatchObject({ records: 0 });
  });
});

it.each([
  [{ transactionalId: 't' }, 'a restart aborts the open transaction'],
  [{ acks: 1 }, 'spool cannot be used with acks 1'],
  [{ idempotent: false }, 'would repeat records'],
  [{ spool: {} }, 'spool needs a directory'],
  [{ spool: 'folder' }, 'spool takes an object'],
  [{ spool: { dirctory: 'folder' } }, 'directory'],
  [{ spool: { directory: 'folder', maxBytes: 5 } }, 'maxBytes must be'],
])('refuses %j', (options, message) => {
  expect(() =>
    createProducer({ brokers: '127.0.0.1:1', spool: { directory: 'folder' }, ...options }),
  ).toThrow(message);
});

it('persist is flush without a spool', async () => {
  const { producer, values } = await brokerAndProducer({ lingerMs: 60_000 });
  await persistEach(producer, ['acknowledged']);
  expect(values('logs')).toEqual(['acknowledged']);
  expect(producer.stats()).not.toHaveProperty('spool');
});

it('keeps large batches intact while their memory is reused and replies are lost', async () => {
  const { open, startKafka } = await setUp();
  const { faults, values } = await startKafka();
  const producer = open({ batchBytes: 100 * KIB, spool: { sync: false } });
  const sent = upTo(400).map((value) => value.padEnd(20 * KIB, ` ${value}`));
  for (let from = 0; from < sent.length; from += 100) {
    faults.dropReplies();
    await append(producer, sent.slice(from, from + 100));
    await producer.flush();
  }
  expect(values().join() === sent.join()).toBe(true);
});
