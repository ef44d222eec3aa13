import { expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { describeKafka } from '../../../test/support/kafka/describe.js';
import { logsBroker } from '../../shipper/test/support';
import { runCli, startCli } from './support';

const words = (text) => text.split(' ');

async function perf(to, flags) {
  const { code, stdout, stderr } = await runCli(['perf', ...to, '--json', ...words(flags)]);
  return { code, stderr, summary: JSON.parse(stdout) };
}

describeKafka('on real Kafka', (kafka) => {
  it('writes exactly the load, although the threads do not divide it and the buffer is small', async () => {
    const topic = await kafka.createTopic({ partitions: 3 });
    const { code, summary } = await perf(
      ['-b', kafka.brokers, '-t', topic],
      '--threads 3 --records 20000 --record-size 37 --keys 5 -z lz4 -X buffer.memory=262144',
    );
    expect(summary).toMatchObject({ outcome: 'finished', delivered: 20_000, failed: 0, unknown: 0 });
    expect(code).toBe(0);
    expect(summary.bytesPerSecond / summary.recordsPerSecond).toBeCloseTo(37, 0);
    const { samples, p50, p99, max } = summary.latencyMs;
    expect(samples).toBeGreaterThanOrEqual(10_000);
    expect([0 < p50, p50 <= p99, p99 <= max]).toEqual([true, true, true]);

    const records = await kafka.read(topic);
    expect(records.filter(({ value }) => /^[A-Z]{37}$/.test(String(value)))).toHaveLength(20_000);
    expect(new Set(records.map(({ key }) => String(key)))).toEqual(new Set('01234'));
  });
});

it('never runs ahead of the rate, which all threads share', async () => {
  const { to, values } = await logsBroker();
  const { summary } = await perf(to, '--threads 2 --records 41 --rate 100 --record-size 0');
  expect(values()).toEqual(Array(41).fill(''));
  expect(summary.seconds).toBeGreaterThanOrEqual(0.4);
  expect(summary.latencyMs.samples).toBe(41);
});

it('stops after --seconds, and prints what arrived', async () => {
  const { to, values } = await logsBroker();
  const { code, stdout } = await runCli(['perf', ...to, ...words('--seconds 1 --rate 10')]);
  expect(stdout).toMatch(new RegExp(`^Records  ${values().length} delivered .*\nRate .*\nLatency  median`));
  expect(code).toBe(0);
});

it('delivers what it has appended when it is interrupted', async () => {
  const { broker, to, values } = await logsBroker();
  const { child, exited } = startCli(['perf', ...to, ...words('--json --threads 2 --rate 1000')]);
  await eventually(() => expect(broker.stats().appendedRecords).toBeGreaterThan(0));
  child.kill('SIGINT');
  const { code, stdout } = await exited;
  expect(JSON.parse(stdout)).toMatchObject({
    outcome: 'interrupted',
    delivered: values().length,
    unknown: 0,
  });
  expect(code).toBe(1);
});

it('stops every thread at the first refused record', async () => {
  const { broker, to, values } = await logsBroker();
  broker.faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED' });
  const { code, stderr, summary } = await perf(to, '--threads 2 --rate 100');
  expect(summary).toMatchObject({ outcome: 'failed', delivered: values().length });
  expect(summary.failed).toBeGreaterThan(0);
  expect(stderr).toContain('TOPIC_AUTHORIZATION_FAILED');
  expect(code).toBe(1);
});

it('says which option a record is too large for', async () => {
  const { to } = await logsBroker();
  const { code, summary } = await perf(to, '--record-size 2000000');
  expect(summary).toMatchObject({
    delivered: 0,
    latencyMs: null,
    error: expect.stringContaining('maxRequestBytes'),
  });
  expect(code).toBe(1);
});

it('reports a broker that is gone, and no figures', async () => {
  const { broker, to } = await logsBroker();
  await broker.close();
  const stderr = expect.stringContaining(broker.address);
  expect(await runCli(['perf', ...to, '-X', 'max.block.ms=1000'])).toEqual({ code: 1, stdout: '', stderr });
});

it.each([
  ['-t a/b', 'a/b'],
  ['-t a -X transactional.id=x', 'Remove transactional.id'],
])('refuses %s', async (flags, message) => {
  const { broker } = await logsBroker();
  const stderr = expect.stringContaining(message);
  expect(await runCli(['perf', '-b', broker.address, ...words(flags)])).toEqual({
    code: 2,
    stdout: '',
    stderr,
  });
});
