import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { startBroker } from 'millrace/testing';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { setUp as setUpSpool } from './spool/support';
import { eventually } from './support/eventually';
import { describeKafka } from './support/kafka/describe.js';

const pathOf = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const server = pathOf(process.features.typescript ? 'examples/ingest/server.ts' : '.cache/ingest/server.js');
const MIB = 2 ** 20;
const GZIP = { headers: { 'content-encoding': 'gzip' } };
const events = (count, padding = 0) => `${JSON.stringify({ padding: 'x'.repeat(padding) })}\n`.repeat(count);

// A release that cannot run TypeScript gets the compiled files.
beforeAll(async () => {
  const entryPoints = ['server', 'task'].map((name) => pathOf(`examples/ingest/${name}.ts`));
  const options = { bundle: true, packages: 'external', format: 'esm', tsconfigRaw: {} };
  await build({ ...options, entryPoints, outdir: pathOf('.cache/ingest') });
});

async function startService(env) {
  const child = spawn(process.execPath, [server], {
    env: { ...process.env, ADDRESS: '127.0.0.1', PORT: '0', THREADS: '2', TIMEOUT_SECONDS: '120', ...env },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => (await output.next()).value;
  const [url] = /http:\S+/.exec(await nextLine());
  async function post(body, { tenant = '', headers = {} } = {}) {
    const response = await fetch(`${url}/events${tenant && `/${tenant}`}`, {
      method: 'POST',
      headers: { 'content-type': 'application/x-ndjson', ...headers },
      body,
    });
    return {
      status: response.status,
      retryAfter: response.headers.get('retry-after'),
      ...(await response.json()),
    };
  }
  const health = async () => (await fetch(`${url}/health`)).json();
  const healthStatus = async (path = 'health') => (await fetch(`${url}/${path}`)).status;
  return { child, post, health, healthStatus, nextLine };
}

async function onEmbeddedBroker(env, brokerOptions) {
  const broker = await startBroker(brokerOptions);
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
    expect(await post(good, { headers: { 'content-type': 'text/plain' } })).toMatchObject({ status: 415 });
    expect(await post(good + events(1, 600_000))).toMatchObject({ status: 413, written: 'no' });
    expect(await post(good, { tenant: 'nobody' })).toMatchObject({ status: 404, written: 'no' });
    expect(await post('')).toMatchObject({ status: 202, accepted: 0 });

    const lines = ['{"id":"é","n":12345678901234567890}', '{ "id": 7 }', '{"no":"key"}'];
    expect(await post(gzipSync(`\ufeff${lines.join('\r\n\n')}`), GZIP)).toMatchObject({
      status: 202,
      accepted: 3,
    });
    const stored = (await kafka.read(topic)).map(({ key, value }) => [key && `${key}`, `${value}`]);
    expect(stored).toEqual([
      ['é', lines[0]],
      ['7', lines[1]],
      [null, lines[2]],
    ]);
  });
});

it('takes a body that is larger than the buffer, in order, and none of it if its last line is bad', async () => {
  const { broker, post } = await onEmbeddedBroker({ BUFFER_MIB: '8' }, { topics: { events: 1 } });
  const lines = Array.from({ length: 20_000 }, (_, id) => JSON.stringify({ id, padding: 'é'.repeat(500) }));
  expect(await post(gzipSync(`${lines.join('\n')}\n{`), GZIP)).toMatchObject({
    status: 400,
    message: 'Line 20001 is not valid JSON.',
    written: 'no',
  });
  expect(await post(gzipSync(lines.join('\n')), GZIP)).toMatchObject({ status: 202, accepted: 20_000 });
  expect(
    broker
      .records('events')
      .map(({ value }) => `${value}`)
      .join('\n') === lines.join('\n'),
  ).toBe(true);
});

it('refuses a body that unpacks beyond the limit or is not what it claims, and frees its bytes', async () => {
  const { broker, post } = await onEmbeddedBroker({ MAX_BODY_MIB: '1', ADMITTED_MIB: '2' });
  const packed = gzipSync(events(900, 1000));
  for (const [body, options, status, words] of [
    [gzipSync(Buffer.alloc(20 * MIB, '{}\n')), GZIP, 413, 'unpacked'],
    [events(3000, 1000), {}, 413, 'Split it'],
    [packed.subarray(0, -10), GZIP, 400, 'cut short'],
    [Buffer.concat([packed, Buffer.of(0), packed]), GZIP, 400, 'bytes follow its end'],
    [events(1), GZIP, 400, 'not the gzip'],
    [packed, {}, 400, 'content-encoding: gzip'],
    [packed, { headers: { 'content-encoding': 'br' } }, 415, 'must be gzip'],
  ]) {
    expect(await post(body, options)).toMatchObject({
      status,
      written: 'no',
      message: expect.stringContaining(words),
    });
  }
  expect(await post(packed, GZIP)).toMatchObject({ status: 202 });
  expect(broker.stats().appendedRecords).toBe(900);
});

it("answers 429 beyond a tenant's bytes, and still admits another tenant", async () => {
  const env = { TENANTS: 'a, b', MAX_BODY_MIB: '1', ADMITTED_MIB: '2' };
  const { broker, post, health } = await onEmbeddedBroker(env);
  const pending = (count) => eventually(async () => (await health()).records.pending === count);
  await post(events(1));
  broker.faults.pause();
  const first = post(events(600, 1000), { tenant: 'a' });
  await pending(600);
  const refusal = { status: 429, code: 'BUFFER_FULL', written: 'no', retryAfter: '1' };
  expect(await post(events(600, 1000), { tenant: 'a' })).toMatchObject(refusal);
  const other = post(events(700, 1000), { tenant: 'b' });
  await pending(1300);

  broker.faults.resume();
  expect(await Promise.all([first, other])).toMatchObject([{ status: 202 }, { status: 202 }]);
  expect(['events.a', 'events.b'].map((topic) => broker.records(topic).length)).toEqual([600, 700]);
});

it('never says that nothing was written when a part of the body was', async () => {
  const { broker, post } = await onEmbeddedBroker({}, { maxMessageBytes: 100_000 });
  const tooLarge = events(1, 200_000);
  expect(await post(tooLarge)).toMatchObject({ status: 413, written: 'no', accepted: 0 });
  expect(await post(events(1) + tooLarge)).toMatchObject({ status: 413, written: 'maybe', accepted: 0 });
  // The first piece ends with the last of these lines, and the second is refused whole.
  const piece = events(1024, 1009) + events(1);
  expect(await post(piece + tooLarge)).toMatchObject({ status: 413, written: 'maybe', accepted: 1025 });
  expect(broker.stats().appendedRecords).toBe(1026);
});

it('reports a topic that does not drain, serves the others, and recovers with it', async () => {
  const { directory } = await setUpSpool();
  const env = { TENANTS: 'a,b', SPOOL: directory, TIMEOUT_SECONDS: '1' };
  const { broker, post, health, healthStatus } = await onEmbeddedBroker(env, {
    topics: ['events.a'],
    autoCreateTopics: false,
  });
  for (const tenant of ['b', 'a'])
    await eventually(async () => (await post(events(1), { tenant })).status === 202);
  const stuck = async () => (await health()).stuckTopics.map(({ name }) => name).join();
  await eventually(async () => (await stuck()) === 'events.b');
  expect(await healthStatus()).toBe(503);
  await eventually(
    async () => (await healthStatus('ready')) === 200 && broker.records('events.a').length > 0,
  );

  broker.createTopic('events.b');
  await eventually(async () => (await healthStatus()) === 200);
  expect(broker.records('events.b').length).toBeGreaterThan(0);
});

it('answers 503 while Kafka is down, and recovers', async () => {
  const { broker, post, healthStatus } = await onEmbeddedBroker({ TIMEOUT_SECONDS: '2' });
  await eventually(async () => (await post(events(1))).status === 202);
  expect(await healthStatus()).toBe(200);
  await broker.close();
  expect(await post(events(1))).toMatchObject({ status: 503, retryAfter: '1' });
  expect(await healthStatus()).toBe(503);

  const restarted = await startBroker({ port: Number(broker.address.split(':')[1]) });
  onTestFinished(() => restarted.close());
  await eventually(async () => (await post('{"id":"back"}')).status === 202);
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
  expect(await reply).toMatchObject({ status: 202, accepted: 100 });
  expect(await exited).toEqual([0, null]);
  expect(broker.records('events')).toHaveLength(100);
});

it('with a spool, answers 202 while Kafka is down, and delivers after kill -9', async () => {
  const { address, directory, startKafka } = await setUpSpool();
  const env = { BROKERS: address, TOPIC: 'events', SPOOL: directory };
  const first = await startService(env);
  expect(await first.post('{"id":1}\n{"id":2}')).toMatchObject({ status: 202, accepted: 2 });
  expect(await first.post('{"id":')).toMatchObject({ status: 400 });
  expect(await first.healthStatus('ready')).toBe(200);
  first.child.kill('SIGKILL');
  await once(first.child, 'close');

  const { values } = await startKafka();
  await (await startService(env)).post('{"id":3}');
  await eventually(() => values('events').length >= 3);
  expect(values('events')).toEqual(['{"id":1}', '{"id":2}', '{"id":3}']);
});
