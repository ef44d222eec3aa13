import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync } from 'node:fs';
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
    const input = entries.flatMap(({ message, unit = 'a.service', boot = 'a' }) => {
      const bytes = Buffer.from(message);
      const length = Buffer.alloc(8);
      length.writeUInt32LE(bytes.length);
      const times = `__REALTIME_TIMESTAMP=${1.7e15 + 1000 * ++count}\n__MONOTONIC_TIMESTAMP=${count}`;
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

  it('repeats nothing when an input is divided in two', async () => {
    const { folder, add } = journal();
    const { start, committed, file, write } = await withAgent([{ journal: folder, unit: ['a', 'b'] }]);
    const addBoth = (n) => add({ message: `a${n}` }, { message: `b${n}`, unit: 'b.service' });
    addBoth(1);
    const first = start();
    await eventually(() => expect(committed()).toHaveLength(2));
    await first.stop();
    const inputs = ['a', 'b'].map((unit) => ({ journal: folder, unit }));
    write('agent.yaml', JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), inputs }));
    addBoth(2);
    start();
    await eventually(() => expect(messagesOf(committed()).sort()).toEqual(['a1', 'a2', 'b1', 'b2']));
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
