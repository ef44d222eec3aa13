import {
  appendFileSync,
  closeSync,
  copyFileSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeSync,
} from 'node:fs';
import { gzipSync } from 'node:zlib';
import { startBroker } from 'millrace/testing';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { scratch } from '../../cli/test/support';
import { Tracker } from '../src/inputs/files/tracker';
import { asText, follow, logsBroker, numbered, startShipper, withAgent, withCheckpoint } from './support';

it('picks up new and very short files, and waits for the end of a line', async () => {
  const { write, path } = scratch();
  const { sees, stop, warnings } = follow('--rejects', path('bad.log'), path('*.log'));
  await eventually(() => expect(warnings).toEqual([expect.stringContaining('to appear')]));
  const first = write('a.log', Buffer.from('a\nhalf é').subarray(0, -1));
  await sees('a');
  write('b.log', 'b\n');
  write('ignored.txt', 'no\n');
  await sees('a', 'b');
  appendFileSync(first, Buffer.from('é done\r\nnever ended').subarray(1));
  await sees('a', 'b', 'half é done');
  expect((await stop()).summary).toMatchObject({ outcome: 'finished', records: 3, files: 2 });
});

it.each(['a.log', 'a.log*'])('finishes a renamed file first, and reads it once, as %s', async (operand) => {
  const { write, path } = scratch();
  const live = write('a.log', '1\n');
  const { sees } = follow(path(operand));
  await sees('1');
  renameSync(live, path('a.log.1'));
  appendFileSync(path('a.log.1'), '2\n');
  write('a.log', '3\n');
  await sees('1', '2', '3');
  appendFileSync(path('a.log.1'), 'late\n');
  rmSync(path('a.log.1'));
  await sees('1', '2', '3', 'late');
});

it('sends the unended last line of a renamed file', async () => {
  const { write, path } = scratch();
  const { sees } = follow(write('a.log', '1\nlast'));
  await sees('1');
  renameSync(path('a.log'), path('a.log.1'));
  await sees('1', 'last');
});

it.each(['a.log', 'a.log*'])(
  'takes what it had not read from the copy of a truncated file, as %s',
  async (operand) => {
    const { write, path } = scratch();
    const live = write('a.log', 'header\n1\nhal');
    const { sees } = follow(path(operand));
    await sees('header', '1');
    appendFileSync(live, 'f\n');
    copyFileSync(live, path('a.log.1'));
    // Already longer than before, so the size shows nothing.
    write('a.log', 'header\n2 is longer than all that went before\n');
    await sees('header', '1', 'half', 'header', '2 is longer than all that went before');
  },
);

it('does not take a copy for a new file while its original waits to be truncated', async () => {
  const { write, path } = scratch();
  const live = write('a.log', '1\n');
  const { sees } = follow(path('*'));
  await sees('1');
  copyFileSync(live, path('a.log.1'));
  write('b.log', 'b\n');
  await sees('1', 'b');
  write('a.log', '2\n');
  await sees('1', 'b', '2');
});

it('does not send a rotated file again once it is compressed, but sends one that it never saw', async () => {
  const { write, path } = scratch();
  const live = write('a.log', 'copied\n');
  const { sees } = follow(path('a.log*'));
  await sees('copied');
  copyFileSync(live, path('a.log.1'));
  write('a.log', 'renamed\n');
  await sees('copied', 'renamed');
  write('a.log.2.gz', gzipSync('copied\n'));
  rmSync(path('a.log.1'));
  write('a.log.1.gz', gzipSync('renamed\n'));
  rmSync(live);
  write('a.log.3.gz', gzipSync('never seen\n'));
  await sees('copied', 'renamed', 'never seen');
  write('a.log', 'new\n');
  await sees('copied', 'renamed', 'never seen', 'new');
});

it('starts again after a truncation with no copy, also if the writer keeps its position', async () => {
  const live = scratch().path('a.log');
  const writer = openSync(live, 'w');
  onTestFinished(() => closeSync(writer));
  writeSync(writer, 'the first line\n');
  const { sees, warnings } = follow(live);
  await sees('the first line');
  truncateSync(live);
  writeSync(writer, 'next\n');
  await sees('the first line', 'next');
  await eventually(() => expect(warnings).toEqual([expect.stringContaining('was truncated')]));
});

it('sends a last multi-line event after a timeout', async () => {
  const { sees } = follow(
    '--multiline-start',
    '^\\S',
    scratch().write('a.log', 'first\nError\n  at a\n  at b\n'),
  );
  await sees('first', 'Error\n  at a\n  at b');
});

it('names a file that it cannot ship, and goes on with the others', async () => {
  const { write, path } = scratch();
  write('a.zip', 'PK\x03\x04\n');
  const { sees, stop, warnings } = follow(path('*'));
  await eventually(() => expect(warnings).toHaveLength(1));
  write('b.log', 'b\n');
  await sees('b');
  expect((await stop()).summary).toMatchObject({ outcome: 'failed', failedFiles: 1 });
});

it('holds on to every rotated file while the broker is away, however short the timeouts given', async () => {
  const { broker, to } = await logsBroker();
  await broker.close();
  const { write, path } = scratch();
  const flags = ['--follow', '--checkpoint', path('checkpoint'), '-X', 'message.timeout.ms=1'];
  const shipper = startShipper([...to, ...flags, path('a.log')]);
  for (const generation of [0, 1, 2, 3]) {
    write('a.log', asText(numbered(generation * 100, generation * 100 + 100)));
    await eventually(() => expect(shipper.totals.files).toBe(generation + 1));
    if (generation % 2) rmSync(path('a.log'));
    else copyFileSync(path('a.log'), path(`a.log.${generation}`));
  }
  const returned = await startBroker({ port: Number(broker.address.split(':')[1]) });
  onTestFinished(() => returned.close());
  await eventually(() =>
    expect(returned.records('logs').map(({ value }) => String(value))).toEqual(numbered(0, 400)),
  );
  expect((await shipper.stop()).summary).toMatchObject({ outcome: 'finished', delivered: 400 });
});

it('sits out an outage that begins in mid-run, with a full buffer, and says so', async () => {
  const { broker, to, values } = await logsBroker();
  const path = scratch().write('a.log', 'line 0\n');
  const limits = ['buffer.memory=65536', 'message.timeout.ms=1', 'max.block.ms=1'];
  const shipper = startShipper([...to, '--follow', ...limits.flatMap((limit) => ['-X', limit]), path]);
  await eventually(() => expect(values()).toEqual(['line 0']));
  broker.faults.dropReplies({ times: Number.POSITIVE_INFINITY });
  appendFileSync(path, asText(numbered(1, 20_000)));
  await eventually(() => expect(shipper.warnings.join()).toContain('Waiting for the brokers'));
  broker.faults.clear();
  await eventually(() => expect(broker.stats().appendedRecords).toBe(20_000));
  expect((await shipper.stop()).summary).toMatchObject({ outcome: 'finished', delivered: 20_000 });
  expect(values()).toEqual(numbered(0, 20_000));
});

describe('a record that the broker refuses', () => {
  const LONG = 'x'.repeat(3000);

  async function refusing() {
    const { write, path } = scratch();
    const logs = await logsBroker({ maxMessageBytes: 2000, partitions: 1 });
    const log = write('a.log', asText(['a', LONG, 'b']));
    return { ...logs, path, log, args: [...logs.to, '--follow', '--checkpoint', path('c'), log] };
  }

  it.each(['1', '2'])('is a bad line that the checkpoint passes, with --threads %s', async (threads) => {
    const { args, values, path, log } = await refusing();
    args.push('--rejects', path('bad'), '--threads', threads);
    const first = startShipper(args);
    await eventually(() => expect([values(), first.totals.badLines]).toEqual([['a', 'b'], 1]));
    appendFileSync(log, 'c\n');
    await eventually(() => expect(values()).toEqual(['a', 'b', 'c']));
    const { summary, warnings } = await first.stop();
    expect(summary).toMatchObject({ delivered: 3, records: 3, failed: 0, badLines: 1, outcome: 'finished' });
    expect(warnings).toEqual([expect.stringMatching(/a.log:2: .*"logs".*MESSAGE_TOO_LARGE/)]);

    appendFileSync(log, 'd\n');
    startShipper(args);
    await eventually(() => expect(values()).toEqual(['a', 'b', 'c', 'd']));
    expect(readFileSync(path('bad'), 'utf8')).toBe(`${LONG}\n`);
  });

  it('ends a run that does not skip bad lines', async () => {
    const { summary } = await startShipper((await refusing()).args).done;
    expect(summary).toMatchObject({
      badLines: 1,
      error: expect.stringMatching(/a.log:2: .*MESSAGE_TOO_LARGE.*message.max.bytes/),
    });
  });

  it('ends the run before its line if the fault is not its own', async () => {
    const { args, values, broker } = await refusing();
    args.push('--on-error', 'skip');
    broker.faults.failProduce({ error: 'TOPIC_AUTHORIZATION_FAILED', times: Infinity });
    expect((await startShipper(args).done).summary.error).toContain('TOPIC_AUTHORIZATION_FAILED');
    broker.faults.clear();
    startShipper(args);
    await eventually(() => expect(values()).toEqual(['a', 'b']));
  });
});

it('sees a link in a polled folder lead to another file, though that folder is unchanged', async () => {
  const { write, path } = scratch();
  for (const folder of ['logs', 'v1', 'v2']) mkdirSync(path(folder));
  write('v1/app.log', 'old\n');
  write('v2/app.log', 'newer\n');
  symlinkSync('v1', path('current'));
  symlinkSync('../current/app.log', path('logs/app.log'));
  const busy = write('logs/busy.log', '');
  const trickle = setInterval(() => appendFileSync(busy, 'tick\n'), 10);
  const pollOpen = vi.spyOn(Tracker.prototype, 'pollOpen');
  onTestFinished(() => {
    clearInterval(trickle);
    pollOpen.mockRestore();
  });
  const { values } = follow(path('logs/*.log'));
  await eventually(() => expect(pollOpen).toHaveBeenCalled());
  symlinkSync('v2', path('next'));
  renameSync(path('next'), path('current'));
  await eventually(() => expect(values().filter((value) => value !== 'tick')).toEqual(['old', 'newer']));
});

it('reports no loss if a truncated file at once outgrows its copy', async () => {
  const { write, path } = scratch();
  const [before, after] = [numbered(0, 1000, 'old'), numbered(0, 2000, 'new')];
  const live = write('a.log', asText(before));
  const { sees, stop } = follow(path('a.log*'));
  await sees(...before);
  copyFileSync(live, path('a.log.1'));
  write('a.log', asText(after));
  await sees(...before, ...after);
  expect((await stop()).warnings).toEqual([]);
});

it.each(['in/pay.log', 'in'])(
  'is healthy again once a file that waited for its rules has gone with %s',
  async (moved) => {
    const { write, start, path } = await withAgent([
      { paths: 'in/*.log' },
      { paths: 'in/pay*.log', redact: '\\d' },
    ]);
    mkdirSync(path('in'));
    write('in/pay.log', '1\n');
    const { run, warnings } = start();
    await eventually(() => expect([...run.problems.values()].join()).toContain('pay.log waits'));
    renameSync(path(moved), path('elsewhere'));
    await eventually(() => expect(run.problems.size).toBe(0));
    expect(warnings.at(-1)).toContain('pay.log is gone while it waited');
  },
);

it.each([false, true])(
  'completes a first line that two copies have parts of, with a restart: %s',
  async (restarts) => {
    const { write, path, flags, values, saved } = await withCheckpoint();
    const start = () => startShipper([...flags, '--follow', path('a.log')]);
    write('a.log', '');
    const shipper = start();
    for (const [index, part] of ['the first ', 'and second '].entries()) {
      appendFileSync(path('a.log'), part);
      await eventually(() => expect(saved()[index].preview[0][1]).toBe(part.length));
      copyFileSync(path('a.log'), path(`a.log-2026010${index + 1}`));
      truncateSync(path('a.log'));
      await eventually(() => expect(saved()[index].movedTo).toContain('a.log-2026'));
    }
    if (restarts) await shipper.stop().then(start);
    appendFileSync(path('a.log'), 'part\nnext\n');
    await eventually(() => expect(values()).toEqual(['the first and second part', 'next']));
  },
);
