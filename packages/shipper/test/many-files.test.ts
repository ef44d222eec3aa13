import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statfsSync,
  symlinkSync,
} from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { scratch, startCli } from '../../cli/test/support';
import { statOf } from '../src/inputs/files/folder';
import { HeldFiles } from '../src/inputs/files/held-files';
import {
  asText,
  dryRun,
  follow,
  logsBroker,
  numbered,
  startShipper,
  withAgent,
  withCheckpoint,
} from './support';

const isLinux = process.platform === 'linux';

describe('finding lines', () => {
  it('needs no rescan for folders that appear, are replaced or are moved in', async () => {
    const { write, path } = scratch();
    const { sees, warnings } = follow(path('pods/*/*/*.log'));
    await eventually(() => expect(warnings).toHaveLength(1));
    const addPod = (folder, line) => {
      mkdirSync(path(`${folder}/app`), { recursive: true });
      write(`${folder}/app/0.log`, `${line}\n`);
    };
    addPod('pods/a', '1');
    await sees('1');
    addPod('b', '2');
    renameSync(path('b'), path('pods/b'));
    await sees('1', '2');
    rmSync(path('pods'), { recursive: true });
    addPod('pods/a', '3');
    await sees('1', '2', '3');
    appendFileSync(path('pods/a/app/0.log'), '4\n');
    await sees('1', '2', '3', '4');
  });

  it.each(['the rescan', 'a hang-up'])('finds by %s a write that is not notified', async (means) => {
    const { write, path } = scratch();
    mkdirSync(path('watched'));
    // A write through a name in another folder is notified only there.
    linkSync(write('elsewhere', '1\n'), path('watched/a.log'));
    const tuning = { rescanMs: means === 'the rescan' ? 10 : 1e9 };
    const { values, run } = startShipper(['--dry-run', '--follow', path('watched/*')], tuning);
    await eventually(() => expect(values()).toEqual(['1']));
    appendFileSync(path('elsewhere'), '2\n');
    if (means === 'a hang-up') run.hangUp();
    await eventually(() => expect(values()).toEqual(['1', '2']));
  });

  it("sends another file's line before the end of a backlog", async () => {
    const { write, path } = scratch();
    const { to, broker, values } = await logsBroker();
    write('a.log', asText(numbered(0, 3000, 'x'.repeat(1000))));
    broker.faults.pause();
    const { run } = startShipper([...to, '--follow', path('*.log')], {
      chunkBytes: 50_000,
      windowBytes: 200_000,
    });
    await eventually(() => expect(run.inputState().followedFiles).toBe(1));
    write('b.log', 'urgent\n');
    await eventually(() => expect(run.inputState().followedFiles).toBe(2));
    broker.faults.resume();
    await eventually(() => expect(broker.stats().appendedRecords).toBe(3001));
    const partitions = broker.records('logs');
    expect(new Set(partitions.map(({ partition }) => partition)).size).toBe(1);
    expect(values().indexOf('urgent')).toBeLessThan(1000);
  });
});

describe('open files', () => {
  it('stay within their bound, and one that was closed keeps its half line and its event', async () => {
    const { write, path } = scratch();
    const names = numbered(0, 40, 'file');
    for (const name of names) write(name, `${name}\n  more\n  hal`);
    const { values, run } = follow('--max-open-files', '3', '--multiline-start', '^f', path('*'));
    await eventually(() => expect(values().sort()).toEqual(names.map((name) => `${name}\n  more`).sort()));
    for (const name of names) appendFileSync(path(name), 'f\n');
    await eventually(() => expect(values().slice(40)).toEqual(names.map(() => '  half')));
    await eventually(() =>
      expect(run.inputState()).toMatchObject({ followedFiles: 40, openFiles: 3, lagBytes: 0, lagMs: 0 }),
    );
  });

  it.runIf(isLinux)("stay within the process's limit", async () => {
    const { write, path, flags, broker, values } = await withCheckpoint();
    for (const name of numbered(0, 150)) write(`${name}.log`, `${name}\n`);
    const launcher = ['bash', '-c', 'ulimit -n 100; exec "$@"', '-'];
    const { output } = startCli(['produce', ...flags, '--follow', '--max-open-files', '500', path('*.log')], {
      launcher,
    });
    await eventually(() => expect(broker.stats().appendedRecords).toBe(150));
    expect(values().sort()).toEqual(numbered(0, 150).sort());
    expect(output.stderr).toContain('--max-open-files is lowered to 36');
    expect(output.stderr).not.toContain('EMFILE');
  });

  it('are held and reported when deleted in an outage, and beyond the bound counted as abandoned', async () => {
    const { write, path } = scratch();
    const { to, broker, values } = await logsBroker();
    broker.faults.pause();
    const { run, warnings } = startShipper([...to, '--follow', '--max-open-files', '3', path('*.log')]);
    for (const [index, name] of ['a', 'b', 'c', 'd', 'e'].entries()) {
      write(`${name}.log`, `${name}${name}${name}\n`);
      await eventually(() => expect(run.totals.files).toBe(index + 1));
      if (index > 0) rmSync(path(`${name}.log`));
    }
    // The first file is being read, and waits there for the broker.
    await eventually(() =>
      expect(warnings).toContainEqual(expect.stringContaining('Holding 2 deleted files of 8 B')),
    );
    await eventually(() => expect(run.abandonedBytes).toBe(8));
    expect(warnings).toContainEqual(
      expect.stringMatching(/e\.log was deleted.*Its last 4 B were not shipped/),
    );
    expect(run.inputState()).toMatchObject({ openFiles: 3, heldFiles: 2, heldBytes: 8, lagBytes: 12 });
    expect(run.inputState().lagMs).toBeGreaterThan(2000);
    broker.faults.resume();
    await eventually(() => expect(values().sort()).toEqual(['aaa', 'bbb', 'ccc']));
  });

  it('are given up, oldest first, when held ones take more of their disk than is free', () => {
    const { folder, path } = scratch();
    const { bavail, bsize } = statfsSync(folder);
    const held = (name, changedMs) => {
      return {
        name,
        changedMs,
        lastPath: path('gone/a.log'),
        device: statOf(folder).dev,
        file: { size: bavail * bsize * 0.4 },
      };
    };
    const givenUp = (files) => new HeldFiles(() => {}).check(files, 100_000).map(({ name }) => name);
    expect(givenUp([held('a', 0), held('b', 1)])).toEqual([]);
    expect(givenUp([held('b', 1), held('a', 0), held('c', 2)])).toEqual(['a']);
    expect(givenUp([held('a', 99_000), held('b', 99_000), held('c', 99_000)])).toEqual([]);
  });
});

it.runIf(isLinux)('reads little of what was shipped at a restart', async () => {
  const { write, flags, resume, values } = await withCheckpoint();
  const log = write('a.log', 'first\n');
  appendFileSync(log, `${' '.repeat(999)}\n`.repeat(30_000));
  await resume(log);
  appendFileSync(log, 'last\n');
  const { child } = startCli(['produce', ...flags, '--follow', log]);
  await eventually(() => expect(values()).toEqual(['first', 'last']));
  const readBytes = Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${child.pid}/io`, 'latin1'))[1]);
  expect(readBytes).toBeLessThan(10e6);
});

describe('--start-at end', () => {
  it('skips whole lines of the files that are there, and reads later files from their start', async () => {
    const { write, path } = scratch();
    write('a.log', 'old\nhal');
    write('wide.log', Buffer.from('\ufeffold\n', 'utf16le'));
    const { sees, run } = follow('--start-at', 'end', path('*.log'));
    await eventually(() => expect(run.inputState().followedFiles).toBe(2));
    appendFileSync(path('a.log'), 'f\n');
    await sees('half');
    appendFileSync(path('wide.log'), Buffer.from('wide\n', 'utf16le'));
    await sees('half', 'wide');
    write('b.log', 'new\n');
    await sees('half', 'wide', 'new');
  });

  it('skips nothing of a log that the checkpoint knows, however it was rotated', async () => {
    const { write, path, resume, values } = await withCheckpoint();
    const ship = () => resume('--start-at', 'end', path('*.log*'));
    const live = write('a.log', 'old\n');
    await ship();
    appendFileSync(live, '1\n');
    renameSync(live, path('a.log.1'));
    write('a.log', '2\n');
    write('b.log', 'unknown\n');
    await ship();
    expect(values()).toEqual(['1', '2']);
  });
});

it('leaves out files by name or by path', async () => {
  const { write, path } = scratch();
  for (const folder of ['a', 'b']) mkdirSync(path(folder));
  for (const name of ['a/1.log', 'a/2.tmp', 'a/3.log', 'b/4.log']) write(name, `${name}\n`);
  const args = [
    '--exclude',
    '*.tmp',
    '--exclude',
    path('b/*'),
    '--exclude',
    path('a/3.log'),
    path('{a,b}/*'),
  ];
  expect((await dryRun(args)).values).toEqual(['a/1.log']);
  const { sees } = follow(...args);
  await sees('a/1.log');
  for (const name of ['b/5.log', 'a/6.log']) write(name, `${name}\n`);
  await sees('a/1.log', 'a/6.log');
});

describe('an input that cannot be used', () => {
  function mixed() {
    const files = scratch();
    mkdirSync(files.path('folder'));
    execFileSync('mkfifo', [files.path('pipe.log')]);
    symlinkSync('loop', files.path('loop'));
    files.write('good.log', 'good\n');
    return { ...files, args: ['folder', 'loop', '*.log'].map(files.path) };
  }
  const named = ['folder: it is a directory', 'loop: ELOOP', 'pipe.log: it is a pipe'].map((text) =>
    expect.stringContaining(text),
  );

  it('stops a plain run before it begins, and one that skips errors not at all', async () => {
    const { args, path } = mixed();
    await expect(dryRun(args)).rejects.toThrow('folder is a directory');
    const { values, warnings, summary } = await dryRun(['--on-error', 'skip', path('missing'), ...args]);
    expect(values).toEqual(['good']);
    expect(warnings).toEqual([expect.stringContaining('missing: ENOENT'), ...named]);
    expect(summary).toMatchObject({ outcome: 'failed', failedFiles: 3 });
  });

  it('does not keep other files from being followed if it is a pipe that is named', async () => {
    const { path } = mixed();
    const { sees, warnings } = follow(path('pipe.log'), path('good.log'));
    await sees('good');
    await eventually(() => expect(warnings).toEqual([expect.stringContaining('cannot be followed beside')]));
    await expect(dryRun(['--follow', path('pipe.log'), '/dev/null'])).rejects.toThrow('together with other');
  });

  it('is named once while following, however often it changes', async () => {
    const { args, write, path } = mixed();
    write('archive.log', 'PK\x03\x04\n');
    const { sees, stop, warnings } = follow(...args);
    await sees('good');
    await eventually(() => expect(warnings).toHaveLength(4));
    appendFileSync(path('archive.log'), 'more\n');
    appendFileSync(path('good.log'), 'still good\n');
    await sees('good', 'still good');
    expect((await stop()).warnings.sort()).toEqual([
      expect.stringContaining('archive.log: this is a zip'),
      ...named,
    ]);
  });
});

it('keeps the progress of each topic apart, and sends a file once to each', async () => {
  const { write, path, folder } = scratch();
  const { broker } = await logsBroker();
  const inputs = [
    '{ paths: a.log, topic: one }',
    "{ paths: '*.log', topic: one }",
    '{ paths: a.log, topic: two }',
  ];
  write('agent.yaml', `brokers: ${broker.address}\ncheckpoint: checkpoint\ninputs: [${inputs.join()}]\n`);
  const sent = () =>
    ['one', 'two'].map((topic) =>
      broker
        .records(topic)
        .map(({ value }) => String(value))
        .sort(),
    );
  for (const [round, expected] of [
    [1, [['a1', 'b1'], ['a1']]],
    [
      2,
      [
        ['a1', 'a2', 'b1', 'b2'],
        ['a1', 'a2'],
      ],
    ],
  ]) {
    for (const name of ['a', 'b']) appendFileSync(path(`${name}.log`), `${name}${round}\n`);
    const { child, exited } = startCli(['agent', 'agent.yaml'], { cwd: folder });
    await eventually(() => expect(sent()).toEqual(expected));
    child.kill('SIGTERM');
    expect(await exited).toMatchObject({ code: 0 });
    expect(sent()).toEqual(expected);
  }
});

it('keeps the order of events across a rotation, if the earlier file was closed to make room', async () => {
  const { path, write } = scratch();
  write('a.log', 'E a1\nE a2\n');
  const { values } = follow('--multiline-start', '^E', '--max-open-files', '1', path('*.log*'));
  await eventually(() => expect(values()).toContain('E a1'));
  renameSync(path('a.log'), path('a.log.1'));
  write('b.log', 'E b1\nE b2\n');
  await eventually(() => expect(values()).toContain('E b1'));
  write('a.log', 'E a3\nE a4\n');
  await eventually(() => expect(values()).toHaveLength(6));
  expect(values().filter((value) => value.includes('a'))).toEqual(['E a1', 'E a2', 'E a3', 'E a4']);
});

it('keeps to the limit on open files while the turns of several inputs wait', async () => {
  const inputs = numbered(0, 8).map((_, index) => ({ paths: `${index}_*` }));
  const { write, start, broker } = await withAgent(inputs, { 'max-open-files': 16 });
  for (let index = 0; index < 80; index++) write(`${index % 8}_${index}x`, `line ${index}\n`);
  await broker.close();
  const { run } = start({ stopTimeoutMs: 600 });
  await eventually(() => expect(run.inputState().followedFiles).toBe(80));
  await sleep(200);
  expect(run.inputState().openFiles).toBeLessThanOrEqual(16);
});

it('joins an event across a rotation with room for one open file', async () => {
  const { path, write } = scratch();
  write('a.log.1', 'E 1\nE 2\n');
  write('a.log', ' more\nE 3\n');
  await follow('--multiline-start', '^E', '--max-open-files', '1', path('a.log*')).sees(
    'E 1',
    'E 2\n more',
    'E 3',
  );
});
