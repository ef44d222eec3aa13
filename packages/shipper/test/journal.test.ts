import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeWith } from '../../../test/support/describe-with.js';
import { eventually } from '../../../test/support/eventually';
import { runCli, scratch } from '../../cli/test/support';
import { withAgent } from './support';

const WRITER = '/lib/systemd/systemd-journal-remote';

/** A real journal, written from systemd's export format. */
function journal() {
  const folder = scratch().path('journal');
  mkdirSync(folder);
  let count = 0;
  function add(...entries) {
    const input = entries.flatMap(({ message, unit = 'a.service' }) => {
      const bytes = Buffer.from(message);
      const length = Buffer.alloc(8);
      length.writeUInt32LE(bytes.length);
      const times = `__REALTIME_TIMESTAMP=${1.7e15 + 1000 * ++count}\n__MONOTONIC_TIMESTAMP=${count}`;
      const head = `${times}\n_BOOT_ID=${'a'.repeat(32)}\n_SYSTEMD_UNIT=${unit}\nMESSAGE\n`;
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
