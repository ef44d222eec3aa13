// Producer programs written for KafkaJS. Each runs once on KafkaJS and once on millrace, and returns what it saw.
// `connect(producerConfig, clientConfig)` gives a connected producer, and `topic(options)` a new topic.
import kafkajs from 'kafkajs';

/** Recent, because retention goes by these timestamps, and Kafka would delete old records during the test. */
const AT = Date.now() - 60_000;

/** Gives each message a fixed timestamp, so that the stored records can be compared whole. */
const stamped = (messages) => messages.map((message, i) => ({ timestamp: String(AT + i), ...message }));

const keyed = (count) =>
  stamped(Array.from({ length: count }, (_, i) => ({ key: `${'ké-'.repeat(i % 7)}${i}`, value: `v${i}` })));

async function failure(work) {
  try {
    await work();
  } catch ({ name, retriable, type, code }) {
    return { name, retriable, type, code };
  }
  throw new Error('This call should have failed.');
}

export const programs = {
  async 'keys, values, tombstones and explicit partitions'({ connect, topic }) {
    const [producer, name] = await Promise.all([connect(), topic({ partitions: 5 })]);
    const messages = stamped([
      { key: 'a', value: 'text ✓' },
      { key: Buffer.from([0, 255, 128]), value: Buffer.from([1, 2, 254]) },
      { key: '', value: '' },
      { key: 'gone', value: null },
      { key: 'a', value: 'placed', partition: 0 },
      { key: null, value: 'no key', partition: 4 },
    ]);
    return [
      await producer.send({ topic: name, messages }),
      await producer.send({ topic: name, messages: keyed(200) }),
      await producer.send({ topic: name, messages: [] }),
    ];
  },

  async 'header arrays and string timestamps'({ connect, topic }) {
    const [producer, name] = await Promise.all([connect(), topic()]);
    const headers = { one: 'é', bytes: Buffer.from([0, 200]), many: ['a', Buffer.from('b')], none: [] };
    const messages = [
      { value: 'string', timestamp: String(AT + 5), headers },
      { value: 'earlier', timestamp: String(AT), headers: {} },
      { value: 'number', timestamp: AT + 9 },
    ];
    return producer.send({ topic: name, messages });
  },

  async 'sendBatch over several topics'({ connect, topic }) {
    const [producer, first, second] = await Promise.all([connect(), topic({ partitions: 3 }), topic()]);
    const topicMessages = [
      { topic: first, messages: keyed(10) },
      { topic: second, messages: keyed(2) },
      { topic: first, messages: keyed(4) },
    ];
    return [await producer.sendBatch({ topicMessages }), await producer.sendBatch({})];
  },

  async 'acks and compression per call'({ library, connect, topic, kafka }) {
    const [{ send }, name] = await Promise.all([connect(), topic()]);
    const { GZIP, None } = library.CompressionTypes;
    const results = [];
    for (const options of [
      { acks: 1, compression: GZIP },
      { acks: -1, timeout: 5000, compression: None },
      { acks: 0 },
    ]) {
      results.push(await send({ topic: name, messages: keyed(3), ...options }));
    }
    while (Number((await kafka.endOffsets(name))[0]) < 9);
    return results;
  },

  async 'the legacy partitioner'({ library, connect, topic }) {
    const createPartitioner = library.Partitioners.LegacyPartitioner;
    const [producer, name] = await Promise.all([connect({ createPartitioner }), topic({ partitions: 7 })]);
    return producer.send({ topic: name, messages: keyed(200) });
  },

  async 'a custom partitioner that wraps the default'({ library, connect, topic }) {
    const seen = [];
    const createPartitioner = () => {
      const fallback = library.Partitioners.DefaultPartitioner();
      return (args) => {
        const partitionMetadata = args.partitionMetadata.toSorted((a, b) => a.partitionId - b.partitionId);
        seen.push({ ...args, partitionMetadata });
        return args.message.tenant ?? fallback(args);
      };
    };
    const [producer, name] = await Promise.all([connect({ createPartitioner }), topic({ partitions: 3 })]);
    const messages = stamped([
      { value: 'overrides the explicit partition', tenant: 2, partition: 0 },
      { value: 'a numeric string', tenant: '1' },
      { value: 'falls back', key: 'k', headers: { a: ['b', 'c'] } },
    ]);
    return [await producer.send({ topic: name, messages }), seen];
  },

  async 'messages without keys take turns'({ connect, kafka }) {
    const [producer, name] = await Promise.all([connect(), kafka.createTopic({ partitions: 4 })]);
    await producer.send({ topic: name, messages: Array(12).fill({ value: 'v' }) });
    return kafka.endOffsets(name);
  },

  async "the broker's append time"({ connect, kafka }) {
    const config = { 'message.timestamp.type': 'LogAppendTime' };
    const [producer, name] = await Promise.all([connect(), kafka.createTopic({ config })]);
    const [{ logAppendTime }] = await producer.send({ topic: name, messages: keyed(1) });
    const [stored] = await kafka.read(name);
    return { matchesTheLog: logAppendTime === String(stored.timestamp) };
  },

  async "the log's start, after records were deleted"({ connect, topic, kafka }) {
    const [producer, name] = await Promise.all([connect(), topic()]);
    await producer.send({ topic: name, messages: keyed(5) });
    const admin = new kafkajs.Kafka({ brokers: [kafka.brokers], connectionTimeout: 20_000 }).admin();
    await admin.connect();
    await admin.fetchTopicMetadata({ topics: [name] });
    await admin.deleteTopicRecords({ topic: name, partitions: [{ partition: 0, offset: '3' }] });
    await admin.disconnect();
    const [{ logStartOffset }] = await producer.send({ topic: name, messages: keyed(1) });
    if (logStartOffset !== '3') throw new Error(`The log starts at 3, and not at ${logStartOffset}.`);
  },

  async 'a message over 1 MiB where the topic allows it'({ connect, kafka }) {
    const config = { 'max.message.bytes': '4000000' };
    const [producer, name] = await Promise.all([connect(), kafka.createTopic({ config })]);
    await producer.send({ topic: name, messages: [{ value: Buffer.alloc(3_000_000, 7) }] });
    return (await kafka.read(name)).map(({ value }) => value.length);
  },

  async transactions({ connect, topic, kafka, unique }) {
    const [name, source] = await Promise.all([topic({ partitions: 2 }), topic()]);
    // KafkaJS does not wait for a new cluster's group coordinator. Kafka's admin client does.
    await kafka.committedOffsets(unique);
    const producer = await connect({ transactionalId: unique, idempotent: true, maxInFlightRequests: 1 });
    const seen = [producer.isIdempotent()];

    const kept = await producer.transaction();
    seen.push(kept.isActive(), await failure(() => producer.transaction()));
    seen.push(await kept.send({ topic: name, messages: keyed(6) }));
    seen.push(await failure(() => kept.send({ topic: name, messages: keyed(1), acks: 1 })));
    const topics = [{ topic: source, partitions: [{ partition: 0, offset: '9007199254740' }] }];
    await kept.sendOffsets({ consumerGroupId: unique, topics });
    await kept.commit();
    seen.push(kept.isActive(), await failure(() => kept.send({ topic: name, messages: keyed(1) })));
    seen.push(await failure(() => kept.abort()));

    const dropped = await producer.transaction();
    seen.push(await dropped.sendBatch({ topicMessages: [{ topic: name, messages: keyed(6) }] }));
    await dropped.abort();
    return [seen, dropped.isActive(), await kafka.committedOffsets(unique)];
  },

  async 'a plain send from a producer with a transactional id'({ connect, topic, unique }) {
    const [producer, name] = await Promise.all([connect({ transactionalId: unique }), topic()]);
    return producer.send({ topic: name, messages: keyed(2) });
  },

  async 'a fenced producer'({ connect, kafka, unique }) {
    const topic = await kafka.createTopic();
    const older = await connect({ transactionalId: unique });
    const transaction = await older.transaction();
    await transaction.send({ topic, messages: keyed(1) });
    await (await (await connect({ transactionalId: unique })).transaction()).abort();
    return [await failure(() => transaction.commit()), await kafka.read(topic, { readCommitted: true })];
  },

  async 'events and reconnection'({ create, topic }) {
    // Idempotent, because KafkaJS otherwise stores a record twice when it retries.
    const [producer, name] = [create({ idempotent: true }, { clientId: 'events' }), await topic()];
    const { CONNECT, DISCONNECT, REQUEST } = producer.events;
    const seen = [producer.events, await failure(() => producer.on('consumer.crash', () => {}))];
    const note = ({ id, type, timestamp, payload }) =>
      seen.push([typeof id, type, typeof timestamp, payload]);
    const stopListening = producer.on(CONNECT, note);
    producer.on(DISCONNECT, note);
    producer.on(CONNECT, async () => Promise.reject(new Error('a faulty listener')));
    producer.on(REQUEST, ({ type, payload }) => {
      if (payload.apiName === 'Produce') seen.push([type, payload.clientId, Object.keys(payload).sort()]);
    });
    for (let round = 0; round < 2; round++) {
      seen.push(await failure(() => producer.send({ topic: name, messages: keyed(1) })));
      await producer.connect();
      await producer.send({ topic: name, messages: keyed(1) });
      await producer.disconnect();
      stopListening();
    }
    return seen;
  },

  async 'a function for brokers, and a custom log'({ library, connect, topic, kafka }) {
    const entries = [];
    const logCreator = (level) => (entry) =>
      entries.push([level, { ...entry, log: { ...entry.log, timestamp: 0 } }]);
    const brokers = async () => String(kafka.brokers).split(',');
    const producer = await connect({}, { brokers, logCreator, logLevel: library.logLevel.WARN });
    producer.logger().info('hidden');
    producer.logger().warn('shown', { extra: 1 });
    producer.logger().namespace('Mine', library.logLevel.DEBUG).debug('shown too');
    return [entries.slice(), await producer.send({ topic: await topic(), messages: keyed(1) })];
  },

  async 'invalid calls'({ create, connect, topic }) {
    const [producer, idempotent, name] = await Promise.all([
      connect(),
      connect({ idempotent: true }),
      topic(),
    ]);
    return {
      noTopic: await failure(() => producer.send({ messages: keyed(1) })),
      noMessages: await failure(() => producer.send({ topic: name })),
      noValue: await failure(() => producer.send({ topic: name, messages: [...keyed(1), { key: 'k' }] })),
      weakAcks: await failure(() => idempotent.send({ topic: name, messages: keyed(1), acks: 1 })),
      noTransactionalId: await failure(() => producer.transaction()),
      noRetries: await failure(() => create({ idempotent: true, retry: { retries: 0 } })),
      noBrokers: await failure(() => create({}, { brokers: [] }).connect()),
      objectValue: await failure(() => producer.send({ topic: name, messages: [{ value: {} }] })),
      numberHeader: await failure(() =>
        producer.send({ topic: name, messages: [...keyed(1), { value: 'v', headers: { n: 1 } }] }),
      ),
      numberKey: await failure(() => producer.send({ topic: name, messages: [{ key: 1, value: 'v' }] })),
    };
  },

  async 'refusals by the broker'({ connect, topic }) {
    const quick = { requestTimeout: 2000, retry: { retries: 1, initialRetryTime: 10 } };
    const [producer, impatient, small, compacted] = await Promise.all([
      connect(),
      connect({ allowAutoTopicCreation: false }, quick),
      topic({ config: { 'max.message.bytes': '1000' } }),
      topic({ config: { 'cleanup.policy': 'compact' } }),
    ]);
    return {
      tooLarge: await failure(() => producer.send({ topic: small, messages: [{ value: 'x'.repeat(2000) }] })),
      noKey: await failure(() => producer.send({ topic: compacted, messages: [{ value: 'v' }] })),
      unknownTopic: await failure(() => impatient.send({ topic: 'never-created', messages: keyed(1) })),
      badName: await failure(() => producer.send({ topic: 'no spaces', messages: keyed(1) })),
    };
  },

  async 'no broker at the address'({ create, closedAddress }) {
    const retry = { retries: 1, initialRetryTime: 10 };
    const producer = create({}, { brokers: [closedAddress], retry, requestTimeout: 2000 });
    const { name, retriable, retryCount, cause } = await producer.connect().catch((error) => error);
    return { name, retriable, retryCount, cause: cause.name };
  },
};
