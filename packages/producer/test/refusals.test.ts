import { attach, createProducer } from 'millrace';
import { describe, expect, it } from 'vitest';
import { errorOf, fill, KIB, SMALL_BUFFER, setUp } from './fixture';

const good = { topic: 'logs', value: 'credit' };
const bad = { topic: 'logs', value: 10 };
const aborted = { signal: AbortSignal.abort() };

/** Every way in which a call can turn a record away. */
const refusals = {
  'send, bad record': (sender) => sender.send(bad),
  'send, bad topic': (sender) => sender.send({ ...good, topic: 'a b' }),
  'send, aborted signal': (sender) => sender.send(good, aborted),
  'send, negative timeout': (sender) => sender.send(good, { timeoutMs: -3 }),
  'send, bad record with a deadline': (sender) => sender.send(bad, { timeoutMs: 5000 }),
  'sendBatch, bad record': (sender) => sender.sendBatch([bad]),
  'sendBatch, no array': (sender) => sender.sendBatch(good),
  'sendBatch, aborted signal': (sender) => sender.sendBatch([good], aborted),
  'sendBatch, unknown option': (sender) => sender.topic('logs').sendBatch([good], { timeout: 1 }),
  'tryAppend, bad record': (sender) => sender.topic('logs').tryAppend(bad),
  'tryAppend, bad callback': (sender) => sender.topic('logs').tryAppend(good, {}),
  'tryAppendMany, bad record': (sender) => sender.topic('logs').tryAppendMany([bad]),
  'tryAppendSlices, no slices': (sender) => sender.topic('logs').tryAppendSlices({}),
  'appendSync, bad record': (sender) => sender.topic('logs').appendSync(bad),
  async 'a closed reference'(sender) {
    const joined = await attach(sender.handle);
    await joined.close();
    await joined.send(good);
  },
};

it('a refusal of any kind is counted once, and its transaction cannot commit', async () => {
  const { broker, producer } = await setUp({ transactionalId: 'ledger', onError() {} });
  for (const [index, [name, call]] of Object.entries(refusals).entries()) {
    const outcome = producer.transaction(async (transaction) => {
      await transaction.send({ topic: 'logs', value: 'debit' });
      expect(await errorOf(() => call(transaction)), name).toMatchObject({ written: 'no' });
    });
    expect((await errorOf(outcome)).code, name).toBe('TRANSACTION_ABORTED');
    expect(producer.stats().records.refused, name).toBe(index + 1);
  }
  expect(broker.committedRecords('logs')).toEqual([]);
});

describe('a transaction', () => {
  it.each(['commit', 'abort'])('refuses a send right after %s(), through any reference', async (end) => {
    const { broker, producer } = await setUp({ transactionalId: 'ledger' });
    const transaction = await producer.beginTransaction();
    const joined = await attach(transaction.handle);
    await transaction.send({ topic: 'logs', value: 'in time' });
    const ending = transaction[end]();
    const late = [transaction.send(good), joined.send(good), joined.sendBatch([good])].map(errorOf);
    for (const error of await Promise.all(late)) expect(error.code).toBe('TRANSACTION_STATE');
    await ending;
    expect(broker.committedRecords('logs')).toHaveLength(end === 'commit' ? 1 : 0);
  });

  it('commits although the sender meets a late sendBatch that is still reading its records', async () => {
    const { broker, producer } = await setUp({ transactionalId: 'ledger' });
    const transaction = await producer.beginTransaction();
    await transaction.send({ topic: 'logs', value: 'in time' });
    const committed = transaction.commit();
    const slow = {
      topic: 'logs',
      get value() {
        // The sender answers this only after it has begun the commit.
        producer.flushSync();
        return 'late';
      },
    };
    expect((await errorOf(transaction.sendBatch([slow]))).code).toBe('TRANSACTION_STATE');
    await committed;
    expect(broker.committedRecords('logs')).toHaveLength(1);
  });

  it('cannot commit without a send that failed while it waited', async () => {
    const { broker, faults, producer } = await setUp({
      transactionalId: 'ledger',
      bufferBytes: SMALL_BUFFER,
      onError() {},
    });
    const transaction = await producer.beginTransaction();
    const logs = transaction.topic('logs');
    await logs.send({ value: 'debit' });
    faults.pause();
    fill(logs);
    expect(await errorOf(logs.send({ value: KIB }, { timeoutMs: 1 }))).toMatchObject({ written: 'no' });
    expect(producer.stats().records).toMatchObject({ failed: 1, refused: 0 });
    faults.resume();
    expect((await errorOf(transaction.commit())).code).toBe('TRANSACTION_ABORTED');
    expect(broker.committedRecords('logs')).toEqual([]);
  });
});

it('a transaction cannot commit once the deadline of its sendOffsets has passed', async () => {
  const { faults, producer } = await setUp({ transactionalId: 'ledger' });
  const transaction = await producer.beginTransaction();
  faults.pause();
  const offsets = { groupId: 'readers', offsets: [{ topic: 'logs', partition: 0, offset: 1 }] };
  expect((await errorOf(transaction.sendOffsets(offsets, { timeoutMs: 1 }))).code).toBe('TIMEOUT');
  faults.resume();
  expect((await errorOf(transaction.commit())).code).toBe('TRANSACTION_ABORTED');
});

it('a fenced producer says that it has failed, and does not connect', async () => {
  const { broker, producer } = await setUp({ transactionalId: 'ledger' });
  const rival = createProducer({ brokers: broker.address, transactionalId: 'ledger' });
  const write = (each) => each.transaction((transaction) => transaction.send(good));
  await write(producer);
  await write(rival);
  await rival.close();
  expect((await errorOf(write(producer))).code).toBe('FENCED');
  expect(producer.stats().state).toBe('failed');
  expect((await errorOf(producer.connect())).code).toBe('FENCED');
});
