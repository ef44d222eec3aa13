import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32cOfParts } from '@millrace/protocol';
import { NodeDisk, SpoolLog, toPromise } from '@millrace/spool';
import { describe, expect, it } from 'vitest';
import { runCli } from '../../packages/cli/test/support';
import { eventually } from '../support/eventually';
import { append, contentsOf, digestOf, persistEach, refusedIn, segmentsIn, setUp, upTo } from './support';

async function withBacklog() {
  const parts = await setUp();
  const producer = parts.open();
  await persistEach(producer, ['first', 'é ✓']);
  await append(producer, upTo(1000), { topic: 'other' });
  await producer.close({ timeoutMs: 0 });
  const drain = (...flags) => runCli(['spool', 'drain', '-b', parts.address, parts.directory, ...flags]);
  const status = (...flags) => runCli(['spool', 'status', parts.directory, ...flags]);
  return { ...parts, drain, status };
}

it('status shows what a directory holds, and its damage, and changes nothing', async () => {
  const { status, directory } = await withBacklog();
  expect(await status()).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^1,002 records to deliver.*\n {2}logs: 2 records\n/),
  });
  const [path] = segmentsIn(directory);
  writeFileSync(path, readFileSync(path, 'latin1').replace('first', 'FIRST'), 'latin1');
  const before = digestOf(directory);
  const { code, stdout } = await status('--json');
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ formatVersion: 3, damage: [{ segment: path.slice(-26) }] });
  expect(digestOf(directory)).toEqual(before);
});

it('drain fails while Kafka is down, then delivers, and keeps what Kafka refuses as text', async () => {
  const { drain, startKafka, directory } = await withBacklog();
  expect(await drain()).toMatchObject({ code: 1, stdout: '' });
  const { faults, values } = await startKafka();
  faults.failProduce({ error: 'INVALID_RECORD', topic: 'logs', times: Infinity });
  expect(await drain()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Delivered 1,000 records. Kafka refused 2 records.*empty/),
  });
  expect(values('other')).toEqual(upTo(1000));
  const refused = readFileSync(join(directory, 'refused.jsonl'), 'utf8').trim().split('\n');
  expect(refused.map((line) => JSON.parse(line))).toMatchObject([
    { value: 'first' },
    { value: 'é ✓', topic: 'logs' },
  ]);
  expect(await drain()).toMatchObject({ code: 0, stdout: 'Delivered 0 records. The spool is empty.\n' });
});

it('status notices a segment that was removed', async () => {
  const { status, directory, open } = await withBacklog();
  const second = open();
  await persistEach(second, ['later']);
  await second.close({ timeoutMs: 0 });
  rmSync(segmentsIn(directory)[0]);
  const { code, stdout } = await status();
  expect([code, stdout]).toEqual([1, expect.stringContaining('Missing: at least 1,002 records.')]);
  expect(stdout).not.toContain('intact');
});

it('drain leaves the records in the spool if their file cannot be used', async () => {
  const { drain, startKafka, directory } = await withBacklog();
  const { faults } = await startKafka();
  faults.failProduce({ error: 'INVALID_RECORD', topic: 'logs', times: Infinity });
  mkdirSync(join(directory, 'refused.jsonl'));
  expect(await drain()).toMatchObject({ code: 1, stderr: expect.stringContaining('EISDIR') });
  expect(await contentsOf(directory)).toMatchObject({ records: 1002 });
});

it('drain does not wait for a directory that is in use', async () => {
  const { drain, startKafka, open } = await withBacklog();
  await startKafka();
  await open().flush();
  expect(await drain()).toMatchObject({ code: 1, stderr: expect.stringContaining(`process ${process.pid}`) });
});

describe('drain --refused', () => {
  it('sends the records as they were, beside a running producer, and keeps those that are refused again', async () => {
    const { open, startKafka, directory, address } = await setUp();
    const { faults, broker } = await startKafka({ partitions: 3 });
    const producer = open({ onError: undefined });
    const fields = { key: Buffer.of(0xff, 0), headers: { a: 'é', b: null }, timestamp: 7, partition: 2 };
    faults.failProduce({ error: 'INVALID_TIMESTAMP', times: Infinity });
    await append(producer, ['line\nfeed \u2028 "✓"', null], fields);
    await append(producer, ['hopeless'], { topic: 'other' });
    await eventually(() => expect(refusedIn(directory)).toHaveLength(3));
    const resend = () => runCli(['spool', 'drain', '--refused', '-b', address, directory]);
    expect((await runCli(['spool', 'status', directory])).stdout).toContain('refused.jsonl has 3 records');

    faults.clear();
    faults.failProduce({ error: 'INVALID_RECORD', topic: 'other', times: Infinity });
    expect(await resend()).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^Delivered 2 records.*keeps 1 line/),
    });
    const headers = [
      ['a', Buffer.from('é')],
      ['b', null],
    ];
    expect(broker.records('logs')).toMatchObject([
      { ...fields, headers, value: Buffer.from('line\nfeed \u2028 "✓"') },
      { ...fields, headers, value: null },
    ]);
    expect(refusedIn(directory)).toMatchObject([
      { value: 'hopeless', error: { kafkaError: 'INVALID_RECORD' } },
    ]);
    faults.clear();
    expect(await resend()).toMatchObject({ code: 0, stdout: 'Delivered 1 record.\n' });
    expect(await resend()).toMatchObject({ code: 0, stdout: 'Delivered 0 records.\n' });
  });

  it('reads a file that an editor has saved, and keeps each line that is no record as it is', async () => {
    const { startKafka, directory, address } = await setUp();
    const { values } = await startKafka();
    const broken = ['{"topic":"logs","value":"caf\xe9"}', '{"topic":"logs"}', '{"topic":"logs","val'];
    const lines = [
      '{"topic":"logs","value":"a","partition":9}',
      '',
      ...broken,
      '{"topic":"logs","value":"b"}',
    ];
    mkdirSync(directory);
    writeFileSync(join(directory, 'refused.1.jsonl'), '{"topic":"logs","value":"left by a killed drain"}\n');
    writeFileSync(join(directory, 'refused.jsonl'), `\xef\xbb\xbf${lines.join('\r\n')}`, 'latin1');
    const { code, stderr } = await runCli(['spool', 'drain', '--refused', '-b', address, directory]);
    expect([code, values()]).toEqual([1, ['left by a killed drain', 'a', 'b']]);
    expect(stderr).toMatch(/Line 3 .*not UTF-8.*\n.*Line 4 .*no value.*\n.*Line 5/);
    expect(readFileSync(join(directory, 'refused.jsonl'), 'latin1')).toBe(`${broken.join('\n')}\n`);
  });
});

it('a spool of another cluster is refused untouched, until drain is told to take any', async () => {
  const { drain, startKafka, directory, open } = await withBacklog();
  const disk = new NodeDisk(directory, false);
  const log = await toPromise(SpoolLog.open(disk, crc32cOfParts, Infinity));
  await toPromise(log.commit({ clusterId: 'elsewhere', topics: [] }, []));
  await toPromise(disk.close());
  const before = digestOf(directory);
  const { values } = await startKafka();

  const producer = open();
  await expect(producer.connect()).rejects.toMatchObject({ code: 'SPOOL_REFUSED' });
  await expect(producer.send({ topic: 'logs', value: 'new' })).rejects.toMatchObject({
    code: 'SPOOL_REFUSED',
  });
  await producer.close();
  expect(await drain()).toMatchObject({ code: 1, stderr: expect.stringContaining('for cluster elsewhere') });
  expect([digestOf(directory), values()]).toEqual([before, []]);

  expect(await drain('--any-cluster')).toMatchObject({ code: 0 });
  expect(values()).toEqual(['first', 'é ✓']);
});

it.each([
  [[], 'Say "spool status" or "spool drain"'],
  [['status'], "Name the spool's directory"],
  [['drain', '-b', '127.0.0.1:1', 'no-such-spool'], 'is not a directory'],
])('spool %j is wrong usage', async (args, message) => {
  expect(await runCli(['spool', ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});
