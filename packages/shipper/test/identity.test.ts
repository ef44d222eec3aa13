import {
  appendFileSync,
  copyFileSync,
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { scratch } from '../../cli/test/support';
import { asText, dryRun, follow, numbered, withCheckpoint } from './support';

describe('links', () => {
  it('are read once if a glob finds them, and twice if they are named', async () => {
    const { write, path } = scratch();
    const log = write('a.log', 'a\n');
    linkSync(log, path('hard.log'));
    symlinkSync(log, path('soft.log'));
    symlinkSync('.', path('loop'));
    expect(await dryRun([path('**/*.log')])).toMatchObject({ values: ['a'], warnings: [] });
    expect(await dryRun([log, log])).toMatchObject({ values: ['a', 'a'], warnings: [] });
    const warnings = [expect.stringContaining('soft.log is the same file as')];
    expect(await dryRun([log, path('soft.log')])).toMatchObject({ values: ['a', 'a'], warnings });
  });

  it('are followed once, also when the first name goes', async () => {
    const { write, path } = scratch();
    mkdirSync(path('other'));
    linkSync(write('a.log', '1\n'), path('other/b.log'));
    const { sees, stop } = follow('--max-open-files', '1', path('**/*.log'));
    await sees('1');
    write('c.log', 'c\n');
    await sees('1', 'c');
    rmSync(path('a.log'));
    appendFileSync(path('other/b.log'), '2\n');
    await sees('1', 'c', '2');
    expect((await stop()).warnings).toEqual([]);
  });

  it('are followed to where they point, through a rotation there and to a new target', async () => {
    const { write, path } = scratch();
    for (const folder of ['links', 'files']) mkdirSync(path(folder));
    const log = write('files/0.log', '1\n');
    symlinkSync(log, path('links/a.log'));
    const { sees, stop } = follow(path('links/*.log'));
    await sees('1');
    appendFileSync(log, '2\n');
    await sees('1', '2');
    appendFileSync(log, '3\n');
    renameSync(log, `${log}.1`);
    write('files/0.log', '4\n');
    await sees('1', '2', '3', '4');
    rmSync(path('links/a.log'));
    symlinkSync(write('files/1.log', '5\n'), path('links/a.log'));
    await sees('1', '2', '3', '4', '5');
    appendFileSync(path('files/1.log'), '6\n');
    await sees('1', '2', '3', '4', '5', '6');
    expect((await stop()).warnings).toEqual([]);
  });
});

describe('copies', () => {
  it('are sent with a warning in a plain run, and not sent with a checkpoint', async () => {
    const { write, path, resume, values } = await withCheckpoint();
    write('a.log.1', 'a\nb\n');
    write('a.log.1.gz', gzipSync('a\nb\n'));
    const warnings = [expect.stringMatching(/a\.log\.1\.gz begins like .*a\.log\.1,/)];
    expect(await dryRun([path('a.log*')])).toMatchObject({ values: ['a', 'b', 'a', 'b'], warnings });
    expect((await resume(path('a.log*'))).warnings).toEqual([]);
    expect(values()).toEqual(['a', 'b']);
  });

  it('are told from logs that merely begin the same', async () => {
    const { write, path, resume, values } = await withCheckpoint();
    const live = write('a.log', 'header\nfirst generation\n');
    await resume(path('a*'));
    rmSync(live);
    write('a.log.1.gz', gzipSync('header\n2\n'));
    write('a-2.log', 'header\n3\n');
    await resume(path('a*'));
    expect(values().sort()).toEqual(['2', '3', 'first generation', 'header', 'header', 'header']);
  });

  it('are sent after all if they grow apart from their original', async () => {
    const { write, path, resume, values } = await withCheckpoint();
    write('a.log', 'started\n');
    write('a.log.other', 'started\n');
    await resume(path('a*'));
    appendFileSync(path('a.log.other'), 'own line\n');
    await resume(path('a*'));
    expect(values()).toEqual(['started', 'started', 'own line']);
  });

  it.each([2, 2000])(
    'may be shorter than the %i lines that were read before the truncation',
    async (count) => {
      const { write, path } = scratch();
      const lines = numbered(0, count);
      const live = write('a.log', asText(lines));
      const { sees, stop } = follow(path('a.log*'));
      await sees(...lines);
      const copied = readFileSync(live);
      appendFileSync(live, 'after the copy\n');
      await sees(...lines, 'after the copy');
      write('a.log.1.gz', gzipSync(copied));
      write('a.log', 'next\n');
      await sees(...lines, 'after the copy', 'next');
      expect((await stop()).warnings).toEqual([]);
    },
  );

  it('are found for a file in another encoding', async () => {
    const { write, path, resume, values } = await withCheckpoint();
    const utf16 = (text) => Buffer.from(text, 'utf16le');
    const live = write('a.log', utf16('\ufeff1\n'));
    await resume(path('a.log*'));
    appendFileSync(live, utf16('2\n'));
    copyFileSync(live, path('a.log.1'));
    write('a.log', utf16('\ufeff3\n4\n'));
    expect((await resume(path('a.log*'))).warnings).toEqual([]);
    expect(values()).toEqual(['1', '2', '3', '4']);
  });

  it('are waited for while a compressor writes them', async () => {
    const { write, path } = scratch();
    const lines = numbered(0, 20_000);
    const packed = gzipSync(asText(lines));
    const live = write('a.log', asText(lines));
    const { values, stop } = follow(path('*'));
    const arrives = (line) => eventually(() => expect(values().at(-1)).toBe(line));
    await arrives('line 19999');
    renameSync(live, path('a.log.1'));
    write('a.log.1.gz', packed.subarray(0, 20_000));
    write('a.log', 'next\n');
    await arrives('next');
    appendFileSync(path('a.log.1.gz'), packed.subarray(20_000));
    rmSync(path('a.log.1'));
    write('a.log.2.gz', gzipSync('never seen\n'));
    await arrives('never seen');
    expect(await stop()).toMatchObject({ warnings: [], summary: { records: 20_002 } });
  });
});

it('names a file that replaces one with the same beginning', async () => {
  const { write, path } = scratch();
  const { sees, warnings } = follow(write('a.log', '1\n'));
  await sees('1');
  renameSync(write('.draft', '1\n2\n'), path('a.log'));
  await sees('1', '1', '2');
  expect(warnings).toEqual([expect.stringContaining('a.log begins like the file that had its name before')]);
});

it('knows a file under a name that only a later run is given', async () => {
  const { write, path, resume, values } = await withCheckpoint();
  await resume(write('a.log', '1\n'));
  mkdirSync(path('old'));
  renameSync(path('a.log'), path('old/b.txt'));
  appendFileSync(path('old/b.txt'), '2\n');
  await resume(path('old/b.txt'));
  expect(values()).toEqual(['1', '2']);
});

describe('lines that may have been missed', () => {
  it('are reported for a generation that no input matches', async () => {
    const { write, path, resume, values } = await withCheckpoint();
    await resume(write('a.log', '1\n'));
    renameSync(path('a.log'), path('a.log.2'));
    write('a.log.1', '2\n');
    const { warnings } = await resume(write('a.log', '3\n'));
    expect(warnings).toEqual([expect.stringMatching(/a\.log\.1 seems to have been rotated.*not shipped/)]);
    expect(values()).toEqual(['1', '3']);
  });

  it('are reported for a live file that was deleted between runs', async () => {
    const { write, path, resume, checkpoint } = await withCheckpoint();
    await resume(write('a.log', '1\n'));
    rmSync(path('a.log'));
    const { warnings } = follow('--checkpoint', checkpoint, path('a.log'));
    await eventually(() => expect(warnings.at(-1)).toContain('a.log is gone. If it had lines after line 1'));
  });

  it('are reported for a closed file that is written to and deleted at once', async () => {
    const { write, path } = scratch();
    const log = write('a.log', 'a\n');
    const { sees, warnings } = follow('--max-open-files', '1', path('*.log'));
    await sees('a');
    write('b.log', 'b\n');
    await sees('a', 'b');
    appendFileSync(log, 'unseen\n');
    rmSync(log);
    await eventually(() => expect(warnings).toEqual([expect.stringContaining('a.log is gone')]));
  });
});
