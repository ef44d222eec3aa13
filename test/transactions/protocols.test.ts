import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { describeKafka } from '../support/kafka/describe.js';
import { describeShipping } from './shipping';
import {
  committedValues,
  PATIENCE,
  readValues,
  startWriters,
  transactionalProducer,
  valuesOf,
} from './support';

/** The producer epoch of each batch of records in a partition's file. */
function epochsOnDisk(node, topic) {
  const file = readFileSync(join(node.logDirectory, `${topic}-0`, `${'0'.repeat(20)}.log`));
  const epochs = [];
  for (let at = 0; at < file.length; at += 12 + file.readInt32BE(at + 8)) {
    const isMarker = file.readInt16BE(at + 21) & 0x20;
    if (!isMarker) epochs.push(file.readInt16BE(at + 51));
  }
  return epochs;
}

for (const version of [1, 2]) {
  const options = {
    features: { 'transaction.version': version },
    proxied: true,
    properties: {
      'transaction.abort.timed.out.transaction.cleanup.interval.ms': 200,
      // A node that was killed cannot start again until its session has ended.
      'broker.session.timeout.ms': 3000,
    },
  };

  describeKafka(`transactions under protocol ${version}`, options, (kafka) => {
    it('speak the protocol that the cluster has finalized', async () => {
      const topic = await kafka.createTopic();
      const producer = transactionalProducer(kafka);
      for (const value of 'abc')
        await producer.transaction((transaction) => transaction.send({ topic, value }));
      // Only the second protocol gives each transaction an epoch of its own.
      expect(epochsOnDisk(kafka.nodes[0], topic)).toEqual(version === 2 ? [0, 1, 2] : [0, 0, 0]);
    });

    it('show all that four threads wrote if committed, and none if aborted or a writer was killed', async () => {
      const topic = await kafka.createTopic({ partitions: 4 });
      const producer = transactionalProducer(kafka, { batchBytes: 4096 });
      const writers = startWriters(topic, 5);
      const victim = writers.pop();
      const count = 1000;
      const write = ({ handle }, label) =>
        Promise.all(writers.map(({ run }) => run('write', { handle, label, count })));

      await producer.transaction((transaction) => write(transaction, 'first'));
      const regret = new Error('regret');
      const thrown = producer.transaction(async (transaction) => {
        await write(transaction, 'thrown');
        await producer.flush();
        throw regret;
      });
      await expect(thrown).rejects.toBe(regret);
      const killed = producer.transaction(async (transaction) => {
        await write(transaction, 'killed');
        await producer.flush();
        await new Promise((started) => {
          victim.run('writeUntilRefused', { handle: transaction.handle, label: 'killed' }, started);
        });
        await victim.kill();
      });
      await expect(killed).rejects.toMatchObject({
        code: 'TRANSACTION_ABORTED',
        message: expect.stringMatching(/thread ended/),
      });
      await producer.transaction((transaction) => write(transaction, 'last'));

      const of = (...labels) =>
        labels.flatMap((label) => writers.flatMap(({ name }) => valuesOf(label, name, count)));
      expect((await committedValues(kafka, topic)).sort()).toEqual(of('first', 'last').sort());
      const stored = new Set(await readValues(kafka, topic));
      expect(of('thrown', 'killed').filter((value) => !stored.has(value))).toEqual([]);
    });

    it('commit offsets with their records, or neither', async () => {
      const [source, topic] = await Promise.all([kafka.createTopic(), kafka.createTopic()]);
      const groupId = randomUUID();
      const producer = transactionalProducer(kafka);
      async function begin(offset, value) {
        const transaction = await producer.beginTransaction();
        if (value) await transaction.send({ topic, value });
        await transaction.sendOffsets({
          groupId,
          offsets: [{ topic: source, partition: 0, offset, metadata: 'é' }],
        });
        return transaction;
      }
      const offsets = () => expect.poll(() => kafka.committedOffsets(groupId), PATIENCE);

      await (await begin(1n)).commit();
      await offsets().toEqual([{ topic: source, partition: 0, offset: 1, metadata: 'é' }]);
      await (await begin('5', 'kept')).commit();
      await (await begin(9, 'dropped')).abort();
      const stranger = await producer.beginTransaction();
      await stranger.send({ topic, value: 'from a replaced member' });
      const stale = {
        groupId,
        generationId: 7,
        memberId: 'gone',
        offsets: [{ topic: source, partition: 0, offset: 11 }],
      };
      await expect(stranger.sendOffsets(stale)).rejects.toMatchObject({ code: 'BROKER_ERROR' });
      await expect(stranger.commit()).rejects.toMatchObject({ code: 'TRANSACTION_ABORTED' });
      await producer.transaction((transaction) => transaction.sendOffsets({ groupId, offsets: [] }));

      expect(await committedValues(kafka, topic)).toEqual(['kept']);
      await offsets().toMatchObject([{ offset: 5 }]);
    });

    it('fail the commit for a record that the broker refused, and go on', async () => {
      const topic = await kafka.createTopic({ config: { 'max.message.bytes': '2000' } });
      const producer = transactionalProducer(kafka);
      const spoiled = producer.transaction(async (transaction) => {
        await transaction.send({ topic, value: 'innocent' });
        transaction.topic(topic).appendSync({ value: Buffer.alloc(3000) });
      });
      await expect(spoiled).rejects.toMatchObject({
        code: 'TRANSACTION_ABORTED',
        kafkaError: 'MESSAGE_TOO_LARGE',
      });
      // Together these are too large as well, so their batch is split.
      const values = valuesOf('x'.repeat(100), 0, 100);
      await producer.transaction((transaction) =>
        transaction.sendBatch(values.map((value) => ({ topic, value }))),
      );
      expect(await committedValues(kafka, topic)).toEqual(values);
    });

    it.each(['commits', 'sends'])(
      'fence for good a producer that %s after a successor began',
      async (step) => {
        const topic = await kafka.createTopic();
        const transactionalId = randomUUID();
        const [zombie, successor] = [0, 1].map(() => transactionalProducer(kafka, { transactionalId }));
        const fenced = zombie.transaction(async (transaction) => {
          await transaction.send({ topic, value: 'zombie' });
          await successor.transaction((next) => next.send({ topic, value: 'successor' }));
          if (step === 'sends') await transaction.send({ topic, value: 'zombie again' });
        });
        const error = {
          code: 'FENCED',
          written: 'no',
          message: expect.stringContaining('can write nothing more'),
        };
        await expect(fenced).rejects.toMatchObject(error);
        await expect(zombie.beginTransaction()).rejects.toMatchObject(error);
        await successor.transaction((next) => next.send({ topic, value: 'unharmed' }));
        expect(await committedValues(kafka, topic)).toEqual(['successor', 'unharmed']);
      },
    );

    it('never report a commit of what the coordinator timed out', async () => {
      const topic = await kafka.createTopic();
      const producer = transactionalProducer(kafka, { transactionTimeoutMs: 1000 });
      const slow = producer.transaction(async (transaction) => {
        await transaction.send({ topic, value: 'slow' });
        await committedValues(kafka, topic);
      });
      await expect(slow).rejects.toMatchObject({
        code: 'FENCED',
        message: expect.stringMatching(/transactionTimeoutMs/),
      });
      expect(await committedValues(kafka, topic)).toEqual([]);
    });

    describeShipping(kafka, version);

    it('tell the true outcome of commits during which the coordinator is killed and restarted', async () => {
      const [node] = kafka.nodes;
      async function begin(options) {
        const topic = await kafka.createTopic();
        const producer = transactionalProducer(kafka, { ...options, transactionTimeoutMs: 180_000 });
        const transaction = await producer.beginTransaction();
        await transaction.send({ topic, value: 'during' });
        const commit = () =>
          transaction.commit().then(
            () => 'committed',
            ({ code, written }) => `${code} ${written}`,
          );
        return { topic, producer, commit };
      }
      const impatient = { requestTimeoutMs: 4000, deliveryTimeoutMs: 5000 };
      const all = [];
      for (const options of [{}, impatient, {}, impatient]) all.push(await begin(options));
      const [unconfirmed, unheard] = [all.slice(0, 2), all.slice(2)];

      node.dropReplies();
      const outcomes = unconfirmed.map(({ commit }) => commit());
      for (const { topic } of unconfirmed) {
        await expect
          .poll(() => readValues(kafka, topic, { readCommitted: true }), PATIENCE)
          .toEqual(['during']);
      }
      await node.pause();
      outcomes.push(...unheard.map(({ commit }) => commit()));
      await Promise.all([outcomes[1], outcomes[3]]);
      await node.kill();
      await node.start();

      const unknown = 'TRANSACTION_UNKNOWN maybe';
      expect(await Promise.all(outcomes)).toEqual(['committed', unknown, 'committed', unknown]);
      const seen = [];
      for (const { topic, producer } of all) {
        await producer.transaction((transaction) => transaction.send({ topic, value: 'after' }));
        seen.push(await committedValues(kafka, topic));
      }
      expect(seen).toEqual([...Array(3).fill(['during', 'after']), ['after']]);
    }, 180_000);
  });
}
