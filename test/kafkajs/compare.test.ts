import { randomUUID } from 'node:crypto';
import kafkajs from 'kafkajs';
import * as millrace from 'millrace/kafkajs';
import { it, vi } from 'vitest';
import { describeKafka } from '../support/kafka/describe.js';
import { freePort } from '../support/kafka/ports.js';
import { programs } from './programs';

vi.stubEnv('KAFKAJS_NO_PARTITIONER_WARNING', '1');

/** Runs a program on one library. Returns what it saw, and what Kafka's Java consumer finds in its topics. */
async function run(program, library, kafka) {
  const unique = randomUUID();
  const producers = [];
  const topics = [];
  function create(producerConfig, clientConfig) {
    const brokers = String(kafka.brokers).split(',');
    // KafkaJS shortens its retries when NODE_ENV is "test", and a coordinator may take a while to start.
    const retry = { retries: 12, initialRetryTime: 50, multiplier: 2, maxRetryTime: 2000 };
    const config = { brokers, retry, connectionTimeout: 20_000, logLevel: library.logLevel.NOTHING };
    const producer = new library.Kafka({ ...config, ...clientConfig }).producer(producerConfig);
    producers.push(producer);
    return producer;
  }
  async function connect(...configs) {
    const producer = create(...configs);
    await producer.connect();
    return producer;
  }
  function topic(options) {
    topics.push(`${unique}-${topics.length}`);
    return kafka.createTopic({ name: topics.at(-1), ...options });
  }

  try {
    const closedAddress = `127.0.0.1:${await freePort()}`;
    const seen = await program({ library, kafka, create, connect, topic, unique, closedAddress });
    const stored = await Promise.all(topics.map((name) => kafka.read(name, { readCommitted: true })));
    return JSON.parse(JSON.stringify({ seen, stored }, withoutKnownDifferences).replaceAll(unique, 'run'));
  } finally {
    await Promise.all(producers.map((producer) => producer.disconnect()));
  }
}

/** The order of results is listed in docs/kafkajs.md. */
function withoutKnownDifferences(_key, value) {
  if (!Array.isArray(value) || !value[0]?.topicName) return value;
  return value.toSorted((a, b) => a.topicName.localeCompare(b.topicName) || a.partition - b.partition);
}

describeKafka('the same program on KafkaJS and on millrace', (kafka) => {
  it.for(Object.entries(programs))('%s', async ([, program], { expect }) => {
    const [expected, actual] = await Promise.all([
      run(program, kafkajs, kafka),
      run(program, millrace, kafka),
    ]);
    expect(actual).toEqual(expected);
  });

  it('differs, as listed, on a missing partition and on absent headers', async ({ expect }) => {
    async function program({ connect, topic }) {
      const [producer, name] = await Promise.all([connect(), topic()]);
      const outcome = (message) =>
        producer.send({ topic: name, messages: [{ value: 'v', ...message }] }).then(
          ({ length }) => length,
          (error) => error.name,
        );
      return [await outcome({ partition: 9 }), await outcome({ headers: { a: undefined, b: null } })];
    }
    expect(await run(program, kafkajs, kafka)).toEqual({ seen: [0, 'TypeError'], stored: [[]] });
    expect(await run(program, millrace, kafka)).toMatchObject({
      seen: ['KafkaJSNonRetriableError', 1],
      stored: [[{ headers: [['b', null]] }]],
    });
  });
});
