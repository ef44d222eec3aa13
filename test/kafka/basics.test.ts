import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { eventually } from '../support/eventually';
import { describeKafka } from '../support/kafka/describe.js';
import { LATEST_VERSION, OLDER_VERSION } from '../support/kafka/index.js';
import { expectStored } from './expect-stored';
import { producerFor } from './producer-for';
import { hexValues, numbered } from './workload';

const bytes = (text) => Buffer.from(text);

/** The codec's number in the attributes of the first batch on the broker's disk. */
function storedCodec(kafka, topic) {
  return readFileSync(join(kafka.directory, `node-1/${topic}-0/${'0'.repeat(20)}.log`))[22] & 7;
}

for (const version of [LATEST_VERSION, OLDER_VERSION]) {
  describeKafka(`Kafka ${version}`, { version }, (kafka) => {
    async function setUp(producerOptions = {}, topicOptions = {}) {
      const name = await kafka.createTopic(topicOptions);
      const producer = producerFor(kafka, producerOptions);
      return { producer, topic: producer.topic(name), read: () => kafka.read(name) };
    }

    it('keeps headers in order, with repeats, nulls and any bytes', async () => {
      const { topic, read } = await setUp();
      const binary = Buffer.from([0, 255, 128]);
      const list = [
        ['a', bytes('1')],
        ['naïve', binary],
        ['a', null],
        ['', bytes('')],
      ];
      await topic.sendBatch([
        { value: 'list', headers: list },
        { value: 'object', headers: { b: '水', c: null } },
        { value: 'none' },
      ]);
      expect((await read()).map(({ headers }) => headers)).toEqual([
        list,
        [
          ['b', bytes('水')],
          ['c', null],
        ],
        [],
      ]);
    });

    it('tells tombstones and missing keys from empty ones', async () => {
      const { topic, read } = await setUp();
      await topic.sendBatch([
        { key: 'k', value: null },
        { key: '', value: '' },
        { value: new Uint8Array(0) },
      ]);
      expect((await read()).map(({ key, value }) => [key, value])).toEqual([
        [bytes('k'), null],
        [bytes(''), bytes('')],
        [null, bytes('')],
      ]);
    });

    it('keeps timestamps that are far apart, in either direction', async () => {
      const { topic, read } = await setUp({}, { config: { 'retention.ms': -1 } });
      const timestamps = [2 ** 40, 0, Date.now(), 2 ** 40 - 2 ** 31, 1];
      const deliveries = await topic.sendBatch(timestamps.map((timestamp) => ({ value: 'v', timestamp })));
      expect(deliveries.map(({ timestamp }) => timestamp)).toEqual(timestamps);
      expect((await read()).map(({ timestamp }) => timestamp)).toEqual(timestamps);
    });

    it("reports the broker's timestamp where the topic uses append time", async () => {
      const { topic, read } = await setUp({}, { config: { 'message.timestamp.type': 'LogAppendTime' } });
      const before = Date.now();
      const { timestamp } = await topic.send({ value: 'v', timestamp: 1 });
      expect(timestamp).toBeGreaterThanOrEqual(before);
      expect(await read()).toMatchObject([{ timestamp }]);
    });

    it.each([0, 1, 'all'])('delivers with acks %s', async (acks) => {
      const { topic, read } = await setUp({ acks });
      const records = numbered(1000);
      const deliveries = await topic.sendBatch(records);
      expect(deliveries.map(({ offset }) => offset)).toEqual(
        records.map((_, index) => (acks === 0 ? null : index)),
      );
      await eventually(async () => expect(hexValues(await read())).toEqual(hexValues(records)));
    });

    it('loses nothing with acks 0 to a topic with a low max.message.bytes', async () => {
      const { producer, topic, read } = await setUp(
        { acks: 0 },
        { config: { 'max.message.bytes': 200_000 } },
      );
      const records = Array.from({ length: 20_000 }, (_, index) => ({ value: String(index).padEnd(100) }));
      for (const record of records) while (!topic.tryAppend(record)) await topic.ready();
      await producer.flush();
      await eventually(async () => expect((await read()).length).toBe(records.length));
      expect(hexValues(await read())).toEqual(hexValues(records));
    });

    it.each(['gzip', 'snappy', 'lz4', 'zstd'].map((name, index) => [name, index + 1]))(
      'writes %s that the Java consumer reads',
      async (compression, codec) => {
        const { topic, read } = await setUp({ compression });
        const records = [...numbered(6000), { key: 'large', value: 'several blocks '.repeat(40_000) }];
        await topic.sendBatch(records);
        expect(hexValues(await read())).toEqual(hexValues(records));
        expect(storedCodec(kafka, topic.name)).toBe(codec);
      },
    );

    it('splits a batch that the topic refuses, and fails only the record that cannot fit', async () => {
      const { topic, read } = await setUp(
        { batchBytes: 256 << 10 },
        { config: { 'max.message.bytes': 4096 } },
      );
      const [before, after] = [numbered(500), numbered(500, 500)];
      const { code, outcomes } = await topic
        .sendBatch([...before, { value: 'x'.repeat(5000) }, ...after])
        .catch((error) => error);

      expect(code).toBe('PARTIAL_FAILURE');
      expect(outcomes.splice(500, 1)[0]).toMatchObject({ kafkaError: 'MESSAGE_TOO_LARGE', written: 'no' });
      const stored = await read();
      expect(hexValues(stored)).toEqual(hexValues([...before, ...after]));
      expect(outcomes.map(({ offset }) => offset)).toEqual(stored.map(({ offset }) => offset));
    });

    it('sends the rest of a batch again when the broker names a bad record', async () => {
      const { topic, read } = await setUp({}, { config: { 'cleanup.policy': 'compact' } });
      const records = [{ key: 'a', value: '1' }, { value: 'needs a key' }, { key: 'b', value: '2' }];
      const { outcomes } = await topic.sendBatch(records).catch((error) => error);
      expect(outcomes).toMatchObject([
        { offset: 0 },
        { kafkaError: 'INVALID_RECORD', written: 'no' },
        { offset: 1 },
      ]);
      expect(hexValues(await read())).toEqual(hexValues([records[0], records[2]]));
    });

    async function createdAgainWith(partitions) {
      const { topic } = await setUp({ allowAutoTopicCreation: false }, { partitions: 3 });
      await topic.sendBatch(numbered(300));
      await kafka.deleteTopic(topic.name);
      await kafka.createTopic({ name: topic.name, partitions });
      return topic;
    }

    it.each([3, 5])('goes on when its topic of 3 partitions is created again with %i', async (partitions) => {
      const topic = await createdAgainWith(partitions);
      const records = numbered(300, 300);
      await expectStored(kafka, topic.name, records, await topic.sendBatch(records));
    });

    it('fails only the records of partitions that a topic created again has lost', async () => {
      const topic = await createdAgainWith(1);
      const first = [0, 2].map((partition) => ({ value: `for ${partition}`, partition }));
      const { outcomes } = await topic.sendBatch(first).catch((error) => error);
      expect(outcomes[1].message).toContain('partition 2 is gone');

      const later = numbered(300);
      await expectStored(
        kafka,
        topic.name,
        [first[0], ...later],
        [outcomes[0], ...(await topic.sendBatch(later))],
      );
    });

    it('keeps to a quota, and loses nothing', async () => {
      const clientId = 'throttled';
      await kafka.limitProducer(clientId, 100_000);
      const { producer, topic } = await setUp({ clientId, batchBytes: 64 << 10 });
      const [records, deliveries] = [[], []];
      await eventually(async () => {
        const more = numbered(1000, records.length);
        records.push(...more);
        deliveries.push(...(await topic.sendBatch(more)));
        expect(producer.stats().brokers[0]?.state).toBe('throttled');
      });
      const last = numbered(1, records.length);
      deliveries.push(...(await topic.sendBatch(last)));
      await expectStored(kafka, topic.name, [...records, ...last], deliveries);
      expect(producer.stats().batches.retries).toBe(0);
    });

    it('reaches an added partition at once when a record names it', async () => {
      const { topic, read } = await setUp();
      await topic.send({ value: 'first' });
      await kafka.addPartitions(topic.name, 2);
      await topic.send({ value: 'second', partition: 1 });
      expect(await read()).toMatchObject([{ partition: 0 }, { partition: 1, value: bytes('second') }]);
    });

    it('spreads keys over added partitions after a refresh', async () => {
      const { topic } = await setUp({ metadataMaxAgeMs: 200 });
      await topic.send({ value: 'first' });
      await kafka.addPartitions(topic.name, 4);
      const partitionsUsed = async () =>
        new Set((await topic.sendBatch(numbered(100))).map(({ partition }) => partition)).size;
      await eventually(async () => expect(await partitionsUsed()).toBe(4));
    });

    it('creates a missing topic on first use', async () => {
      const topic = 'created-by-the-first-send';
      expect(await producerFor(kafka).send({ topic, value: 'v' })).toMatchObject({
        topic,
        partition: 0,
        offset: 0,
      });
      expect(await kafka.read(topic)).toMatchObject([{ value: bytes('v') }]);
    });
  });
}
