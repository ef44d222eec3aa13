import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { describeWith } from '../../../test/support/describe-with.js';
import { eventually } from '../../../test/support/eventually';
import { runCli, scratch, startCli, UNPRIVILEGED } from '../../cli/test/support';
import { withAgent } from './support';

const WRITER = '/lib/systemd/systemd-journal-remote';

/** A real journal, written from systemd's export format. */
function journal() {
  const folder = scratch().path('journal');
  mkdirSync(folder);
  let count = 0;
  function add(...entries) {
    const input = entries.flatMap(({ message, unit = 'a.service', boot = 'a', micros = 1.7e15 }) => {
      const bytes = Buffer.from(message);
      const length = Buffer.alloc(8);
      length.writeUInt32LE(bytes.length);
      const times = `__REALTIME_TIMESTAMP=${micros + 1000 * ++count}\n__MONOTONIC_TIMESTAMP=${count}`;
      const head = `${times}\n_BOOT_ID=${boot.repeat(32)}\n_SYSTEMD_UNIT=${unit}\nMESSAGE\n`;
      return [Buffer.from(head), length, bytes, Buffer.from('\n\n')];
    });
    execFileSync(WRITER, [`--output=${folder}/test.journal`, '-'], {
      input: Buffer.concat(input),
      stdio: 'pipe',
    });
  }
  return { folder, add };
}

const messagesOf = (values) => values.map((value) => JSON.parse(value).MESSAGE);

// The second is found from /usr/bin.
describeWith(['journalctl', `..${WRITER}`], 'the journal', () => {
  it('has its rejected entries shipped under the rules of the input that read their unit', async () => {
    const { folder, add } = journal();
    const { start, values, write, file } = await withAgent([
      { journal: folder, unit: 'a.service' },
      { journal: folder, unit: 'b.service', redact: 'secret', transform: 't.mjs' },
    ]);
    write('t.mjs', 'export default () => { throw new Error("no"); };');
    add({ message: 'a secret', unit: 'b.service' });
    const agent = start();
    await eventually(() => expect(agent.totals.badLines).toBe(1));
    await agent.stop();
    write('t.mjs', 'export default (line) => line;');
    await runCli(['agent', file, '--ship-rejects']);
    expect(messagesOf(values())).toEqual(['a ***']);
  });

  it.each([[{}], [{ 'exactly-once': 'one' }]])(
    'arrives whole, and goes on from its cursor, with %j',
    async (top) => {
      const { folder, add } = journal();
      const { start, committed, broker, checkpoint } = await withAgent(
        [{ journal: folder, unit: 'a.service' }],
        top,
      );
      const texts = ['long '.repeat(20_000), '\x1b[1mbold\nnext', '"__CURSOR":"x","A":[1,2]'];
      add(
        ...texts.map((message) => ({ message })),
        { message: 'other', unit: 'b.service' },
        { message: Buffer.of(255, 0) },
      );
      const first = start();
      await eventually(() => expect(messagesOf(committed())).toEqual([...texts, [255, 0]]));
      expect(broker.committedRecords('logs')[0].timestamp).toBe(1.7e12 + 1);
      add({ message: 'live' });
      await eventually(() => expect(committed()).toHaveLength(5));
      expect(await first.stop()).toMatchObject({ warnings: [], summary: { outcome: 'finished' } });
      expect(readFileSync(checkpoint, 'utf8')).toMatch(/"requires":\[[^\]]*"journal"/);

      add({ message: 'between' });
      const second = start();
      await eventually(() => expect(messagesOf(committed()).slice(4)).toEqual(['live', 'between']));
      expect(second.warnings).toEqual([]);
    },
  );

  /** Lets `journal: system` read the folder. */
  function asSystem(folder) {
    const { write, folder: bin } = scratch();
    const real = String(execFileSync('sh', ['-c', 'command -v journalctl'])).trim();
    chmodSync(write('journalctl', `#!/bin/sh\nexec ${real} --directory=${folder} "$@"\n`), 0o755);
    vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    return 'system';
  }

  it.each([
    ['a folder', (folder) => folder],
    ['the system', asSystem],
  ])('of %s is read through every boot', async (_, name) => {
    const { folder, add } = journal();
    const { start, committed } = await withAgent([{ journal: name(folder) }]);
    const sees = (messages) => eventually(() => expect(messagesOf(committed()).join('')).toBe(messages));
    add({ message: '1', boot: 'a' }, { message: '2', boot: 'b' });
    const first = start();
    await sees('12');
    await first.stop();
    add({ message: '3', boot: 'b' }, { message: '4', boot: 'c' }, { message: '5', boot: 'd' });
    const second = start();
    await sees('12345');
    add({ message: '6', boot: 'd' });
    await sees('123456');
    expect([...first.warnings, ...second.warnings]).toEqual([]);
  });

  it('of a folder is followed into a new boot', async () => {
    const { folder, add } = journal();
    const { start, committed } = await withAgent([{ journal: folder }]);
    add({ message: 'a' });
    start();
    for (const [index, boot] of ['b', 'c', 'd'].entries()) {
      await eventually(() => expect(committed()).toHaveLength(index + 1));
      add({ message: boot, boot });
    }
    await eventually(() => expect(messagesOf(committed())).toEqual(['a', 'b', 'c', 'd']));
  });

  it('is read from its start if it has begun anew, with an earlier clock', async () => {
    const { folder, add } = journal();
    const { start, committed } = await withAgent([{ journal: folder }]);
    add({ message: 'old' });
    const first = start();
    await eventually(() => expect(committed()).toHaveLength(1));
    await first.stop();
    rmSync(`${folder}/test.journal`);
    add({ message: 'new', boot: 'b', micros: 1.6e15 });
    const { warnings } = start();
    await eventually(() => expect(messagesOf(committed())).toEqual(['old', 'new']));
    expect(warnings).toEqual([expect.stringContaining('no longer has the last entry')]);
  });

  /** Runs once with each list of inputs' units. Before each run, both units log its number. */
  async function afterChanges(...runs) {
    const { folder, add } = journal();
    const { start, committed, file, write } = await withAgent([]);
    let warnings = [];
    for (const [run, units] of runs.entries()) {
      const inputs = units.map((unit) => ({ journal: folder, unit }));
      write('agent.yaml', JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), inputs }));
      add({ message: `a${run}` }, { message: `b${run}`, unit: 'b.service' });
      const agent = start();
      const awaited = String(units) === 'a' ? [`a${run}`] : [`a${run}`, `b${run}`];
      await eventually(() => expect(messagesOf(committed())).toEqual(expect.arrayContaining(awaited)));
      ({ warnings } = await agent.stop());
    }
    return { messages: messagesOf(committed()).sort().join(' '), warnings };
  }

  it.each([[['a', 'b']], ['*.service']])('repeats nothing when the input of %j is divided', async (units) => {
    expect(await afterChanges([units], ['a', 'b'])).toEqual({ messages: 'a0 a1 b0 b1', warnings: [] });
  });

  it.each(['b', 'b.service', 'b*'])(
    'loses nothing when a and %s become one input, and says that it may repeat',
    async (b) => {
      expect(await afterChanges(['a', b], ['a'], [['a', 'b']])).toEqual({
        messages: 'a0 a1 a1 a2 b0 b1 b2',
        warnings: [expect.stringContaining('entries may be sent again')],
      });
    },
  );

  it('with start-at: end, skips what it finds once it may be read', async () => {
    const { folder, add } = journal();
    const { committed, file, checkpoint } = await withAgent([{ journal: folder, 'start-at': 'end' }]);
    add({ message: 'old' });
    chmodSync(`${folder}/test.journal`, 0);
    const { output } = startCli(['agent', file], { launcher: UNPRIVILEGED });
    await eventually(() => expect(output.stderr).toContain('EACCES'));
    chmodSync(`${folder}/test.journal`, 0o644);
    await eventually(() => expect(readFileSync(checkpoint, 'utf8')).toContain('"cursor":"s='));
    add({ message: 'new' });
    await eventually(() => expect(messagesOf(committed())).toEqual(['new']));
    writeFileSync(`${folder}/later.journal`, '', { mode: 0 });
    await eventually(() => expect(output.stderr).toMatch(/EACCES.*later.journal/));
  });

  it('waits while one of its files may not be read, and loses none of its entries', async () => {
    const { folder, add } = journal();
    const { committed, file } = await withAgent([{ journal: folder }]);
    add({ message: 'old' });
    execFileSync('mv', [`${folder}/test.journal`, `${folder}/old.journal`]);
    chmodSync(`${folder}/old.journal`, 0);
    add({ message: 'new' });
    const { output } = startCli(['agent', file], { launcher: UNPRIVILEGED });
    await eventually(() => expect(output.stderr).toMatch(/EACCES.*old.journal/));
    chmodSync(`${folder}/old.journal`, 0o644);
    await eventually(() => expect(messagesOf(committed())).toEqual(['old', 'new']));
  });

  it('with start-at: end, skips only what was there at the first start', async () => {
    const { folder, add } = journal();
    const { start, committed, checkpoint } = await withAgent([{ journal: folder, 'start-at': 'end' }]);
    add({ message: 'old' });
    const first = start();
    await eventually(() => expect(readFileSync(checkpoint, 'utf8')).toContain('"cursor":"s='));
    await first.stop();
    add({ message: 'new' });
    start();
    await eventually(() => expect(messagesOf(committed())).toEqual(['new']));
  });

  it('is named while its folder is missing, and read when that appears', async () => {
    const { folder, add } = journal();
    const { start, committed } = await withAgent([{ journal: `${folder}-later` }]);
    const { run } = start();
    await eventually(() => expect([...run.problems.values()].join()).toContain('The journal cannot be read'));
    add({ message: 'a' });
    execFileSync('mv', [folder, `${folder}-later`]);
    await eventually(() => expect([messagesOf(committed()), run.problems.size]).toEqual([['a'], 0]));
  });
});
