import { once } from 'node:events';
import { readFileSync, truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, vi } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { asText, logsBroker, numbered, shipNow } from '../../shipper/test/support';
import { UsageError } from '../src/command';
import { progressLine, showProgress } from '../src/produce/progress';
import { runCli, scratch, startCli } from './support';

it('sends keys and headers to the partition asked for, and prints only a summary', async () => {
  const { broker, to } = await logsBroker({ partitions: 3 });
  const args = ['produce', ...to, '-K:', '-H', 'a=b', '-p', '2', '-z', 'gzip', '--json'];
  const { code, stdout, stderr } = await runCli(args, { input: 'k:v\n\n' });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(JSON.parse(stdout)).toEqual({
    ...{ outcome: 'finished', error: null, records: 1, delivered: 1, failed: 0, unknown: 0 },
    ...{ lines: 2, blankLines: 1, droppedLines: 0, badLines: 0, missingKeys: 0, unparsedLines: 0 },
    ...{ files: 1, failedFiles: 0, bytes: 5, seconds: expect.any(Number) },
  });
  const [key, value, header] = ['k', 'v', 'b'].map((text) => Buffer.from(text));
  expect(broker.records('logs')).toMatchObject([{ partition: 2, key, value, headers: [['a', header]] }]);
});

it("takes kcat's -P, -l and -Z, and says what to do for its other flags", async () => {
  const { broker, to } = await logsBroker({ partitions: 1 });
  await shipNow(['-PlZ', ...to, '-K:', scratch().write('a', 'k:\n:v\n\n:\n')]);
  expect(broker.records('logs').map(({ key, value }) => `${key} ${value}`)).toEqual([
    'k null',
    'null v',
    'null null',
  ]);
  const stderr = expect.stringContaining('Unknown flag -c. To send only the first lines');
  expect(await runCli(['produce', '-P', '-c', '5', ...to])).toMatchObject({ code: 2, stderr });
});

const withAddressSpace = (gib) => ({ launcher: ['sh', '-c', `ulimit -v ${gib * 2 ** 20}; exec "$@"`, 'sh'] });

it.for([
  ['without WebAssembly', { nodeFlags: ['--jitless'] }],
  ['in 11 GiB of address space, which WebAssembly would nearly fill', withAddressSpace(11)],
  ['in 11.5 GiB of address space', withAddressSpace(11.5)],
])('ships %s', async ([, options]) => {
  const { values, to } = await logsBroker({ partitions: 1 });
  const lines = numbered(0, 5000);
  expect(await runCli(['produce', ...to], { input: asText(lines), ...options })).toMatchObject({ code: 0 });
  expect(values()).toEqual(lines);
});

it('groups the digits of large counts', async () => {
  const { stderr } = await runCli(['produce', '--dry-run'], { input: '\n'.repeat(1_234_567) });
  expect(stderr).toMatch(/^1,234,567 blank/m);
});

it('places keys by the partitioner that a property names', async () => {
  const { broker, to } = await logsBroker({ partitions: 7 });
  await shipNow([...to, '-K:', '-X', 'partitioner=consistent_random', scratch().write('a', '123456789:v')]);
  expect(broker.records('logs')).toMatchObject([{ partition: 0xcbf43926 % 7 }]);
});

it('sends every line once with --unordered, through a small buffer', async () => {
  const { values, to } = await logsBroker({ partitions: 3 });
  const lines = numbered(0, 20_000, 'x'.repeat(150));
  const flags = [
    '--unordered',
    '--threads',
    '2',
    '-X',
    'buffer.memory=1048576',
    '-X',
    'message.max.bytes=65536',
  ];
  await shipNow([...to, ...flags, scratch().write('a', asText(lines))]);
  expect(values().sort()).toEqual(lines.sort());
});

it("waits for the acknowledgement of its threads' last records", async () => {
  const { to, values } = await logsBroker({ partitions: 1 });
  const args = [
    'produce',
    ...to,
    '--threads',
    '2',
    '-X',
    'linger.ms=500',
    scratch().write('a.log', 'a\nb\n'),
  ];
  expect([(await runCli(args)).code, values()]).toEqual([0, ['a', 'b']]);
});

it('exits with 1 and the cause if the broker refuses records, or is not there', async () => {
  const { broker, to } = await logsBroker();
  broker.faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED' });
  expect(await runCli(['produce', ...to], { input: 'a\n' })).toEqual({
    code: 1,
    stdout: expect.stringContaining('1 record not written'),
    stderr: expect.stringContaining('TOPIC_AUTHORIZATION_FAILED'),
  });
  await broker.close();
  const stderr = expect.stringContaining(broker.address);
  expect(await runCli(['produce', ...to], { input: 'a\n' })).toMatchObject({ code: 1, stderr });
});

it('refuses wrong usage before it sends anything', async () => {
  const { values, to } = await logsBroker();
  const { write, path, folder } = scratch();
  const file = write('a.log', 'a\n');
  for (const [args, message] of [
    [[file, path('missing')], 'no such file'],
    [[file, folder], 'is a directory'],
    [[path('*.txt')], 'No file matches'],
    [['-K:', '--key-field', 'a', file], 'only one of'],
    [['--key-regex', '(', file], '--key-regex: Invalid regular expression'],
    [['--multiline-start', '^[[:digit:]]', file], 'JavaScript expression'],
    [['--encoding', 'klingon', file], '--encoding klingon is unknown'],
    [['--checkpoint', path('c'), '-'], 'standard input cannot be read again'],
    [['--checkpoint', path('c'), '-X', 'acks=0', file], 'acks=0'],
    [['--checkpoint', '', file], 'cannot be empty'],
    [['--rejects', file, file], 'is an input'],
    [['-X', 'transactional.id=a', file], 'name the id with --exactly-once'],
    [['--exactly-once', 'a', file], 'needs --checkpoint'],
    [['--exactly-once', ' ', file], 'cannot be empty'],
    [['--on-doubt', 'skip', file], '--on-doubt needs --exactly-once'],
    [['--exactly-once', 'a', '--checkpoint', `${file}.checkpoint`, '-X', 'acks=1', file], 'needs acks=all'],
    [['-H', '=a', file], '-H needs a name'],
  ]) {
    const error = await shipNow([...to, ...args]).catch((error) => error);
    expect(error.message).toContain(message);
    expect(error).toBeInstanceOf(UsageError);
  }
  expect((await shipNow([...to, '-p', '1', file])).summary.error).toContain('-p 1 is out of range');
  expect(values()).toEqual([]);
});

it('passes over a line of a gigabyte in bounded memory', async () => {
  const { write, path } = scratch();
  const file = write('a.log', `before\n${'x'.repeat(100_000)}`);
  truncateSync(file, 2 ** 30);
  const report = `import { writeFileSync } from 'node:fs';
    process.on('exit', () => writeFileSync(${JSON.stringify(path('peak'))}, String(process.resourceUsage().maxRSS)));`;
  const args = [
    'produce',
    '--dry-run',
    '--threads',
    '1',
    '--on-error',
    'skip',
    file,
    write('b.log', 'after'),
  ];
  const { stdout, stderr } = await runCli(args, { nodeFlags: ['--import', write('report.mjs', report)] });
  expect(stdout).toBe('{"key":null,"value":"before"}\n{"key":null,"value":"after"}\n');
  expect(stderr).toContain('a.log:2: longer than 1048576 bytes');
  expect(Number(readFileSync(path('peak'), 'utf8'))).toBeLessThan(250_000);
});

it('ends a dry run quietly when its reader leaves', async () => {
  const { child, exited } = startCli([
    'produce',
    '--dry-run',
    scratch().write('a', asText(numbered(0, 200_000))),
  ]);
  await once(child.stdout, 'data');
  child.stdout.destroy();
  expect(await exited).toMatchObject({ code: 0, stderr: '' });
});

describe('signals', () => {
  async function stuckShipper() {
    const logs = await logsBroker();
    const shipper = startCli([
      'produce',
      ...logs.to,
      '--transform',
      scratch().write('t.mjs', 'export default (line) => (console.log(line), line);'),
    ]);
    shipper.child.stdin.write('a\n');
    await eventually(() => expect(logs.values()).toEqual(['a']));
    logs.broker.faults.pause();
    shipper.child.stdin.write('b\nhalf');
    await eventually(() => expect(shipper.output.stderr).toContain('b\n'));
    shipper.child.kill('SIGINT');
    await eventually(() => expect(shipper.output.stderr).toContain('A second signal'));
    return { ...logs, ...shipper };
  }

  it('drains at the first, though standard input stays open', async () => {
    const { broker, values, exited } = await stuckShipper();
    broker.faults.resume();
    expect(await exited).toMatchObject({ code: 1, stdout: expect.stringContaining('Delivered 2 records') });
    expect(values()).toEqual(['a', 'b']);
  });

  it('stops at the second', async () => {
    const { child, exited } = await stuckShipper();
    // Sooner, it would count as an echo of the first.
    await sleep(60);
    child.kill('SIGTERM');
    expect(await exited).toMatchObject({ code: 143 });
  });
});

describe('progress', () => {
  it('shows the share, the time left and the rate', () => {
    const [earlier, now] = [
      { atMs: 0, bytes: 5e6, records: 1 },
      { atMs: 2000, bytes: 25e6, records: 1234 },
    ];
    expect(progressLine(earlier, now, 1e8)).toBe(
      '[####------------] 25%  0:08 left  10.0 MB/s  1,234 records',
    );
    expect(progressLine(earlier, now, undefined)).toBe('25.0 MB  10.0 MB/s  1,234 records');
  });

  it.each([
    [true, ['\r0 B  0 B/\x1b[K', '\r\x1b[K']],
    [false, []],
  ])('is drawn only on a terminal (%s), within its width', (isTTY, expected) => {
    vi.useFakeTimers();
    vi.stubEnv('TERM', 'xterm');
    const written = [];
    const run = { reading: { bytes: () => 0 }, totals: { records: 0 } };
    const erase = showProgress(run, { isTTY, columns: 10, write: (text) => written.push(text) });
    vi.advanceTimersByTime(250);
    erase();
    vi.useRealTimers();
    expect(written).toEqual(expected);
  });
});

// Node.js can abort the process if a thread is ended meanwhile, as an idle one is at the end of a short run.
it('requires no ES module on a pool thread', async () => {
  const args = ['produce', '--dry-run', '--threads', '2', '--parse', 'json'];
  const { stdout, stderr } = await runCli(args, { input: '{}\n', nodeFlags: ['--trace-require-module=all'] });
  expect(JSON.parse(stdout).value).toBe('{}');
  expect(stderr).not.toContain('ES Module');
});
