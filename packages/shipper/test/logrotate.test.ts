import { execFileSync } from 'node:child_process';
import { appendFileSync, chmodSync, mkdirSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { describeWith } from '../../../test/support/describe-with.js';
import { eventually } from '../../../test/support/eventually';
import { asText, numbered, startShipper, withCheckpoint } from './support';

const MODES = [
  'create',
  'nocreate',
  'create compress',
  'create compress delaycompress',
  'copytruncate',
  'copytruncate compress',
  'copytruncate compress delaycompress',
  'renamecopy',
  'copy',
  'copy compress',
  'create compress dateext',
  'create compress extension',
  'create olddir',
  'copytruncate compress olddir',
];

describeWith(['logrotate'], 'logrotate', () => {
  // Every mode has a folder and a log of its own, and one shipper follows them all.
  it('has each line sent once and in order in every mode: while running, in an outage, and between runs', async () => {
    const { path, write, flags, broker, values } = await withCheckpoint();
    const written = new Map(MODES.map((mode) => [mode, []]));
    for (const mode of MODES) mkdirSync(path(`${mode}/old`), { recursive: true, mode: 0o755 });
    let round = 0;
    let rotations = 0;

    function append() {
      for (const [mode, lines] of written) {
        // Short and long texts are recognised by different samples.
        const added = numbered(lines.length, lines.length + [2, 300, 30][round % 3], `${mode}:`);
        appendFileSync(path(`${mode}/app.log`), asText(added));
        lines.push(...added);
      }
      round++;
    }

    function rotate() {
      rotations++;
      const dateext = `dateext\ndateformat -202601${String(rotations).padStart(2, '0')}`;
      const directives = { dateext, extension: 'extension .log', olddir: 'olddir old' };
      const stanzas = MODES.map((mode) => {
        const lines = mode.split(' ').map((word) => directives[word] ?? word);
        return `"${path(`${mode}/app.log`)}" {\nrotate 20\n${lines.join('\n')}\n}\n`;
      });
      chmodSync(write('logrotate.conf', stanzas.join('')), 0o644);
      execFileSync('logrotate', ['--force', '--state', path('logrotate.state'), path('logrotate.conf')]);
    }

    const start = () =>
      startShipper([...flags, '--follow', path('*/app*'), path('*/old/app*')], { windowBytes: 20_000 });
    const sent = () => {
      const all = values();
      return new Map(MODES.map((mode) => [mode, all.filter((value) => value.startsWith(`${mode}:`))]));
    };
    async function allArrive() {
      const total = [...written.values()].flat().length;
      await eventually(() => expect(broker.stats().appendedRecords).toBeGreaterThanOrEqual(total));
      expect(sent()).toEqual(written);
    }

    append();
    const first = start();
    await allArrive();
    for (const _ of [1, 2]) {
      append();
      rotate();
      append();
      await allArrive();
    }

    await eventually(() => expect(first.run.inputState().lagBytes).toBe(0));
    broker.faults.pause();
    onTestFinished(() => broker.faults.resume());
    const { files } = first.totals;
    append();
    await eventually(() => expect(first.run.inputState().lagBytes).toBeGreaterThan(0));
    rotate();
    append();
    // Every mode but the two that only copy has begun a new file, which the shipper sees and cannot send.
    await eventually(() => expect(first.totals.files).toBeGreaterThanOrEqual(files + MODES.length - 2));
    rotate();
    append();
    broker.faults.resume();
    await allArrive();
    const { warnings } = await first.stop();

    for (const _ of [1, 2]) {
      append();
      rotate();
    }
    append();
    const second = start();
    await allArrive();
    // One more line gives a copy that was mistaken for a new file the time to show.
    append();
    await allArrive();
    warnings.push(...(await second.stop()).warnings);
    expect(sent()).toEqual(written);
    expect(warnings.filter((warning) => !/the brokers|to appear/.test(warning))).toEqual([]);
  }, 180_000);
});
