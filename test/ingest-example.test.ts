import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { startBroker } from 'millrace/testing';
import { expect, it, onTestFinished } from 'vitest';
import { setUp as setUpSpool } from './spool/support';
import { eventually } from './support/eventually';
import { describeKafka } from './support/kafka/describe.js';

const server = fileURLToPath(new URL('../examples/ingest/server.js', import.meta.url));
const events = (count, padding = 0) => `${JSON.stringify({ padding: 'x'.repeat(padding) })}\n`.repeat(count);

async function startService(env) {
  const child = spawn(process.execPath, [server], {
    env: { ...process.env, ADDRESS: '127.0.0.1', PORT: '0', THREADS: '2', TIMEOUT_SECONDS: '120', ...env },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => (await output.next()).value;
  const [url] = /http:\S+/.exec(await nextLine());
  async function post(body, type = 'application/x-ndjson') {
    const response = await fetch(`${url}/events`, {
      method: 'POST',
      headers: { 'content-type': type },
      body,
    });
    return {
      status: response.status,
      retryAfter: response.headers.get('retry-after'),
      ...(await response.json()),
    };
  }
  const health = async () => (await fetch(`${url}/health`)).json();
  const healthStatus = async () => (await fetch(`${url}/health`)).status;
  return { child, post, health, healthStatus, nextLine };
}

async function onEmbeddedBroker(env) {
  const broker = await startBroker();
  onTestFinished(() => broker.close());
  return { broker, ...(await startService({ BROKERS: broker.address, TOPIC: 'events', ...env })) };
}

describeKafka('on real Kafka', (kafka) => {
  it('stores each line as it came, keyed by its id, and nothing of a refused request', async () => {
    const topic = await kafka.createTopic();
    const { post } = await startService({ BROKERS: String(kafka.brokers), TOPIC: topic });
    const good = '{"id":"good"}\n';
    expect(await post(`${good}\n{"id":`)).toMatchObject({
      status: 400,
      message: 'Line 3 is not valid JSON.',
    });
    expect(await post(`${good}null`)).toMatchObject({ status: 400, message: 'Line 2 is not a JSON object.' });
    expect(await post(`${good}{"id":{}}`)).toMatchObject({ status: 400 });
    expect(await post(Buffer.from([123, 34, 255, 34, 58, 49, 125]))).toMatchObject({ status: 400 });
    expect(await post(good, 'text/plain')).toMatchObject({ status: 415 });
    expect(await post(good + events(1, 600_000))).toMatchObject({ status: 413, written: 'no' });
    expect(await post(events(10_001))).toMatchObject({ status: 413, written: 'no' });
    expect(await post('')).toMatchObject({ status: 200, acknowledged: 0 });

    const lines = ['{"id":"é","n":12345678901234567890}', '{ "id": 7 }', '{"no":"key"}'];
    expect(await post(`\ufeff${lines.join('\r\n\n')}`)).toMatchObject({ status: 200, acknowledged: 3 });
    const stored = (await kafka.read(topic)).map(({ key, value }) => [key && `${key}`, `${value}`]);
    expect(stored).toEqual([
      ['é', lines[0]],
      ['7', lines[1]],
      [null, lines[2]],
    ]);
    expect(await post(events(1100, 1000))).toMatchObject({ status: 413 });
  });
});

it('answers 429 when full, and 200 only for what Kafka then has', async () => {
  const { broker, post } = await onEmbeddedBroker({ BUFFER_MIB: '8' });
  await post(events(1));
  broker.faults.pause();
  const replies = [];
  const posts = Array.from({ length: 40 }, async () => replies.push(await post(events(500, 1000))));
  await eventually(() => replies.length > 0);
  expect(replies.filter(({ status }) => status !== 429)).toEqual([]);
  expect(replies[0]).toMatchObject({ code: 'BUFFER_FULL', written: 'no', retryAfter: '1' });

  broker.faults.resume();
  await Promise.all(posts);
  const accepted = replies.filter(({ status }) => status === 200).length;
  expect(accepted).toBeGreaterThan(0);
  expect(broker.stats().appendedRecords).toBe(1 + accepted * 500);
});

it('answers 503 while Kafka is down, and recovers', async () => {
  const { broker, post, healthStatus } = await onEmbeddedBroker({ TIMEOUT_SECONDS: '2' });
  await eventually(async () => (await post(events(1))).status === 200);
  expect(await healthStatus()).toBe(200);
  await broker.close();
  expect(await post(events(1))).toMatchObject({ status: 503, retryAfter: '1' });
  expect(await healthStatus()).toBe(503);

  const restarted = await startBroker({ port: Number(broker.address.split(':')[1]) });
  onTestFinished(() => restarted.close());
  await eventually(async () => (await post('{"id":"back"}')).status === 200);
  expect(`${restarted.records('events').at(-1).key}`).toBe('back');
  expect(await healthStatus()).toBe(200);
});

it('answers the requests that it has taken before it exits on SIGTERM', async () => {
  const { broker, child, post, health, nextLine } = await onEmbeddedBroker();
  broker.faults.pause();
  const reply = post(events(100));
  await eventually(async () => (await health()).records.pending === 100);
  const exited = once(child, 'exit');
  child.kill('SIGTERM');
  expect(await nextLine()).toBe('Draining');
  broker.faults.resume();
  expect(await reply).toMatchObject({ status: 200, acknowledged: 100 });
  expect(await exited).toEqual([0, null]);
  expect(broker.records('events')).toHaveLength(100);
});

it('with a spool, answers 202 while Kafka is down, and delivers after kill -9', async () => {
  const { address, directory, startKafka } = await setUpSpool();
  const env = { BROKERS: address, TOPIC: 'events', SPOOL: directory };
  const first = await startService(env);
  expect(await first.post('{"id":1}\n{"id":2}')).toMatchObject({ status: 202, persisted: 2 });
  expect(await first.post('{"id":')).toMatchObject({ status: 400 });
  expect(await first.healthStatus()).toBe(200);
  first.child.kill('SIGKILL');
  await once(first.child, 'close');

  const { values } = await startKafka();
  await (await startService(env)).post('{"id":3}');
  await eventually(() => values('events').length >= 3);
  expect(values('events')).toEqual(['{"id":1}', '{"id":2}', '{"id":3}']);
});
