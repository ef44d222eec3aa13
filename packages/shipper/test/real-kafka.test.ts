import {
  appendFileSync,
  closeSync,
  copyFileSync,
  openSync,
  renameSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { describeKafka } from '../../../test/support/kafka/describe.js';
import { runCli, scratch, startCli } from '../../cli/test/support';
import { readCheckpoint } from '../src/checkpoint/read';
import { asText, startShipper } from './support';

const MIB = 2 ** 20;
/** What docs/shipper.md says that a crash may repeat. */
const WINDOW_BYTES = 8 * MIB;

const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);
const isAscending = (numbers) => numbers.every((number, index) => index === 0 || numbers[index - 1] < number);
const seeded = (count, min, max) =>
  fc.sample(fc.noBias(fc.integer({ min, max })), { seed: 6, numRuns: count });

describeKafka('the shipper', (kafka) => {
  const stored = async (topic) => (await kafka.endOffsets(topic)).reduce((sum, offset) => sum + offset);

  it('loses no line in 20 kills, keeps the order, and repeats no more than its window', async () => {
    const LINE_BYTES = 4096;
    const lineOf = (number) => `${number} é`.padEnd(LINE_BYTES - 2, '.');
    const { path, write } = scratch();
    const [log, checkpoint] = [path('app.log'), path('checkpoint')];
    const topic = await kafka.createTopic({ partitions: 3 });
    const shipping = (run) => [
      ...['produce', '-b', kafka.brokers, '-t', topic, '--checkpoint', checkpoint],
      ...['-H', `run=${run}`, '--threads', `${1 + (run % 2)}`, log],
    ];
    const savedLines = () => readCheckpoint(checkpoint, () => {})?.files[0]?.lines ?? 0;

    let lineCount = 0;
    const starts = [];
    for (const [run, percent] of seeded(20, 1, 75).entries()) {
      const added = ((run % 5 === 4 ? 24 : 2) * MIB) / LINE_BYTES;
      appendFileSync(log, asText(range(lineCount, lineCount + added).map(lineOf)));
      lineCount += added;
      // Neither kind of run can end before its kill: one follows, and the other waits at the last line.
      const stall = `export default (line) => line.startsWith('${lineCount - 1} ') ? new Promise(() => {}) : line;`;
      const endless = run % 4 < 2 ? ['--follow'] : ['--transform', write('stall.mjs', stall)];
      starts.push(savedLines());
      const killAt = (await stored(topic)) + Math.ceil(((added - MIB / LINE_BYTES) * percent) / 75);
      const { child, exited } = startCli([...shipping(run), ...endless]);
      await eventually(async () => expect(await stored(topic)).toBeGreaterThanOrEqual(killAt - 1));
      child.kill('SIGKILL');
      expect(await exited).toMatchObject({ code: null, stderr: '' });
    }
    starts.push(savedLines());
    expect(await runCli(shipping(20))).toMatchObject({ code: 0, stderr: '' });

    const byRun = starts.map(() => []);
    const byPartition = [new Set(), new Set(), new Set()];
    const garbled = [];
    await kafka.scan(topic, ({ partition, value, headers }) => {
      const text = String(value);
      const number = Number.parseInt(text, 10);
      if (text !== lineOf(number)) garbled.push(text);
      byRun[Number(String(headers[0][1]))].push(number);
      byPartition[partition].add(number);
    });
    expect(garbled).toEqual([]);
    const firstArrivals = byPartition.map((numbers) => [...numbers]);
    expect(firstArrivals.flat().sort((a, b) => a - b)).toEqual(range(0, lineCount));
    expect(firstArrivals.map(isAscending)).toEqual([true, true, true]);

    const repeatedBytes = range(0, 20).map(
      (run) => byRun[run].filter((number) => number >= starts[run + 1]).length * LINE_BYTES,
    );
    for (const [run, numbers] of byRun.entries()) {
      expect(Math.min(...numbers)).toBeGreaterThanOrEqual(starts[run]);
      expect(new Set(numbers).size).toBe(numbers.length);
    }
    expect(Math.max(...repeatedBytes)).toBeLessThanOrEqual(WINDOW_BYTES);
    // The bound was at stake: kills fell between checkpoints, and in runs that had sent more than it.
    expect(Math.max(...repeatedBytes)).toBeGreaterThan(0);
    expect(Math.max(...byRun.slice(0, 20).map(({ length }) => length)) * LINE_BYTES).toBeGreaterThan(
      WINDOW_BYTES,
    );
  }, 240_000);

  /** Appends numbered lines, in writes that end inside a line, and rotates by renaming and copying in turn. */
  async function writeAndRotate(log, firstGeneration, generations) {
    for (const generation of range(firstGeneration, firstGeneration + generations)) {
      const fd = openSync(log, 'a');
      const text = Buffer.from(
        asText(range(generation * 1000, generation * 1000 + 1000).map((n) => `${n} é`)),
      );
      for (let at = 0; at < text.length; at += 701) {
        writeFileSync(fd, text.subarray(at, at + 701));
        await sleep(10);
      }
      closeSync(fd);
      if (generation % 3 === 0) renameSync(log, `${log}-${generation}`);
      else {
        copyFileSync(log, `${log}-${generation}`);
        truncateSync(log);
      }
    }
  }

  it('loses no line to rotation under a live writer, and repeats lines only after a kill', async () => {
    const { path } = scratch();
    const [log, checkpoint] = [path('app.log'), path('checkpoint')];
    const topic = await kafka.createTopic({ partitions: 3 });
    const args = ['produce', '-b', kafka.brokers, '-t', topic, '--follow', '--checkpoint', checkpoint];
    const arrived = async () => (await kafka.read(topic)).map(({ value }) => String(value));
    const linesUpTo = (generation) => range(0, generation * 1000).map((number) => `${number} é`);

    async function start(generation) {
      const shipper = startCli([...args, `${log}*`]);
      await writeAndRotate(log, generation, 1);
      await eventually(async () => expect(await stored(topic)).toBeGreaterThan(generation * 1000));
      return shipper;
    }

    const stopped = await start(0);
    await writeAndRotate(log, 1, 6);
    const whileStopping = writeAndRotate(log, 7, 3);
    await sleep(50);
    stopped.child.kill('SIGTERM');
    expect(await stopped.exited).toMatchObject({ code: 0 });
    await whileStopping;

    const killed = await start(10);
    await writeAndRotate(log, 11, 3);
    await eventually(async () => expect(await stored(topic)).toBeGreaterThanOrEqual(14_000));
    expect((await arrived()).sort()).toEqual(linesUpTo(14).sort());
    const whileKilled = writeAndRotate(log, 14, 5);
    await eventually(async () => expect(await stored(topic)).toBeGreaterThan(15_000));
    killed.child.kill('SIGKILL');
    await killed.exited;
    const acknowledged = readCheckpoint(checkpoint, () => {}).files.reduce(
      (sum, { lines }) => sum + lines,
      0,
    );
    await whileKilled;

    const last = await start(19);
    await eventually(async () => expect(new Set(await arrived()).size).toBe(20_000));
    last.child.kill('SIGTERM');
    const { code, stdout } = await last.exited;
    expect(code).toBe(0);
    expect([...new Set(await arrived())].sort()).toEqual(linesUpTo(20).sort());
    expect(stdout).toContain(`Delivered ${(20_000 - acknowledged).toLocaleString('en-US')} records`);
  }, 120_000);

  it.each([
    ['ahead', 2, { 'message.timestamp.after.max.ms': '3600000' }, {}],
    [
      'behind',
      -48,
      { 'message.timestamp.before.max.ms': '600000', 'message.timestamp.after.max.ms': '600000' },
      { 'exactly-once': 'behind' },
    ],
  ])(
    'loses no line of an agent whose own clock is %s',
    async (_, hours, config, top) => {
      const topic = await kafka.createTopic({ config, partitions: 1 });
      const { write } = scratch();
      const shiftMs = hours * 3_600_000;
      const lines = Array.from({ length: 20_000 }, (_, index) => `line ${index}`);
      const time = new Date(Date.now() + shiftMs).toISOString();
      write('0.log', asText(lines.map((line) => `${time} stdout F ${line}`)));
      write('plain.log', 'plain\n');
      const shift = write('shift.cjs', `const { now } = Date; Date.now = () => now() + ${shiftMs};`);
      const inputs = [{ paths: '0.log', format: 'cri' }, { paths: 'plain.log' }];
      const file = write(
        'agent.yaml',
        JSON.stringify({ brokers: `${kafka.brokers}`, checkpoint: 'c', topic, inputs, ...top }),
      );
      const { child, exited } = startCli(['agent', file], { nodeFlags: ['-r', shift] });
      const saved = () =>
        readCheckpoint(file.replace('agent.yaml', 'c'), () => {}).files.map(({ lines }) => lines);
      await eventually(() => expect(saved().sort()).toEqual([1, 20_000]));
      child.kill();
      expect(await exited).toMatchObject({
        code: 0,
        stderr: expect.stringContaining("this machine's clock"),
      });
      const values = (await kafka.read(topic, { readCommitted: true })).map(({ value }) => String(value));
      expect([values.filter((value) => value !== 'plain'), values.length]).toEqual([lines, 20_001]);
    },
    90_000,
  );

  it('skips only the records that the topic refuses for their size or time, and follows on', async () => {
    const config = { 'max.message.bytes': '2000', 'message.timestamp.after.max.ms': '3600000' };
    const topic = await kafka.createTopic({ config });
    const { write, path } = scratch();
    const now = new Date().toISOString();
    const lines = [
      [now, 'a'],
      [now, 'x'.repeat(3000)],
      [now, 'b'],
      ['2200-01-01T00:00:00Z', 'early'],
      [now, 'c'],
    ];
    const log = write('0.log', asText(lines.map(([time, text]) => `${time} stdout F ${text}`)));
    const flags = ['--follow', '--format', 'cri', '--rejects', path('bad'), '--checkpoint', path('c')];
    const { totals, stop } = startShipper(['-b', kafka.brokers, '-t', topic, ...flags, log]);
    await eventually(() => expect(totals.badLines).toBe(2));
    expect((await stop()).summary).toMatchObject({ delivered: 3, failed: 0, badLines: 2 });
    expect((await kafka.read(topic)).map(({ value }) => String(value))).toEqual(['a', 'b', 'c']);
    expect(readCheckpoint(path('c'), () => {}).files[0].lines).toBe(5);
  }, 90_000);
});
