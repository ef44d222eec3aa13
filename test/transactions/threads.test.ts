import { attach, createProducer } from 'millrace';
import { expect, it } from 'vitest';
import { describeKafka } from '../support/kafka/describe.js';
import { committedValues, startWriters, transactionalProducer, valuesOf } from './support';

const WRONG_STATE = { code: 'TRANSACTION_STATE', written: 'no' };
const ABORTED = { code: 'TRANSACTION_ABORTED', written: 'no' };

describeKafka('one transaction across threads', (kafka) => {
  it('takes a racing record or refuses it, and never passes it to the next transaction', async () => {
    const topic = await kafka.createTopic({ partitions: 3 });
    const producer = transactionalProducer(kafka);
    const writers = startWriters(topic, 4);
    const expected = [];
    let transaction = await producer.beginTransaction();
    for (let label = 0; label < 8; label++) {
      const { handle } = transaction;
      const tasks = [];
      await Promise.all(
        writers.map(
          ({ run }) =>
            new Promise((started) => tasks.push(run('writeUntilRefused', { handle, label }, started))),
        ),
      );
      const commits = label % 2 === 0;
      await (commits ? transaction.commit() : transaction.abort());
      transaction = await producer.beginTransaction();
      for (const [name, { count, code }] of (await Promise.all(tasks)).entries()) {
        expect(code).toBe('TRANSACTION_STATE');
        if (commits) expected.push(valuesOf(label, name, count));
      }
    }
    await transaction.commit();
    expect((await committedValues(kafka, topic)).sort()).toEqual(expected.flat().sort());
  });

  it('may be larger than the buffer', async () => {
    const topic = await kafka.createTopic({ partitions: 2 });
    const producer = transactionalProducer(kafka, { bufferBytes: 1 << 20 });
    const writers = startWriters(topic, 2);
    const label = 'x'.repeat(500);
    await producer.transaction(async (transaction) => {
      const { handle } = transaction;
      await Promise.all(writers.map(({ run }) => run('write', { handle, label, count: 2000 })));
      // These are not awaited, and most must wait for room.
      for (const value of valuesOf(label, 2, 4000)) transaction.send({ topic, value });
    });
    const expected = [valuesOf(label, 0, 2000), valuesOf(label, 1, 2000), valuesOf(label, 2, 4000)];
    expect((await committedValues(kafka, topic)).sort()).toEqual(expected.flat().sort());
  });

  it.each([
    ['is killed after it left', false, (writer) => writer.kill(), true],
    ['runs out of work while joined', true, (writer) => writer.end('finish'), true],
    ['is killed while joined', true, (writer) => writer.kill(), false],
    ['calls process.exit() while joined', true, (writer) => writer.end('exit'), false],
  ])('with a thread that %s', async (_, stays, end, commits) => {
    const topic = await kafka.createTopic();
    const [writer] = startWriters(topic, 1);
    const outcome = transactionalProducer(kafka).transaction(async ({ handle }) => {
      await writer.run('write', { handle, label: 'a', count: 3, stays });
      await end(writer);
    });
    if (commits) await outcome;
    else await expect(outcome).rejects.toMatchObject(ABORTED);
    expect(await committedValues(kafka, topic)).toEqual(commits ? valuesOf('a', 0, 3) : []);
  });

  it('is aborted if the thread that began it is killed, and frees the producer', async () => {
    const topic = await kafka.createTopic();
    const producer = transactionalProducer(kafka);
    const [writer] = startWriters(topic, 1);
    await writer.run('begin', { handle: producer.handle });
    await writer.kill();
    expect(await committedValues(kafka, topic)).toEqual([]);
    await producer.transaction((transaction) => transaction.send({ topic, value: 'next' }));
    expect(await committedValues(kafka, topic)).toEqual(['next']);
  });

  it('cannot commit after a send was refused, even if the program caught that', async () => {
    const topic = await kafka.createTopic();
    const producer = transactionalProducer(kafka);
    const outcome = producer.transaction(async (transaction) => {
      await transaction.send({ topic, value: 'innocent' });
      await expect(transaction.send({ topic, value: 42 })).rejects.toMatchObject({ code: 'INVALID_RECORD' });
    });
    await expect(outcome).rejects.toMatchObject(ABORTED);
    expect(await committedValues(kafka, topic)).toEqual([]);
  });

  it('refuses whatever comes outside it, which harms no other', async () => {
    const topic = await kafka.createTopic();
    const producer = transactionalProducer(kafka);
    const record = { topic, value: 'outside' };
    await expect(producer.send(record)).rejects.toMatchObject(WRONG_STATE);
    const ended = await producer.beginTransaction();
    const joined = await attach(ended.handle);
    await ended.commit();
    await ended.commit();
    await expect(ended.abort()).rejects.toMatchObject(WRONG_STATE);

    const result = await producer.transaction(async (transaction) => {
      for (const sender of [producer, ended, joined])
        await expect(sender.send(record)).rejects.toMatchObject(WRONG_STATE);
      await expect(attach(ended.handle)).rejects.toMatchObject(WRONG_STATE);
      await expect(ended.sendOffsets({ groupId: 'group', offsets: [] })).rejects.toMatchObject(WRONG_STATE);
      await expect(producer.beginTransaction()).rejects.toMatchObject(WRONG_STATE);
      return transaction.send({ topic, value: 'inside' });
    });
    expect(result).toMatchObject({ topic, offset: 0 });
    expect(await committedValues(kafka, topic)).toEqual(['inside']);
  });

  it('is aborted by close, unless its commit has begun', async () => {
    const topic = await kafka.createTopic();
    const [closing, committing] = [transactionalProducer(kafka), transactionalProducer(kafka)];
    const open = await closing.beginTransaction();
    await open.send({ topic, value: 'open' });
    await closing.close();
    await expect(open.commit()).rejects.toMatchObject({ written: 'no' });

    const ending = await committing.beginTransaction();
    ending.topic(topic).appendSync({ value: 'ending' });
    await Promise.all([ending.commit(), committing.close()]);
    expect(await committedValues(kafka, topic)).toEqual(['ending']);
  });

  it('names the option that is missing or wrong', async () => {
    const plain = createProducer({ brokers: kafka.brokers });
    await expect(plain.beginTransaction()).rejects.toThrow('no transactionalId');
    await plain.close();
    const tooLong = transactionalProducer(kafka, { transactionTimeoutMs: 2 ** 30 });
    await expect(tooLong.beginTransaction()).rejects.toThrow('Lower transactionTimeoutMs');
  });
});
