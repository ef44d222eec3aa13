// Runs the samples of docs/production.md as they stand there.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createProducer } from 'millrace';
import { startBroker } from 'millrace/testing';
import { describe, expect, it, onTestFinished } from 'vitest';
import { samplesOf } from '../scripts/samples.js';

const PAGE = 'docs/production.md';
const PATIENCE = { timeout: 50_000 };

/** Saves the sample that exports `name`, and returns its path. */
function sampleFile(name) {
  const { text } = samplesOf(PAGE, readFileSync(PAGE, 'utf8')).find((sample) => sample.text.includes(name));
  mkdirSync('.cache/production', { recursive: true });
  const path = resolve(`.cache/production/${name}.mjs`);
  writeFileSync(path, text);
  return path;
}

async function brokerForTest(topics, options) {
  const broker = await startBroker({ topics, autoCreateTopics: false, ...options });
  onTestFinished(() => broker.close());
  return broker;
}

describe('the health check', () => {
  async function setUp(options, brokerOptions) {
    const { healthCheckOf } = await import(sampleFile('healthCheckOf'));
    const broker = await brokerForTest(['orders'], brokerOptions);
    const producer = createProducer({ brokers: broker.address, onError() {}, ...options });
    onTestFinished(() => producer.close({ timeoutMs: 0 }));
    const isHealthy = healthCheckOf(producer);
    await expect.poll(isHealthy, PATIENCE).toBe(true);
    return { broker, producer, isHealthy };
  }

  it('is false while the cluster is frozen, however soon records expire', async () => {
    const { broker, producer, isHealthy } = await setUp({ deliveryTimeoutMs: 500 });
    broker.faults.pause();
    await expect(producer.send({ topic: 'orders', value: 'a' })).rejects.toThrow();
    expect(await isHealthy()).toBe(false);
    broker.faults.resume();
    await expect.poll(isHealthy, PATIENCE).toBe(true);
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
    await expect.poll(() => producer.stats().buffer.oldestRecordAgeMs, PATIENCE).toBeGreaterThan(200);
    await expect.poll(isHealthy, PATIENCE).toBe(true);
    expect(producer.stats().records).toMatchObject({ pending: 1, delivered: 0 });
    await producer.close({ timeoutMs: 0 });
    expect(await isHealthy()).toBe(false);
  });

  it.each([1, 2])('is true while node %i of two is frozen', async (node) => {
    const { broker, isHealthy } = await setUp({}, { brokers: 2 });
    broker.faults.pause(node);
    await expect.poll(isHealthy, { timeout: 20_000 }).toBe(true);
  });
});
