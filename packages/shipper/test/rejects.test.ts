import { chownSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { runCli, startCli } from '../../cli/test/support';
import { parseCheckpoint } from '../src/checkpoint/format';
import { shippingFiles } from '../src/checkpoint/read';
import { rangeAfter } from '../src/commit/time-limits';
import { asText, logsBroker, numbered, shipNow, withAgent, withCheckpoint } from './support';

const THROWS = `export default (line) => { if (line.includes('bad')) throw new Error('no'); return line; };`;
const LONG = 'x'.repeat(3000);
const MODES = [[{}], [{ 'exactly-once': 'one' }]];

const entriesIn = (checkpoint) =>
  readFileSync(`${checkpoint}.rejects`, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const problemsOf = ({ run }) => [...run.problems.values()].join();

describe("the agent's rejects file", () => {
  it('keeps bad lines of every kind, and gives them back to their own inputs beside a running agent', async () => {
    const inputs = [{ paths: 'a.log', transform: 't.mjs', source: 'json' }, { paths: 'b.log' }];
    const top = { property: { 'message.max.bytes': 5000 } };
    const { write, append, start, values, checkpoint, file, path } = await withAgent(inputs, top);
    const overlong = 'y'.repeat(30_000);
    write('t.mjs', THROWS);
    append('a.log', ['good', 'bad 1', 'bad 2']);
    append('b.log', [overlong, 'plain']);
    const agent = start({ chunkBytes: 4096 });
    await eventually(() => expect([values().length, agent.totals.badLines]).toEqual([2, 3]));
    expect(entriesIn(checkpoint)).toContainEqual({
      ...{ topic: 'logs', file: path('a.log'), offset: 5, line: 2, text: 'bad 1\n' },
      cause: expect.stringContaining('threw Error: no'),
    });
    expect(statSync(`${checkpoint}.rejects`).mode & 0o077).toBe(0);

    write('t.mjs', THROWS.replace("'bad'", "'2'"));
    write('agent.yaml', readFileSync(file, 'utf8').replace('5000', '50000'));
    expect(await runCli(['agent', file, '--ship-rejects'])).toMatchObject({ code: 0 });
    const [json, plain] = values().slice(2).sort().reverse();
    expect([JSON.parse(json), plain]).toMatchObject([
      { message: 'bad 1', file: path('a.log'), offset: 5 },
      overlong,
    ]);
    append('a.log', ['bad 3']);
    await eventually(() => expect(entriesIn(checkpoint).map(({ line }) => line)).toEqual([3, 4]));
    expect(existsSync(`${checkpoint}.rejects.shipping`)).toBe(false);
  });

  it.each(MODES)(
    'when full, holds up only the log with a bad line, which loses nothing, with %j',
    async (top) => {
      const { write, append, start, committed, checkpoint } = await withAgent(
        [{ paths: '*.log', transform: 't.mjs' }],
        top,
      );
      write('t.mjs', THROWS);
      write('checkpoint.rejects', 'x'.repeat(1000));
      append('a.log', ['a 1', 'bad', ...numbered(0, 50)]);
      const agent = start({ maxRejectsBytes: 1000, chunkBytes: 40 });
      await eventually(() => expect(problemsOf(agent)).toMatch(/a.log waits at a bad line.*--ship-rejects/));
      append('b.log', ['b 1']);
      await eventually(() => expect(committed()).toEqual(['a 1', 'b 1']));
      expect(statSync(`${checkpoint}.rejects`).size).toBe(1000);
      rmSync(`${checkpoint}.rejects`);
      await eventually(() => expect(committed()).toEqual(['a 1', 'b 1', ...numbered(0, 50)]));
      expect([entriesIn(checkpoint), problemsOf(agent)]).toMatchObject([[{ text: 'bad\n', line: 2 }], '']);
    },
  );

  it.runIf(existsSync('/dev/full'))('on a full disk, keeps only that log from being saved', async () => {
    const { write, append, start, values, checkpoint, path } = await withAgent([
      { paths: '*.log', transform: 't.mjs', rejects: 'bad' },
    ]);
    const saved = () => parseCheckpoint(readFileSync(checkpoint, 'utf8')).files.map(({ lines }) => lines);
    write('t.mjs', THROWS);
    symlinkSync('/dev/full', path('bad'));
    append('a.log', ['bad']);
    const agent = start();
    await eventually(() => expect(problemsOf(agent)).toContain('ENOSPC'));
    append('b.log', ['b']);
    await eventually(() => expect([values(), saved()]).toEqual([['b'], [0, 1]]));
    rmSync(path('bad'));
    await eventually(() => expect(saved()).toEqual([1, 1]));
    expect(readFileSync(path('bad'), 'utf8')).toBe('bad\n');
  });

  it('gives a line to the input that ships its file, and to none that would bypass a rule', async () => {
    const inputs = [{ paths: 'pay.log', redact: '4111' }, { paths: '*.log*' }];
    const { write, values, checkpoint, file, path } = await withAgent(inputs);
    const entries = ['pay.log', 'pay.log.1'].map((name) => {
      return { topic: 'logs', file: path(name), offset: 0, line: 1, text: 'card 4111\n' };
    });
    write('checkpoint.rejects', asText(entries.map((entry) => JSON.stringify(entry))));
    const { stderr } = await runCli(['agent', file, '--ship-rejects']);
    expect([values(), entriesIn(checkpoint)]).toEqual([['card ***'], [entries[1]]]);
    expect(stderr).toContain('pay.log.1 waits');
  });

  const entryFor = (file, text, topic = 'logs') => JSON.stringify({ topic, file, offset: 0, line: 1, text });

  it('gives no line to an input with another topic', async () => {
    const { write, values, checkpoint, file, path } = await withAgent([{ paths: 'a.log' }]);
    write('checkpoint.rejects', asText([entryFor(path('a.log'), 'a\n', 'other')]));
    await runCli(['agent', file, '--ship-rejects']);
    expect([values(), entriesIn(checkpoint)]).toMatchObject([[], [{ topic: 'other' }]]);
  });

  it.runIf(process.getuid?.() === 0)("stays the agent's when root ships it", async () => {
    const { write, file, path } = await withAgent([{ paths: 'a.log', transform: 't.mjs' }]);
    write('t.mjs', THROWS);
    const rejects = write('checkpoint.rejects', asText([entryFor(path('a.log'), 'bad\n')]));
    chownSync(rejects, 4321, 4321);
    await runCli(['agent', file, '--ship-rejects']);
    expect(statSync(rejects)).toMatchObject({ uid: 4321, gid: 4321 });
    expect(readFileSync(rejects, 'utf8')).toContain('threw Error: no');
  });

  it('is shipped whole although its progress cannot be noted', async () => {
    const { write, values, file, path } = await withAgent([{ paths: 'a.log' }]);
    const lines = numbered(0, 300, 'x'.repeat(10_000));
    const rejects = write(
      'checkpoint.rejects',
      asText(lines.map((line) => entryFor(path('a.log'), `${line}\n`))),
    );
    symlinkSync(path('missing/note'), shippingFiles(rejects).note);
    const { code, stderr } = await runCli(['agent', file, '--ship-rejects']);
    expect([code, values().length, stderr.match(/would repeat lines/g).length]).toEqual([0, 300, 1]);
  });

  it('is not read as a log once it has been rotated', async () => {
    const { write, append, start, values } = await withAgent([{ paths: '{bad,check}*', rejects: 'bad.log' }]);
    const rotated = ['bad.log.1', 'bad.log-20260101', 'bad.log.old', 'bad.2.log', 'bad-2026-01-01.log'];
    for (const name of [...rotated, 'checkpoint.rejects.1']) write(name, 'secret\n');
    append('bad-1.log', ['one']);
    const agent = start();
    await eventually(() => expect(values()).toEqual(['one']));
    write('bad.log.3', 'secret\n');
    append('bad.log.requests', ['two']);
    await eventually(() => expect(values()).toEqual(['one', 'two']));
    expect((await agent.stop()).summary.files).toBe(2);
  });

  it.each(['entries', 'lines'])('repeats nothing after shipping its %s was interrupted', async (form) => {
    const input = { paths: 'a.log', transform: 't.mjs', ...(form === 'lines' && { rejects: 'bad' }) };
    const { write, values, file, path } = await withAgent([input]);
    const lines = numbered(0, 300, 'x'.repeat(10_000));
    const entryOf = (text, offset) =>
      JSON.stringify({ topic: 'logs', file: path('a.log'), offset, line: 1, text: `${text}\n` });
    write(input.rejects ?? 'checkpoint.rejects', asText(input.rejects ? lines : lines.map(entryOf)));
    write('a.log', '');
    write('t.mjs', `export default (line) => (line.endsWith(' 5') && process.kill(process.pid), line);`);
    await startCli(['agent', file, '--ship-rejects']).exited;
    expect(values().length).toBeGreaterThan(5);
    expect(values().length).toBeLessThan(lines.length);
    expect(await runCli(['agent', file, '--ship-rejects'])).toMatchObject({ code: 0 });
    expect(values().map((value) => value.slice(-6))).toEqual(lines.map((line) => line.slice(-6)));
  });

  it('gives back a line that has a Unicode line separator', async () => {
    const { write, values, file, path } = await withAgent([{ paths: 'a.log' }]);
    const line = 'a\u2028b\u2029c';
    const entry = { topic: 'logs', file: path('a.log'), offset: 0, line: 1, text: `${line}\n` };
    write('checkpoint.rejects', asText([JSON.stringify(entry)]));
    write('a.log', '');
    expect(await runCli(['agent', file, '--ship-rejects'])).toMatchObject({ code: 0 });
    expect(values()).toEqual([line]);
  });

  it('is not left in the middle of an overlong line when its shipping is interrupted', async () => {
    const input = { paths: 'a.log', transform: 't.mjs', rejects: 'bad' };
    const top = { property: { 'message.max.bytes': 5000 } };
    const { write, values, file, path } = await withAgent([input], top);
    const overlong = 'y'.repeat(1024 * 1024 + 100);
    write('bad', asText(['stop', overlong, 'last']));
    write('a.log', '');
    write(
      't.mjs',
      `export default async (line) => {
        if (line === 'stop') await new Promise((resolve) => (process.kill(process.pid), setTimeout(resolve, 200)));
        return line;
      };`,
    );
    await startCli(['agent', file, '--ship-rejects']).exited;
    await runCli(['agent', file, '--ship-rejects']);
    expect(values()).toEqual(['stop', 'last']);
    expect(statSync(path('bad')).size).toBe(overlong.length + 1);
  });

  it('gives back an entry that the agent was still writing as the file was moved', async () => {
    const { write, values, file, path } = await withAgent([{ paths: 'a.log', transform: 't.mjs' }]);
    const [first, second] = ['one', 'two'].map((line, at) =>
      JSON.stringify({ topic: 'logs', file: path('a.log'), offset: 4 * at, line: at + 1, text: `${line}\n` }),
    );
    const { moved } = shippingFiles(path('checkpoint.rejects'));
    write('checkpoint.rejects', `${first}\n${second.slice(0, 20)}`);
    write('a.log', '');
    write(
      't.mjs',
      `import { appendFileSync } from 'node:fs';
      export default (line) => {
        if (line === 'one') appendFileSync(${JSON.stringify(moved)}, ${JSON.stringify(`${second.slice(20)}\n`)});
        return line;
      };`,
    );
    await runCli(['agent', file, '--ship-rejects']);
    expect(values()).toEqual(['one', 'two']);
  });

  it('is not written with on-error: skip', async () => {
    const { write, append, start, values, checkpoint } = await withAgent([
      { paths: 'a.log', transform: 't.mjs', 'on-error': 'skip' },
    ]);
    write('t.mjs', THROWS);
    append('a.log', ['bad', 'good']);
    start();
    await eventually(() => expect(values()).toEqual(['good']));
    expect(existsSync(`${checkpoint}.rejects`)).toBe(false);
  });
});

describe('a line that a broker refuses', () => {
  it.each(MODES)("is kept as its log has it, in its own input's file, with %j", async (top) => {
    const inputs = [
      { paths: 'a.log', rejects: 'a.bad' },
      { paths: 'b.log', rejects: 'b.bad', format: 'cri' },
    ];
    const { append, start, committed, path } = await withAgent(inputs, top, { maxMessageBytes: 2000 });
    const lines = ['one', LONG, 'two'].map((text) => `2026-01-01T00:00:00Z stdout F ${text}`);
    append('a.log', []);
    append('b.log', lines);
    const agent = start();
    await eventually(() => expect([committed(), agent.totals.badLines]).toEqual([['one', 'two'], 1]));
    expect(['a.bad', 'b.bad'].map((name) => readFileSync(path(name), 'utf8'))).toEqual(['', `${lines[1]}\n`]);
    expect((await agent.stop()).summary).toMatchObject({ outcome: 'finished', records: 2, delivered: 2 });
  });

  it('ends a backfill there, and a rerun stores nothing again', async () => {
    const { write, checkpoint } = await withCheckpoint();
    const { to, values } = await logsBroker({ maxMessageBytes: 2000, partitions: 1 });
    const log = write('a.log', asText([...numbered(0, 50), LONG, ...numbered(50, 100)]));
    const run = async (...more) => (await shipNow([...to, '--checkpoint', checkpoint, ...more, log])).summary;
    for (let attempt = 0; attempt < 3; attempt++) expect((await run()).error).toContain('a.log:51: ');
    expect(values()).toEqual(numbered(0, 100));
    expect(await run('--on-error', 'skip')).toMatchObject({ outcome: 'finished', badLines: 1 });
    expect(await run()).toMatchObject({ outcome: 'finished', records: 0 });
  });

  it("ends a container's backfill there too, or at the line that it lies inside", async () => {
    const { write, checkpoint } = await withCheckpoint();
    const { to, values } = await logsBroker({ maxMessageBytes: 2000, partitions: 1 });
    const lines = ['stdout F a', 'stdout P b', `stderr F ${LONG}`, 'stdout F c', 'stdout F d'];
    const log = write('a.log', asText(lines.map((line) => `2026-01-01T00:00:00Z ${line}`)));
    const run = () => shipNow([...to, '--format', 'cri', '--checkpoint', checkpoint, log]);
    for (let attempt = 0; attempt < 2; attempt++) expect((await run()).summary.error).toContain('a.log:3: ');
    expect(values()).toEqual(['a', 'bc', 'd', 'bc']);
  });

  it.each(MODES)('for its time goes again with another, with %j', async (top) => {
    const { append, start, committed, broker } = await withAgent([{ paths: 'a.log', format: 'cri' }], top);
    broker.faults.failProduce({ error: 'INVALID_TIMESTAMP', times: 1 });
    append(
      'a.log',
      ['a', 'b'].map((text) => `2200-01-01T00:00:00Z stdout F ${text}`),
    );
    const agent = start();
    await eventually(() => expect(committed()).toEqual(['a', 'b']));
    for (const { timestamp } of broker.committedRecords('logs'))
      expect(timestamp).toBeLessThanOrEqual(Date.now());
    expect((await agent.stop()).summary).toMatchObject({
      outcome: 'finished',
      badLines: 0,
      delivered: 2,
      failed: 0,
    });
  });

  it.each([
    ['is right', 5e6, '[-9223370000000000000, 8600000]', 5e6],
    ['is ahead', 20e6, '[-9223370000000000000, 8600000]', 5e6],
    ['is behind', 0, '[4000000, 6000000]', 5e6],
    ['is behind, with no upper limit', 0, '[4000000, -9223370000000000000]', 7.6e6],
  ])("gets a time within the broker's range if our clock %s", (_, nowMs, range, insteadMs) => {
    expect(rangeAfter(`The timestamp should be within ${range}`, nowMs, 0)).toMatchObject({ insteadMs });
  });
});

describe('a missing topic', () => {
  const ROUTES = `export default (value) => ({ value, topic: value.startsWith('new') ? 'new' : undefined });`;

  it.each(MODES)('holds up only its own file, also through a rotation, with %j', async (top) => {
    const { write, append, start, committed, broker, path } = await withAgent(
      [{ paths: '*.log*', transform: 't.mjs' }],
      top,
    );
    write('t.mjs', ROUTES);
    append('a.log', ['a', ...numbered(0, 40, 'new')]);
    const agent = start({ chunkBytes: 50 });
    await eventually(() => expect(committed()).toEqual(['a']));
    rmSync(path('a.log'));
    append('a.log', ['new 40']);
    append('b.log', ['b']);
    await eventually(() => expect(committed()).toEqual(['a', 'b']));
    broker.createTopic('new', { partitions: 1 });
    await eventually(() => expect(committed('new')).toEqual(numbered(0, 41, 'new')));
    expect((await agent.stop()).summary).toMatchObject({ outcome: 'finished', lines: 43, badLines: 0 });
  });

  it("gives way to the fallback topic, and makes a bad line only if the line's own fields name it", async () => {
    const routed = { parse: 'json', topic: 'to.{fields.to}' };
    const inputs = [
      { paths: 'a.log', ...routed, 'fallback-topic': 'logs' },
      { paths: 'b.log', ...routed },
    ];
    const { append, start, committed, checkpoint } = await withAgent(
      inputs,
      {},
      { topics: ['logs', 'to.a'] },
    );
    append('a.log', ['{"to":"x"}', '{"to":"a"}']);
    append('b.log', ['{"to":"y"}']);
    start();
    await eventually(() =>
      expect([committed(), committed('to.a')]).toEqual([['{"to":"x"}'], ['{"to":"a"}']]),
    );
    await eventually(() => expect(entriesIn(checkpoint)).toMatchObject([{ text: '{"to":"y"}\n' }]));
  });
});

describe('a deleted file at a stop', () => {
  async function stopInOutage(prepare = () => {}) {
    const fixture = await withAgent([{ paths: '*.log' }], { 'stop-timeout-ms': 300 });
    const { append, start, values, broker, path } = fixture;
    append('a.log', numbered(0, 20_000));
    const agent = start({ windowBytes: 100_000, chunkBytes: 50_000 });
    await eventually(() => expect([values().length, agent.run.inputState().lagBytes]).toEqual([20_000, 0]));
    prepare(fixture);
    broker.faults.failProduce({ error: 'NOT_ENOUGH_REPLICAS', times: Infinity });
    append('a.log', numbered(20_000, 40_000));
    rmSync(path('a.log'));
    const stopped = await agent.stop();
    broker.faults.clear();
    return { ...stopped, ...fixture, run: agent.run };
  }

  it('is saved beside the checkpoint, until the next run has shipped it', async () => {
    const { start, values, checkpoint, warnings } = await stopInOutage();
    expect([warnings, existsSync(`${checkpoint}.deleted/0/a.log`)]).toEqual([[], true]);
    start();
    await eventually(() => expect(existsSync(`${checkpoint}.deleted/0`)).toBe(false));
    expect(values()).toEqual(numbered(0, 40_000));
  });

  it('is named at each start while no input takes it', async () => {
    const { start, file, write } = await stopInOutage();
    write('agent.yaml', readFileSync(file, 'utf8').replace('*.log', 'b.log'));
    const { warnings } = start();
    await eventually(() => expect(warnings.join()).toMatch(/deleted.0.a.log has the unshipped lines/));
  });

  it('goes on in a copy if the saved file is gone, and leaves that copy alone', async () => {
    const { start, values, checkpoint, write } = await stopInOutage();
    rmSync(`${checkpoint}.deleted/0/a.log`);
    const copy = write('a.log.1', asText(numbered(0, 40_000)));
    start();
    await eventually(() =>
      expect([values().length, existsSync(`${checkpoint}.deleted/0`)]).toEqual([40_000, false]),
    );
    expect(existsSync(copy)).toBe(true);
  });

  it("is no other input's to read, and neither are rejects that are being shipped", async () => {
    const { write, path, start, values } = await withAgent([
      { paths: 'a.log', rejects: 'bad.log' },
      { paths: '**/*.log*', exclude: 'a.log' },
    ]);
    mkdirSync(path('checkpoint.deleted/kept'), { recursive: true });
    for (const name of ['checkpoint.deleted/kept/b.log', 'bad.log.shipping', 'z.log'])
      write(name, `${name}\n`);
    const agent = start();
    await eventually(() => expect(values()).toContain('z.log'));
    expect((await agent.stop()).summary.files).toBe(1);
  });

  it('is counted aloud if it cannot be saved', async () => {
    const { warnings, run } = await stopInOutage(({ write }) => write('checkpoint.deleted', ''));
    expect([warnings, run.abandonedBytes]).toEqual([
      [expect.stringMatching(/a.log was deleted.* 220.0 kB are lost/)],
      220_000,
    ]);
  });
});

it('reports a checkpoint that cannot be written, ships on, and saves again when it can', async () => {
  const { append, start, values, checkpoint } = await withAgent([{ paths: 'a.log' }]);
  append('a.log', ['first']);
  const agent = start({ windowBytes: 100, chunkBytes: 50 });
  await eventually(() => expect(values()).toEqual(['first']));
  rmSync(checkpoint);
  mkdirSync(checkpoint);
  append('a.log', numbered(0, 100));
  await eventually(() =>
    expect([values().length, problemsOf(agent)]).toEqual([101, expect.stringContaining('cannot be written')]),
  );
  rmSync(checkpoint, { recursive: true });
  await eventually(() => expect(problemsOf(agent)).toBe(''));
  expect(parseCheckpoint(readFileSync(checkpoint, 'utf8')).files).toMatchObject([{ lines: 101 }]);
  expect((await agent.stop()).summary.outcome).toBe('finished');
});

describe("an input's own rejects file", () => {
  const RULES = { paths: 'a.log', rejects: 'bad', parse: 'json', remove: 'password' };

  it('is not written by a dry run of the agent', async () => {
    const { write, file, path } = await withAgent([RULES]);
    write('bad', 'still bad\n');
    expect((await runCli(['agent', file, '--dry-run', '--ship-rejects'])).stderr).toContain('1 bad line');
    expect(readFileSync(path('bad'), 'utf8')).toBe('still bad\n');
  });

  it('is private if it may hold what a rule takes out', async () => {
    const { append, start, path } = await withAgent([RULES]);
    append('a.log', ['password=1']);
    start();
    await eventually(() => expect(readFileSync(path('bad'), 'utf8')).toBe('password=1\n'));
    expect(statSync(path('bad')).mode & 0o077).toBe(0);
  });

  it("is not shipped again if the topic comes from a file's path", async () => {
    const input = { ...RULES, topic: '{kubernetes.namespace}', 'fallback-topic': 'logs' };
    const { write, file, path, values } = await withAgent([input]);
    write('bad', '{}\n');
    const { code, stderr } = await runCli(['agent', file, '--ship-rejects']);
    expect([code, stderr]).toEqual([1, expect.stringContaining('do not say which file they came from')]);
    expect([values(), readFileSync(path('bad'), 'utf8')]).toEqual([[], '{}\n']);
  });

  it("cannot be the checkpoint's", async () => {
    const { file } = await withAgent([{ paths: 'a.log', rejects: 'checkpoint.rejects' }]);
    expect((await runCli(['agent', file, '--check'])).stderr).toContain('belongs to the checkpoint');
  });
});
