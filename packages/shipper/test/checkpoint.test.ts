import {
  appendFileSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { gzipSync } from 'node:zlib';
import { lock } from '@millrace/file-lock';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { scratch } from '../../cli/test/support';
import { asText, numbered, shipNow, startShipper, withCheckpoint } from './support';

it('sends only what is new, and keeps to one topic', async () => {
  const { write, resume, values, broker, checkpoint } = await withCheckpoint();
  const paths = [write('a.log', 'a\n'), write('b.gz', gzipSync('b\n'))];
  await resume(...paths, paths[0]);
  appendFileSync(paths[0], 'c\n');
  appendFileSync(paths[1], gzipSync('d\n'));
  await resume(...paths);
  expect((await resume(...paths)).summary).toMatchObject({ outcome: 'finished', files: 0 });
  expect(values()).toEqual(['a', 'b', 'c', 'd']);
  const other = shipNow(['-b', broker.address, '-t', 'other', '--checkpoint', checkpoint, ...paths]);
  await expect(other).rejects.toThrow('is for the topic "logs"');
});

it('serves another topic if it has shipped nothing', async () => {
  const { write, resume, values, broker, checkpoint } = await withCheckpoint();
  const path = write('a.log', '');
  await shipNow(['-b', broker.address, '-t', 'typo', '--checkpoint', checkpoint, path]);
  appendFileSync(path, 'a\n');
  await resume(path);
  expect(values()).toEqual(['a']);
});

it('resumes at the bad line that stopped it', async () => {
  const { write, resume, values } = await withCheckpoint();
  const path = write('a', '{"id":1}\n{\n{"id":2}\n');
  await resume('--key-field', 'id', path);
  const { warnings } = await resume('--key-field', 'id', '--on-error', 'skip', path);
  expect(warnings).toEqual([expect.stringContaining(`${path}:2: `)]);
  expect(values()).toEqual(['{"id":1}', '{"id":2}']);
});

it.each([[[]], [['--unordered']]])('repeats nothing after a clean stop %j', async (mode) => {
  const { write, flags, values } = await withCheckpoint();
  const lines = numbered(0, 30_000);
  const args = [...flags, ...mode, '--threads', '2', write('a', asText(lines))];
  const first = startShipper(args, { chunkBytes: 500, windowBytes: 4000 });
  await eventually(() => expect(first.totals.records).toBeGreaterThan(500));
  expect((await first.stop()).summary.outcome).toBe('interrupted');
  await shipNow(args);
  expect(values().sort()).toEqual(lines.sort());
});

it('records nothing that is not acknowledged, and reads no further than its window', async () => {
  const { write, flags, broker, saved, values } = await withCheckpoint();
  const shipper = startShipper([...flags, write('a', asText(numbered(100_000, 200_000)))], {
    chunkBytes: 600,
    windowBytes: 6000,
  });
  await eventually(() => expect(saved()[0].offset).toBeGreaterThan(0));
  broker.faults.pause();
  const stored = values().length;
  await eventually(() => expect(shipper.totals.bytes - saved()[0].offset).toBeGreaterThan(6000 - 620));
  expect(shipper.totals.bytes - saved()[0].offset).toBeLessThanOrEqual(6000);
  expect(saved()[0].lines).toBeLessThanOrEqual(stored);

  // Later batches succeed, but the checkpoint must not pass the one that is lost.
  broker.faults.failProduce({ error: 'INVALID_RECORD' });
  broker.faults.resume();
  expect((await shipper.done).summary.outcome).toBe('failed');
  const { lines } = saved()[0];
  expect(values().slice(0, lines)).toEqual(numbered(100_000, 100_000 + lines));
});

describe('a file is known by identity and content', () => {
  const filler = 'x'.repeat(9000);
  const old = [filler, 'old', filler];

  it.each([
    ['rewritten in place, alike at both ends', [filler, 'new', filler, 'more'], () => {}],
    ['replaced by one that begins the same', [...old, 'more'], (path) => rmSync(path)],
  ])('so one that was %s starts afresh', async (_, lines, before) => {
    const { write, resume, values, saved } = await withCheckpoint();
    const path = write('a.log', asText(old));
    await resume(path);
    before(path);
    const { warnings } = await resume(write('a.log', asText(lines)));
    expect(values()).toEqual([...old, ...lines]);
    expect(warnings).toEqual([expect.stringContaining('read from its start')]);
    expect(saved()).toHaveLength(1);
  });

  it.each([
    ['renamed', (path) => renameSync(path, `${path}.1`)],
    ['copied and truncated', (path) => copyFileSync(path, `${path}.1`)],
    [
      'compressed',
      (path) => {
        appendFileSync(`${path}.1.gz`, gzipSync(readFileSync(path)));
        rmSync(path);
      },
    ],
  ])('so one that was %s between runs is finished first', async (_, rotate) => {
    const { write, resume, values } = await withCheckpoint();
    const path = write('a.log', 'one\n');
    await resume(path);
    appendFileSync(path, 'two\n');
    rotate(path);
    write('a.log', 'three\n');
    await resume(path);
    await resume(`${path}*`);
    expect(values()).toEqual(['one', 'two', 'three']);
  });
});

describe('the lock', () => {
  it('keeps a second shipper out', async () => {
    const { write, flags, resume, values, folder } = await withCheckpoint();
    const path = write('a.log', 'a\n');
    const first = startShipper([...flags, '--follow', path]);
    await eventually(() => expect(values()).toEqual(['a']));
    await expect(resume(path)).rejects.toThrow('Another shipper is using the checkpoint');
    await first.stop();
    expect(readdirSync(folder).sort()).toEqual(['a.log', 'checkpoint']);
  });

  it('goes to at most one of many, also under a path too long for a socket', async () => {
    const folder = scratch().path('d'.repeat(150));
    mkdirSync(folder);
    const holders = (await Promise.all([1, 2, 3, 4].map(() => lock(`${folder}/c`)))).filter(Boolean);
    expect(holders.length).toBeLessThanOrEqual(1);
    holders[0]?.();
    const releases = [await lock(`${folder}/c`), await lock(`${folder}/other`)];
    expect(await lock(`${folder}/c`)).toBeUndefined();
    for (const release of releases) release();
  });
});
