import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { createProducer } from 'millrace';
import { describe, expect, it, onTestFinished } from 'vitest';
import { describeKafka } from '../support/kafka/describe.js';
import { workerFile } from '../support/worker-file';
import { incompressible, messageOf } from './messages';

/** In the order of their numbers in a batch's attributes. */
const NAMES = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
const CODECS = NAMES.slice(1);
const CONTROL_BATCH = 0x20;
const KEEP_OLD_RECORDS = { 'retention.ms': '-1' };

const run = promisify(execFile);
const range = (length) => Array.from({ length }, (_, number) => number);
const hex = (bytes) => (bytes === null ? null : Buffer.from(bytes).toString('hex'));
const plain = ({ key, value, headers, timestamp }) => `${key} ${hex(value)} ${headers} ${timestamp}`;

/** Each record is intact and there once, and each partition has each writer's records in order. */
function expectExactly(records, writers, count) {
  const latest = new Map();
  const wrong = records.filter((record) => {
    const [writer, number] = String(record.key).split(':').map(Number);
    const isInOrder = number > (latest.get(`${record.partition}/${writer}`) ?? -1);
    latest.set(`${record.partition}/${writer}`, number);
    return !isInOrder || plain(record) !== plain(messageOf(writer, number));
  });
  expect(wrong.slice(0, 3)).toEqual([]);
  expect(records.length).toBe(writers * count);
}

describeKafka('compression', { needs: ['kcat'] }, (kafka) => {
  const createTopic = (partitions = 1, config = {}) =>
    kafka.createTopic({ partitions, config: { ...KEEP_OLD_RECORDS, ...config } });

  function open(options) {
    const producer = createProducer({ brokers: kafka.brokers, ...options });
    onTestFinished(() => void producer.close({ timeoutMs: 1000 }));
    return producer;
  }

  /** The batches in the broker's own log file, where they lie as the producer sent them. */
  function stored(topic) {
    const log = readFileSync(join(kafka.directory, 'node-1', `${topic}-0`, `${'0'.repeat(20)}.log`));
    const codecs = new Set();
    for (let at = 0; at < log.length; at += 12 + log.readInt32BE(at + 8)) {
      const attributes = log.readInt16BE(at + 21);
      if (!(attributes & CONTROL_BATCH)) codecs.add(NAMES[attributes & 7]);
    }
    return { bytes: log.length, codecs };
  }

  it.each(['gzip', 'zstd'])('stores less of %s at a higher compressionLevel', async (compression) => {
    const value = range(5000)
      .map((n) => `order ${(n * n) % 977} paid`)
      .join();
    const sizes = [];
    for (const compressionLevel of [1, 9]) {
      const topic = await createTopic();
      await open({ compression, compressionLevel }).send({ topic, value });
      expect((await kafka.read(topic)).map((record) => `${record.value}`)).toEqual([value]);
      sizes.push(stored(topic).bytes);
    }
    expect(sizes[1]).toBeLessThan(sizes[0]);
  });

  describe.each(CODECS)('%s', (compression) => {
    it("carries three threads' records, many times the buffer, to the Java consumer in order", async () => {
      const [writers, count] = [3, 4000];
      const topic = await createTopic(3);
      const producer = open({ compression, bufferBytes: 512 * 1024, batchBytes: 32 * 1024 });
      await Promise.all(
        range(writers).map((writer) => {
          const workerData = { handle: producer.handle, topic, writer, count };
          return once(new Worker(workerFile(import.meta.url, 'writer'), { workerData }), 'exit');
        }),
      );
      expect(await producer.close()).toEqual({ delivered: writers * count, failed: 0, unknown: 0 });
      expectExactly(await kafka.read(topic), writers, count);
      expect(stored(topic).codecs).toContain(compression);
    });

    it('stores text smaller and noise as it is, and librdkafka reads both', async () => {
      const [text, noise] = await Promise.all([createTopic(), createTopic()]);
      const producer = open({ compression });
      const lines = range(100).map((number) => messageOf(0, number));
      await producer.topic(text).sendBatch(lines);
      await producer.topic(noise).send(incompressible(0));

      const expected = lines.map(({ value }) => `${value}\n`).join('');
      const read = (topic) =>
        run('kcat', ['-C', '-e', '-b', kafka.brokers, '-t', topic, '-X', 'fetch.wait.max.ms=10'], {
          encoding: 'latin1',
        });
      expect(Buffer.from((await read(text)).stdout, 'latin1').toString()).toBe(expected);
      expect((await read(noise)).stdout).toBe(`${incompressible(0).value.toString('latin1')}\n`);
      expect(stored(text).bytes).toBeLessThan(expected.length / 2);
      expect(stored(noise).codecs).toEqual(new Set(['none']));
    });

    it("splits a batch that the topic finds too large, and reports each record's offset", async () => {
      const topic = await createTopic(1, { 'max.message.bytes': '2000' });
      const target = open({ compression }).topic(topic);
      const messages = range(600).map((number) => ({ value: `${number} ${messageOf(number, 1).value}` }));
      const deliveries = await target.sendBatch(messages);
      expect(deliveries.map(({ offset }) => offset)).toEqual(range(600));
      expect((await kafka.read(topic)).map(({ value }) => ({ value: String(value) }))).toEqual(messages);
      expect(stored(topic).codecs).toContain(compression);
    });

    it.each([
      ['delivers everything', 60_000],
      ['does not abort', 0],
    ])('%s when the process exits while compressing', async (_, flushOnExitMs) => {
      const count = 5000;
      const topic = await createTopic();
      const job = JSON.stringify({ brokers: kafka.brokers, topic, count, compression, flushOnExitMs });
      const ended = run(process.execPath, [workerFile(import.meta.url, 'exit'), job]);
      await expect(ended).rejects.toMatchObject({ code: 7, signal: null });
      const records = await kafka.read(topic);
      expectExactly(records, 1, flushOnExitMs > 0 ? count : Math.max(1, records.length));
    });
  });

  it('gives each topic of one producer its own codec, inside a transaction', async () => {
    const topics = await Promise.all(NAMES.map(() => createTopic()));
    const producer = open({ compression: 'gzip', transactionalId: topics[0] });
    const messages = range(400).map((number) => messageOf(0, number));
    await producer.transaction((transaction) =>
      Promise.all(
        NAMES.map((compression, i) => transaction.topic(topics[i], { compression }).sendBatch(messages)),
      ),
    );
    for (const [i, topic] of topics.entries()) {
      await expect
        .poll(() => kafka.read(topic, { readCommitted: true }), { timeout: 30_000 })
        .not.toEqual([]);
      expectExactly(await kafka.read(topic, { readCommitted: true }), 1, messages.length);
      expect(stored(topic).codecs).toEqual(new Set([NAMES[i]]));
    }
  });
});
