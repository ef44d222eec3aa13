// What test/kafkajs/compare.test.ts cannot show: the listed differences, and faults on demand.
import { createRequire } from 'node:module';
import fc from 'fast-check';
import real from 'kafkajs';
import whole, { CompressionTypes, Kafka, logLevel, Partitioners } from 'millrace/kafkajs';
import { startBroker } from 'millrace/testing';
import { expect, it, onTestFinished, vi } from 'vitest';

async function setUp(clientConfig = {}, producerConfig = {}) {
  const broker = await startBroker();
  const kafka = new Kafka({ brokers: [broker.address], logLevel: logLevel.NOTHING, ...clientConfig });
  const producer = kafka.producer(producerConfig);
  onTestFinished(async () => {
    broker.faults.clear();
    await producer.disconnect();
    await broker.close();
  });
  const send = (value, options) => producer.send({ topic: 't', messages: [{ value }], ...options });
  const values = () => broker.records('t').map(({ value }) => `${value}`);
  return { broker, kafka, producer, send, values };
}

it.for(['DefaultPartitioner', 'LegacyPartitioner'])('%s places any key where KafkaJS does', (name) => {
  const [ours, theirs] = [Partitioners[name](), real.Partitioners[name]()];
  const keys = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.uint8Array({ maxLength: 70, size: 'max' }).map((bytes) => Buffer.from(bytes)),
  );
  const partitionMetadata = Array.from({ length: 1009 }, (_, partitionId) => ({ partitionId, leader: 1 }));
  const agree = fc.property(keys, (key) => {
    const args = { topic: 't', partitionMetadata, message: { key, value: null } };
    expect(ours(args)).toBe(theirs(args));
  });
  fc.assert(agree, { seed: 7, numRuns: 2000 });
});

it("has KafkaJS's constants, by default import and by require too", () => {
  for (const library of [whole, createRequire(import.meta.url)('../../../../dist/kafkajs.cjs')]) {
    expect(library.CompressionTypes).toMatchObject(real.CompressionTypes);
    expect(library.logLevel).toMatchObject(real.logLevel);
    expect(new library.KafkaJSNonRetriableError('x')).toBeInstanceOf(library.KafkaJSError);
  }
});

it('says what to use for consumers, admin clients, socket factories and custom logins', async () => {
  const { broker, kafka } = await setUp();
  expect(() => kafka.consumer({ groupId: 'g' })).toThrow(/no consumer\(\)\. Keep "kafkajs"/);
  expect(() => kafka.admin()).toThrow(/no admin\(\)\. Keep "kafkajs"/);
  for (const config of [
    { socketFactory() {} },
    { sasl: { mechanism: 'aws' } },
    { sasl: { mechanism: 'plain', authenticationProvider() {} } },
  ]) {
    const connecting = new Kafka({ brokers: [broker.address], ...config }).producer().connect();
    await expect(connecting).rejects.toMatchObject({ name: 'KafkaJSNotImplemented' });
  }
});

it('keeps calls that are not awaited in order and single through a lost reply, up to disconnect', async () => {
  const { broker, producer, send, values } = await setUp();
  await Promise.all([producer.connect(), producer.connect()]);
  broker.faults.dropReplies();
  const sent = Array.from({ length: 500 }, (_, index) => `${index}`);
  const sends = Promise.all(sent.map((value) => send(value)));
  await producer.disconnect();
  expect(values()).toEqual(sent);
  expect(await sends).toHaveLength(500);
});

it('takes acks as text, and never takes an unset one for 0', async () => {
  const { producer, send, values } = await setUp();
  await producer.connect();
  for (const [offset, acks] of [null, 'all', '-1', '1'].entries()) {
    expect(await send('kept', { acks })).toMatchObject([{ baseOffset: `${offset}` }]);
  }
  for (const acks of ['', false, 2])
    await expect(send('refused', { acks })).rejects.toThrow(/^acks must be -1/);
  expect(values()).toEqual(Array(4).fill('kept'));
  expect(await send('unacknowledged', { acks: '0' })).toEqual([]);
});

it("gives the present time to a consumed message's timestamp of -1", async () => {
  const { broker, producer } = await setUp();
  await producer.connect();
  const beforeMs = Date.now();
  await producer.send({ topic: 't', messages: [{ value: 'old', timestamp: '-1' }] });
  expect(broker.records('t')[0].timestamp).toBeGreaterThanOrEqual(beforeMs);
});

it('compresses the calls that ask for it, with no codec to register', async () => {
  const { broker, producer, send, values } = await setUp();
  await producer.connect();
  const value = 'x'.repeat(100_000);
  for (const [name, compression] of Object.entries(real.CompressionTypes)) {
    const before = broker.stats().storedBytes;
    await send(value, { compression });
    expect(broker.stats().storedBytes - before < value.length / 4, name).toBe(name !== 'None');
  }
  expect(values()).toEqual(Array(5).fill(value));
  await expect(send('v', { compression: 'gzip' })).rejects.toThrow(/Use CompressionTypes/);
  await expect(send('v', { acks: 2, compression: CompressionTypes.None })).rejects.toThrow(/acks/);
});

it('gives up on a frozen broker, and says that the record may be written', async () => {
  const { broker, producer, send } = await setUp(
    { connectionTimeout: 30_000 },
    { millrace: { requestTimeoutMs: 1500, deliveryTimeoutMs: 2000 } },
  );
  await producer.connect();
  // On a busy machine these short limits can also end a send to a working broker.
  await vi.waitFor(() => send('first'), { timeout: 30_000 });
  const seen = [];
  producer.on(producer.events.REQUEST_QUEUE_SIZE, ({ payload }) => seen.push(payload.queueSize));
  producer.on(producer.events.REQUEST_TIMEOUT, ({ payload }) => seen.push(payload.apiName));
  broker.faults.pause();
  await expect(send('second')).rejects.toMatchObject({
    name: 'KafkaJSNumberOfRetriesExceeded',
    cause: { name: 'KafkaJSRequestTimeoutError', cause: { written: 'maybe' } },
  });
  expect(seen).toEqual([1, 'Produce', 0]);
});

it('retries connect until Kafka is up, or until disconnect', async () => {
  const [{ broker }, gone] = [await setUp(), await startBroker()];
  await gone.close();
  const addresses = [gone.address];
  const retry = { retries: Infinity, initialRetryTime: 10 };
  const { producer, send } = await setUp({
    brokers: () => [addresses.shift() ?? broker.address],
    retry,
    requestTimeout: 5000,
  });
  await producer.connect();
  await send('v');
  expect(broker.records('t')).toHaveLength(1);

  const hopeless = (await setUp({ brokers: [gone.address], retry, requestTimeout: 1000 })).producer;
  const connecting = hopeless.connect().catch((error) => error.name);
  await hopeless.disconnect();
  expect(await connecting).toBe('KafkaJSNumberOfRetriesExceeded');
});

it('says of a call to several topics that nothing was written only if nothing was', async () => {
  const { broker, producer, values } = await setUp();
  await producer.connect();
  broker.faults.failProduce({ topic: 'denied', error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  const send = (...parts) => producer.sendBatch({ topicMessages: parts }).catch((error) => error);
  const [denied, good] = ['denied', 't'].map((topic) => ({ topic, messages: [{ value: 'v' }] }));
  const refusal = { name: 'KafkaJSProtocolError', type: 'TOPIC_AUTHORIZATION_FAILED' };

  expect(await send(denied, good)).toMatchObject({
    ...refusal,
    cause: {
      code: 'PARTIAL_FAILURE',
      written: 'maybe',
      outcomes: [{ written: 'no' }, { topic: 't', offset: 0 }],
    },
  });
  expect(await send(good, denied)).toMatchObject({ ...refusal, cause: { written: 'maybe' } });
  const misplaced = { topic: 't', messages: [{ value: 'v', partition: 9 }] };
  expect(await send(denied, misplaced)).toMatchObject({ ...refusal, cause: { written: 'no' } });
  expect(await send(good, { ...denied, topic: 'bad name' })).toMatchObject({ cause: { written: 'no' } });
  await producer.disconnect();
  expect(values()).toHaveLength(2);
});

it('refuses every call once disconnect has begun, and works again after connect', async () => {
  const { producer, send, values } = await setUp({}, { transactionalId: 'id' });
  const transaction = await producer.transaction();
  const disconnected = producer.disconnect();
  const late = [send('a'), send('b', { acks: 1 }), producer.transaction()];
  late.push(transaction.send({ topic: 't', messages: [{ value: 'c' }] }));
  const reason = { name: 'KafkaJSNonRetriableError', message: expect.stringMatching(/is disconnecting/) };
  expect(await Promise.allSettled(late)).toMatchObject(late.map(() => ({ reason })));
  await disconnected;
  await expect(send('d')).rejects.toThrow('The producer is disconnected');
  await producer.connect();
  await send('e');
  expect(values()).toEqual(['e']);
});

it('takes the loose values that KafkaJS takes', async () => {
  const unset = { requestTimeout: null, clientId: null, ssl: null, sasl: null, retry: null };
  for (const [client, producerConfig] of [
    [
      unset,
      { metadataMaxAge: null, createPartitioner: null, retry: null, transactionalId: null, idempotent: null },
    ],
    [
      { requestTimeout: '30000', retry: { retries: '5' }, ssl: '' },
      { metadataMaxAge: 0, allowAutoTopicCreation: 'true' },
    ],
    [{ requestTimeout: Number(undefined) }, { metadataMaxAge: Infinity, idempotent: 'true' }],
    [
      { requestTimeout: 1, enforceRequestTimeout: false },
      { transactionalId: 'id', transactionTimeout: '60000' },
    ],
    [{ requestTimeout: 30_000.5, retry: { maxRetryTime: Number(undefined) }, groupId: 'g' }, { unknown: 1 }],
  ]) {
    const { producer, send, values } = await setUp(client, producerConfig);
    await producer.connect();
    await send('v');
    expect(values()).toEqual(['v']);
  }
});

it('keeps the order of keyed calls and others, from before the partitions are known', async () => {
  const { producer, values } = await setUp();
  await producer.connect();
  const sent = Array.from({ length: 30 }, (_, index) => `${index}`);
  const placements = [{ key: 'k' }, {}, { key: 'k' }, { key: 'k', partition: 0 }];
  await Promise.all(
    sent.map((value) => producer.send({ topic: 't', messages: [{ value, ...placements[value % 4] }] })),
  );
  expect(values()).toEqual(sent);
});

it('refuses an ssl object that cannot work, and does not retry it', async () => {
  for (const ssl of [{ ca: '/etc/ca.pem' }, { checkServerIdentity: (host) => new Error(host) }]) {
    const { producer } = await setUp({ ssl, retry: { retries: Infinity } });
    await expect(producer.connect()).rejects.toMatchObject({
      name: 'KafkaJSNonRetriableError',
      cause: { code: 'INVALID_OPTION' },
    });
  }
});

it('has stats() before, while and after it is connected, for calls of every acks', async () => {
  const { producer, send } = await setUp();
  expect(producer.stats({ topics: true })).toMatchObject({ state: 'closed', topics: [] });
  await producer.connect();
  await Promise.all([send('a'), send('b', { acks: 1 })]);
  const { state, records, topics, brokers } = producer.stats({ topics: true });
  expect([state, records.delivered, brokers.length]).toEqual(['running', 2, 1]);
  expect(topics).toMatchObject([{ name: 't', records: { delivered: 2 } }]);
  await producer.disconnect();
  expect(producer.stats()).toMatchObject({ state: 'closed', records: { delivered: 2 } });
});
