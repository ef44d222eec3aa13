import { existsSync, readFileSync } from 'node:fs';
import { createProducer } from 'millrace';
import { describe, expect, it, onTestFinished } from 'vitest';
import { eventually } from '../support/eventually';
import { brokerForTest, projectWith } from './support';

async function setUpSample(name, topics, options) {
  const { broker } = await brokerForTest({ topics, autoCreateTopics: false, ...options });
  return { broker, ...projectWith('docs/services.md', [name], { brokers: broker.address }) };
}

describe('the health check', () => {
  async function setUp(options, brokerOptions) {
    const { broker, path } = await setUpSample('health.mjs', ['orders'], brokerOptions);
    const { healthCheckOf } = await import(path('health.mjs'));
    const producer = createProducer({ brokers: broker.address, onError() {}, ...options });
    onTestFinished(() => producer.close({ timeoutMs: 0 }));
    const isHealthy = healthCheckOf(producer);
    await eventually(isHealthy);
    return { broker, producer, isHealthy };
  }

  it('is false while the cluster is frozen, however soon records expire', async () => {
    const { broker, producer, isHealthy } = await setUp({ deliveryTimeoutMs: 500 });
    broker.faults.pause();
    await expect(producer.send({ topic: 'orders', value: 'a' })).rejects.toThrow();
    expect(await isHealthy()).toBe(false);
    broker.faults.resume();
    await eventually(isHealthy);
  });

  it('is false while the cluster is gone, with nothing to send', async () => {
    const { broker, producer, isHealthy } = await setUp();
    await producer.send({ topic: 'orders', value: 'a' });
    await broker.close();
    expect([await isHealthy(), await isHealthy()]).toEqual([true, false]);
  });

  it('is true while a topic is missing, and false once the producer is closed', async () => {
    const { producer, isHealthy } = await setUp();
    producer.topic('missing').tryAppend({ value: 'a' });
    await eventually(() => producer.stats().buffer.oldestRecordAgeMs > 200);
    await eventually(isHealthy);
    expect(producer.stats().records).toMatchObject({ pending: 1, delivered: 0 });
    await producer.close({ timeoutMs: 0 });
    expect(await isHealthy()).toBe(false);
  });

  it.each([1, 2])('is true while node %i of two is frozen', async (node) => {
    const { broker, isHealthy } = await setUp({}, { brokers: 2 });
    broker.faults.pause(node);
    await eventually(isHealthy);
  });
});

describe('the dead-letter recipe', () => {
  async function run(cause, ending) {
    const { broker, path, evaluate } = await setUpSample('dead-letters.mjs', ['orders', 'dead-letters']);
    const file = path('dead-letters.jsonl');
    cause(broker.faults);
    await evaluate(
      `import { producerWithDeadLetters } from './dead-letters.mjs';
      const options = { brokers: '${broker.address}', lingerMs: 100_000, flushOnExitMs: 0 };
      const producer = producerWithDeadLetters(options, ${JSON.stringify(file)});
      producer.topic('orders').tryAppend({ key: 'a', value: 'b', headers: { c: null } });
      ${ending};`,
    ).exited;
    const lines = existsSync(file) ? readFileSync(file, 'utf8').trim().split('\n') : [];
    return { letters: broker.records('dead-letters'), saved: lines.map((line) => JSON.parse(line)) };
  }
  const deny = (topic) => (faults) =>
    faults.failProduce({ topic, error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
  const record = { key: btoa('a'), value: btoa('b'), written: 'no' };

  it('forwards a record that fails while close drains', async () => {
    const { letters, saved } = await run(deny('orders'), 'await producer.close()');
    expect(letters.map(({ value, headers }) => `${value} ${headers.join(' ')}`)).toEqual([
      'b c, failed.topic,orders failed.code,BROKER_ERROR failed.written,no',
    ]);
    expect(saved).toEqual([]);
  });

  it('saves a dead letter that fails too', async () => {
    const { saved } = await run(deny(undefined), 'await producer.close()');
    expect(saved).toMatchObject([{ ...record, topic: 'dead-letters' }]);
  });

  it.each(['await producer.close({ timeoutMs: 0 })', 'process.exit()'])(
    'saves what is left by %s',
    async (ending) => {
      const { saved } = await run((faults) => faults.pause(), ending);
      expect(saved).toMatchObject([{ ...record, topic: 'orders', code: 'CLOSED', headers: [['c', null]] }]);
    },
  );
});

it("a small pod's options keep it within its limit through an outage", async () => {
  const { broker, evaluate } = await setUpSample('small-pod.mjs', ['orders']);
  broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
  const { text } = await evaluate(
    `import { createProducer } from 'millrace';
    import { smallPod } from './small-pod.mjs';
    const producer = createProducer({ brokers: '${broker.address}', ...smallPod, onError() {} });
    const topic = producer.topic('orders');
    await topic.partitions();
    const value = 'x'.repeat(200);
    while (topic.tryAppend({ value }));
    const codes = new Set();
    for (let sends = 1; sends <= 30_000; sends++) {
      topic.send({ value }).catch(({ code }) => codes.add(code));
      if (sends % 1000 === 0) await new Promise(setImmediate);
    }
    const { failed, unknown } = await producer.close({ timeoutMs: 0 });
    console.log(JSON.stringify({ codes: [...codes], failed: failed + unknown, peakKiB: process.resourceUsage().maxRSS }));`,
    ['--max-old-space-size=64'],
  ).exited;
  const { codes, failed, peakKiB } = JSON.parse(text.match(/^\{.*/m));
  expect(codes).toContain('BUFFER_FULL');
  expect(failed).toBeGreaterThan(50_000);
  expect(peakKiB).toBeLessThan(256 * 1024);
});
