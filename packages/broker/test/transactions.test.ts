import {
  AddPartitionsToTxn,
  EndTxn,
  FindCoordinator,
  InitProducerId,
  kafkaErrorName,
} from '@millrace/protocol';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { createProducer } from 'millrace';
import { describe, expect, it, onTestFinished } from 'vitest';
import { setUp } from './fixture';
import { batchOf } from './raw-client';

const committed = (broker) => broker.committedRecords('logs').map(({ value }) => String(value));

describe('with KafkaJS', () => {
  async function connect(broker) {
    const kafka = new Kafka({ brokers: broker.address.split(','), logLevel: logLevel.NOTHING });
    const producer = kafka.producer({
      transactionalId: 'a',
      idempotent: true,
      maxInFlightRequests: 1,
      createPartitioner: Partitioners.DefaultPartitioner,
    });
    onTestFinished(() => producer.disconnect());
    await producer.connect();
    return async (value, offset) => {
      const transaction = await producer.transaction();
      await transaction.send({ topic: 'logs', messages: [0, 1].map((partition) => ({ partition, value })) });
      const topics = [{ topic: 'input', partitions: [{ partition: 3, offset }] }];
      if (offset) await transaction.sendOffsets({ consumerGroupId: 'readers', topics });
      return transaction;
    };
  }

  it('commits records and offsets together, or neither', async () => {
    const { broker, values } = await setUp({ brokers: 2, partitions: 2 });
    const begin = await connect(broker);
    const first = await begin('kept', '5');
    expect([committed(broker), broker.committedOffsets('readers')]).toEqual([[], []]);
    await first.commit();
    await (await begin('dropped', '9')).abort();
    expect(committed(broker)).toEqual(['kept', 'kept']);
    expect(values()).toEqual(['kept', 'dropped', 'kept', 'dropped']);
    expect(broker.committedOffsets('readers')).toEqual([
      { topic: 'input', partition: 3, offset: 5, metadata: '' },
    ]);
    expect(broker.stats().appendedRecords).toBe(4);
  });

  it('fences a producer whose id another has taken', async () => {
    const { broker } = await setUp({ partitions: 2 });
    const zombie = await (await connect(broker))('zombie');
    await (await (await connect(broker))('successor')).commit();
    await expect(zombie.commit()).rejects.toMatchObject({ type: 'INVALID_PRODUCER_EPOCH' });
    expect(committed(broker)).toEqual(['successor', 'successor']);
  });
});

describe('committedOffsets', () => {
  const partitions = [0, 1].map((partition) => ({ topic: 'input', partition }));
  const wanted = { groupId: 'readers', partitions };
  async function connect() {
    const { broker } = await setUp();
    const producer = createProducer({ brokers: broker.address, transactionalId: 'a' });
    onTestFinished(() => producer.close({ timeoutMs: 0 }));
    return producer;
  }

  it("waits for an open transaction, and does not hold up the producer's own", async () => {
    const producer = await connect();
    expect(await producer.committedOffsets(wanted)).toEqual([]);
    const transaction = await producer.beginTransaction();
    const offset = { ...partitions[1], offset: 5n, metadata: 'é' };
    await transaction.sendOffsets({ groupId: 'readers', offsets: [offset] });
    const reading = producer.committedOffsets(wanted);
    await expect(producer.committedOffsets(wanted, { timeoutMs: 50 })).rejects.toMatchObject({
      code: 'TIMEOUT',
    });
    await transaction.commit();
    expect(await reading).toEqual([offset]);
  });

  it('names what is wrong with its argument', async () => {
    const producer = await connect();
    await expect(producer.committedOffsets({ groupId: 'readers' })).rejects.toThrow('partitions is missing');
    await expect(
      producer.committedOffsets({ ...wanted, partitions: [{ topic: 'input', partition: -1 }] }),
    ).rejects.toThrow('partition must be');
  });
});

describe("a commit of millrace's fails", () => {
  async function begin(options) {
    const fixture = await setUp();
    const producer = createProducer({ brokers: fixture.broker.address, transactionalId: 'a', ...options });
    onTestFinished(() => producer.close({ timeoutMs: 0 }));
    const transaction = await producer.beginTransaction();
    await transaction.send({ topic: 'logs', value: 'first' });
    return { ...fixture, producer, transaction };
  }

  it('as aborted after a failed record', async () => {
    const { broker, faults, producer, transaction } = await begin();
    faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED' });
    await expect(transaction.send({ topic: 'logs', value: 'second' })).rejects.toThrow();
    await expect(transaction.commit()).rejects.toMatchObject({ code: 'TRANSACTION_ABORTED' });
    await producer.transaction((next) => next.send({ topic: 'logs', value: 'next' }));
    expect(committed(broker)).toEqual(['next']);
  });

  it('as unknown while the coordinator is paused', async () => {
    const { faults, transaction } = await begin({ requestTimeoutMs: 1500, deliveryTimeoutMs: 2000 });
    faults.pause(1);
    await expect(transaction.commit()).rejects.toMatchObject({ code: 'TRANSACTION_UNKNOWN' });
  });

  it('as fenced after its timeout', async () => {
    const { broker, client, transaction } = await begin({ transactionTimeoutMs: 1000 });
    await client.produce(batchOf(['plain']));
    await expect.poll(() => committed(broker), { timeout: 30_000 }).toEqual(['plain']);
    await expect(transaction.commit()).rejects.toMatchObject({ code: 'FENCED' });
  });
});

describe('the coordinator', () => {
  async function setUpRaw(options) {
    const fixture = await setUp(options);
    const { client } = fixture;
    const transactionalId = 'a';
    const init = (fields) =>
      client.ask(InitProducerId, 4, { transactionalId, transactionTimeoutMs: 60_000, ...fields });
    const { producerId, producerEpoch } = await init();
    const signature = { transactionalId, producerId, producerEpoch };
    async function add(...partitions) {
      const reply = await client.ask(AddPartitionsToTxn, 3, {
        v3AndBelowTransactionalId: transactionalId,
        v3AndBelowProducerId: producerId,
        v3AndBelowProducerEpoch: producerEpoch,
        v3AndBelowTopics: [{ name: 'logs', partitions }],
      });
      return reply.resultsByTopicV3AndBelow[0].resultsByPartition.map((each) =>
        kafkaErrorName(each.partitionErrorCode),
      );
    }
    const write = (baseSequence) =>
      client.produce(batchOf(['a'], { attributes: 0x10, producerId, producerEpoch, baseSequence }), {
        transactionalId,
      });
    const end = async (committed) =>
      kafkaErrorName((await client.ask(EndTxn, 3, { ...signature, committed })).errorCode);
    return { ...fixture, signature, init, add, write, end };
  }

  it('takes a batch only for a partition of the open transaction', async () => {
    const { client, add, write, end } = await setUpRaw();
    expect(await client.produce(batchOf(['a'], { attributes: 0x10 }))).toBe(
      'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
    );
    expect(await add(0, 1)).toEqual(['OPERATION_NOT_ATTEMPTED', 'UNKNOWN_TOPIC_OR_PARTITION']);
    expect(await write(0)).toBe('INVALID_TXN_STATE');
    await add(0);
    expect(await write(0)).toBe(0);
    await end(true);
    expect(await write(1)).toBe('INVALID_TXN_STATE');
  });

  it('recognises a retry of EndTxn and of InitProducerId, and no other repeat', async () => {
    const { signature, init, add, end } = await setUpRaw();
    expect(await end(true)).toBe('INVALID_TXN_STATE');
    await add(0);
    expect([await end(true), await end(true), await end(false)]).toEqual([
      'NONE',
      'NONE',
      'INVALID_TXN_STATE',
    ]);
    expect([await init(signature), await init(signature)]).toMatchObject([
      { producerEpoch: 1 },
      { producerEpoch: 1 },
    ]);
    await init();
    expect(kafkaErrorName((await init(signature)).errorCode)).toBe('PRODUCER_FENCED');
    expect(await add(0)).toEqual(['INVALID_PRODUCER_EPOCH']);
  });

  it("refuses a timeout beyond Kafka's limit, and a group that no transaction has named", async () => {
    const { client, init, warnings } = await setUpRaw();
    expect(kafkaErrorName((await init({ transactionTimeoutMs: 900_001 })).errorCode)).toBe(
      'INVALID_TRANSACTION_TIMEOUT',
    );
    const { errorCode } = await client.ask(FindCoordinator, 3, { key: 'readers', keyType: 0 });
    expect(kafkaErrorName(errorCode)).toBe('GROUP_AUTHORIZATION_FAILED');
    expect(warnings()).toEqual([expect.stringContaining('consumer groups')]);
  });

  it('stores no marker for a topic that was deleted meanwhile', async () => {
    const { broker, faults, add, write, end } = await setUpRaw();
    await add(0);
    await write(0);
    faults.deleteTopic('logs');
    expect(await end(true)).toBe('NONE');
    expect(broker.stats().storedBytes).toBe(0);
  });
});
