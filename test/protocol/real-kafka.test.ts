import { createRequire } from 'node:module';
import { CODECS, createCodecs } from '@millrace/codecs';
import { Metadata, Produce } from '@millrace/protocol';
import { expect, it } from 'vitest';
import { batchOf, bodyOf, rawClient } from '../../packages/broker/test/raw-client';
import { versionsOf } from '../../packages/protocol/test/all-apis';
import { describeKafka } from '../support/kafka/describe.js';

describeKafka('batches written to real Kafka and read by its Java consumer', (kafka) => {
  it('arrive in every version of Produce, with timestamps years apart', async () => {
    const topic = await kafka.createTopic({ config: { 'retention.ms': '-1' } });
    const client = rawClient(kafka.brokers);
    const [{ topicId }] = (await client.ask(Metadata, 13, { topics: [{ name: topic }] })).topics;
    const now = Date.now();
    const parts = {
      key: Buffer.alloc(0),
      value: null,
      headers: [
        ['é', null],
        ['é', Buffer.from('h')],
      ],
    };
    const batch = batchOf(['a', { ...parts, timestampDelta: -(2 ** 36) }], {
      baseTimestamp: now,
      maxTimestamp: now,
    });
    const expected = [];
    for (const version of versionsOf(Produce)) {
      expect(await client.produce(batch, { version, topic, topicId })).toBe(expected.length);
      expected.push(
        { timestamp: now, key: null, value: Buffer.from('a') },
        { timestamp: now - 2 ** 36, ...parts },
      );
    }
    expect(await kafka.read(topic)).toMatchObject(expected);
  });

  it('arrive in every codec, from one record to more than the largest lz4 block', async () => {
    const topic = await kafka.createTopic();
    const client = rawClient(kafka.brokers);
    const codecs = createCodecs(createRequire(import.meta.url));
    const expected = [];
    for (const codec of CODECS.slice(1)) {
      for (const count of [1, 2, 45]) {
        const values = Array.from({ length: count }, (_, i) =>
          `${codec} ${i} `.padEnd(count > 1 ? 100_000 : 0, 'log '),
        );
        const body = await codecs.compress(codec, [bodyOf(values)], Buffer.concat);
        const fields = {
          body,
          attributes: CODECS.indexOf(codec),
          baseTimestamp: Date.now(),
          maxTimestamp: Date.now(),
        };
        expect(await client.produce(batchOf(values, fields), { topic })).toBe(expected.length);
        expected.push(...values);
      }
    }
    const records = await kafka.read(topic);
    expect(records.map(({ value }, i) => String(value) === expected[i])).toEqual(expected.map(() => true));
  });
});

describeKafka("real Kafka's metadata", (kafka) => {
  it('is read in every version, down to those at which hosted brokers stop', async () => {
    const name = await kafka.createTopic({ partitions: 2 });
    const client = rawClient(kafka.brokers);
    const partition = { errorCode: 0, leaderId: 1, isrNodes: [1] };
    for (const version of versionsOf(Metadata)) {
      expect(await client.ask(Metadata, version, { topics: [{ name }] }), `version ${version}`).toMatchObject(
        {
          brokers: [{ nodeId: 1, port: Number(kafka.brokers.split(':')[1]), rack: 'rack-1' }],
          topics: [{ errorCode: 0, name, partitions: [partition, partition] }],
        },
      );
    }
  });
});
