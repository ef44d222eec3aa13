import { registerMetrics } from 'millrace/prometheus';
import { AggregatorRegistry, Registry, register } from 'prom-client';
import { expect, it, vi } from 'vitest';
import { brokerAndProducer } from '../../../../test/support/broker-and-producer';

/** The exposition text, as a map from each series to its value. */
async function scrape(registry) {
  const lines = (await registry.metrics()).split('\n').filter((line) => line.startsWith('millrace_'));
  return Object.fromEntries(
    lines.map((line) => /^(.*) (\S+)$/.exec(line)).map(([, series, value]) => [series, +value]),
  );
}

it("publishes the producer's figures, and a second scrape does not add them again", async () => {
  const { broker, producer } = await brokerAndProducer();
  const registry = new Registry();
  registerMetrics(producer, { registry });
  broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS' });
  await producer.topic('t').sendBatch([{ value: 'a' }, { value: 'b' }]);
  broker.faults.failProduce({ error: 'INVALID_RECORD' });
  await expect(producer.send({ topic: 't', value: 'c' })).rejects.toThrow();
  await expect(producer.send({ topic: 't', value: 5 })).rejects.toThrow();

  const expected = {
    'millrace_running{producer="default"}': 1,
    'millrace_buffer_capacity_bytes{producer="default"}': 32 * 2 ** 20,
    'millrace_records_total{producer="default",outcome="delivered"}': 2,
    'millrace_records_total{producer="default",outcome="failed"}': 1,
    'millrace_records_total{producer="default",outcome="unknown"}': 0,
    'millrace_records_total{producer="default",outcome="refused"}': 1,
    'millrace_retries_total{producer="default"}': 1,
    'millrace_possible_duplicates_total{producer="default"}': 0,
    [`millrace_broker_state{producer="default",broker="1",address="${broker.address}",state="ready"}`]: 1,
    'millrace_last_error_timestamp_seconds{producer="default",code="BROKER_ERROR"}': expect.closeTo(
      Date.now() / 1000,
      -3,
    ),
  };
  await vi.waitFor(async () => expect(await scrape(registry)).toMatchObject(expected), { timeout: 30_000 });
  const again = await scrape(registry);
  expect(again).toMatchObject(expected);
  expect(Object.values(again).every(Number.isFinite)).toBe(true);
  expect(await registry.metrics()).toContain('# TYPE millrace_records_total counter');

  await producer.close();
  expect(await scrape(registry)).toMatchObject({ 'millrace_running{producer="default"}': 0 });
});

it('tells producers apart, escapes their names, and removes one on request', async () => {
  const { producer } = await brokerAndProducer();
  const running = async () =>
    Object.keys(await scrape(register)).filter((series) => series.includes('_running'));
  const remove = registerMetrics(producer);
  expect(() => registerMetrics(producer)).toThrow(/already has a producer named "default"/);
  registerMetrics(producer, { name: 'a"b\n\\' });
  const escaped = String.raw`millrace_running{producer="a\"b\n\\"}`;
  expect(await running()).toEqual(['millrace_running{producer="default"}', escaped]);
  remove();
  expect(await running()).toEqual([escaped]);

  register.clear();
  registerMetrics(producer);
  expect(await running()).toEqual(['millrace_running{producer="default"}']);
});

it('adds up counts under node:cluster, and shows the worst of ages, latencies and states', async () => {
  const { producer } = await brokerAndProducer();
  const workers = [1, 2, 3, 4].map((n) => {
    const stats = producer.stats();
    stats.state = n === 2 ? 'failed' : 'running';
    stats.records.delivered = 10;
    stats.buffer.oldestRecordAgeMs = stats.latencyMs.p99 = n * 1000;
    stats.brokers = [{ id: 1, host: 'k', port: 9092, state: 'ready', requestsInFlight: 1 }];
    stats.lastError = { code: 'TIMEOUT', message: '', atMs: n * 1000 };
    const registry = new Registry();
    registerMetrics({ stats: () => stats }, { registry });
    // This is what each worker sends to the primary.
    return registry.getMetricsAsJSON();
  });
  expect(await scrape(AggregatorRegistry.aggregate(await Promise.all(workers)))).toMatchObject({
    'millrace_running{producer="default"}': 0,
    'millrace_records_total{producer="default",outcome="delivered"}': 40,
    'millrace_oldest_record_age_seconds{producer="default"}': 4,
    'millrace_batch_latency_seconds{producer="default",statistic="p99"}': 4,
    'millrace_broker_state{producer="default",broker="1",address="k:9092",state="ready"}': 1,
    'millrace_broker_requests_in_flight{producer="default",broker="1",address="k:9092"}': 4,
    'millrace_last_error_timestamp_seconds{producer="default",code="TIMEOUT"}': 4,
  });
});

it('labels topics only for a producer that asks for it', async () => {
  const { broker, producer } = await brokerAndProducer();
  const registry = new Registry();
  registerMetrics(producer, { registry, name: 'plain' });
  registerMetrics(producer, { registry, name: 'p', topics: true });
  broker.faults.failProduce({ topic: 'bad', error: 'INVALID_RECORD', times: Infinity });
  await Promise.allSettled(['good', 'bad'].map((topic) => producer.send({ topic, value: 'v' })));
  broker.faults.pause();
  producer.topic('good').tryAppend({ value: 'x'.repeat(1000) });

  const expected = {
    'millrace_topic_records_total{producer="p",topic="good",outcome="delivered"}': 1,
    'millrace_topic_records_total{producer="p",topic="bad",outcome="failed"}': 1,
    'millrace_topic_records_pending{producer="p",topic="good"}': 1,
    'millrace_topic_pending_bytes{producer="p",topic="good"}': expect.closeTo(1000, -3),
    'millrace_topic_oldest_record_age_seconds{producer="p",topic="good"}': expect.toSatisfy((age) => age > 0),
    'millrace_topic_oldest_record_age_seconds{producer="p",topic="bad"}': 0,
    'millrace_topic_last_error_timestamp_seconds{producer="p",topic="bad",code="BROKER_ERROR"}':
      expect.closeTo(Date.now() / 1000, -3),
  };
  await vi.waitFor(async () => expect(await scrape(registry)).toMatchObject(expected), { timeout: 30_000 });
  expect(Object.keys(await scrape(registry)).filter((series) => /"plain",topic/.test(series))).toEqual([]);
  broker.faults.resume();
});
