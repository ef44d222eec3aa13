import { createProducer } from 'millrace';
import { expect, it, onTestFinished } from 'vitest';
import { eventually } from '../support/eventually';
import { describeKafka } from '../support/kafka/describe.js';
import { installPackages } from '../support/packages.js';
import { brokerForTest, projectWith } from './support';

const PAGE = 'docs/transactions.md';

it('the outbox relay keeps its rows through a refusal, and then moves them in order', async () => {
  const { PGlite } = (await installPackages({ '@electric-sql/pglite': '0.6.4' }))('@electric-sql/pglite');
  const db = new PGlite();
  onTestFinished(() => db.close());
  await db.exec(`CREATE TABLE outbox (id bigserial, topic text, key text, value text);
    INSERT INTO outbox (topic, key, value) SELECT 'orders', 'a', n FROM generate_series(1, 1200) n`);
  const rowsLeft = async () => (await db.query('SELECT id FROM outbox')).rows.length;
  const { broker } = await brokerForTest({ topics: ['orders'] });
  const { relay } = await import(
    projectWith(PAGE, ['outbox.mjs'], { brokers: broker.address }).path('outbox.mjs')
  );
  const stop = new AbortController();

  broker.faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED' });
  await expect(relay(db, stop.signal)).rejects.toThrow();
  expect(await rowsLeft()).toBe(1200);
  const running = relay(db, stop.signal);
  await eventually(async () => (await rowsLeft()) === 0);
  stop.abort();
  await running;
  expect(broker.committedRecords('orders').map(({ value, headers }) => `${value} ${headers}`)).toEqual(
    Array.from({ length: 1200 }, (_, index) => `${index + 1} id,${index + 1}`),
  );
});

describeKafka('consume, transform, produce', (kafka) => {
  it('stores each result once, as instances join and a new one fences the old', async () => {
    await Promise.all(['quiet', 'loud'].map((name) => kafka.createTopic({ name, partitions: 6 })));
    const { node } = projectWith(PAGE, ['shout.mjs'], { brokers: kafka.brokers });
    const input = createProducer({ brokers: kafka.brokers });
    onTestFinished(() => input.close());
    const expected = [];
    /** Keeps records flowing, so that every change of the group meets some in flight. */
    const feedUntil = (isDone) =>
      eventually(async () => {
        const values = Array.from({ length: 12 }, (_, index) => `word ${expected.length + index}`);
        expected.push(...values.map((value) => value.toUpperCase()));
        await input.topic('quiet').sendBatch(values.map((value) => ({ key: value, value })));
        return isDone();
      });
    const hasJoined = ({ output }) => output.text.includes('has joined the group');

    const old = node('shout.mjs', '1');
    await feedUntil(() => hasJoined(old));
    const second = node('shout.mjs', '2');
    await feedUntil(() => hasJoined(second));
    const successor = node('shout.mjs', '1');
    await feedUntil(() => old.child.exitCode !== null && hasJoined(successor));
    expect(await old.exited).toMatchObject({
      code: 1,
      text: expect.stringMatching(/transactionalId|fenced/i),
    });
    second.child.kill('SIGTERM');
    await feedUntil(() => second.child.exitCode === 0);

    const results = async () =>
      (await kafka.read('loud', { readCommitted: true })).map(({ value }) => `${value}`);
    await eventually(async () => new Set(await results()).size === expected.length, { interval: 500 });
    successor.child.kill('SIGTERM');
    expect((await successor.exited).code).toBe(0);
    expect((await results()).sort()).toEqual(expected.sort());
  }, 180_000);
});
