// A log is copied and truncated inside a line, while the shipper is down.
import { execFileSync } from 'node:child_process';
import { appendFileSync, copyFileSync, readFileSync, truncateSync, utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect, it, onTestFinished, vi } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { startShipper, withCheckpoint } from './support';

/** A log that has had these texts, each copied and truncated before the next, while a shipper ran that has stopped. */
async function stoppedAfter(...texts) {
  const { write, path, flags, values, saved } = await withCheckpoint();
  const log = write('a.log', '');
  const start = () => startShipper([...flags, '--follow', path('a.log*')]);
  let copies = 0;
  const nextName = () => `a.log.${9 - copies++}`;
  /** A file system's clock is coarse, so each step is given a time of its own. */
  async function append(text) {
    await sleep(15);
    appendFileSync(log, text);
    await sleep(15);
  }
  function copy() {
    const name = path(nextName());
    copyFileSync(log, name);
    return name;
  }
  function rotate() {
    const name = copy();
    truncateSync(log);
    return name;
  }
  const shipper = start();
  for (const [index, text] of texts.entries()) {
    if (index > 0) rotate();
    await eventually(() => expect(saved()).toHaveLength(index + 1));
    await append(text);
    if (text) await eventually(() => expect(saved()[index].preview).not.toEqual([]));
  }
  await shipper.stop();
  const sees = (...lines) => eventually(() => expect(values()).toEqual(lines));
  return { write, log, start, append, copy, rotate, nextName, sees, values, saved };
}

/** A file without a whole line is taken for an unfinished copy until it has been still for 5 s. */
function letPass(ms) {
  const { now } = Date;
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
}

it.each(['(', ' and more '])(
  'puts the piece "%s" in its place, before later files are read',
  async (piece) => {
    const { start, append, rotate, sees } = await stoppedAfter('one\ntw', '');
    await append(piece);
    rotate();
    await append('o\nthree\n');
    letPass(2500);
    start();
    await sees('one', `tw${piece}o`, 'three');
  },
);

it.each(['one\ntw', 'tw'])('completes %j after the first rotation of a log that was empty', async (text) => {
  const { start, append, rotate, sees } = await stoppedAfter('');
  await append(text);
  rotate();
  await append('o\n');
  letPass(5000);
  start();
  await sees(...`${text}o`.split('\n'));
});

it.each([
  ['plain', () => {}],
  ['compressed', (copy) => execFileSync('gzip', [copy])],
])('keeps a %s piece, though the live file has just the same text', async (_, compress) => {
  const { start, append, rotate, sees } = await stoppedAfter('one\n1', '0');
  const copy = rotate();
  await append('0');
  compress(copy);
  letPass(5000);
  start();
  await sleep(500);
  await append('\n');
  await sees('one', '100');
});

it('does not join a piece to the file that it was copied from without a truncation', async () => {
  const { start, append, copy, values } = await stoppedAfter('on');
  copy();
  await append('e\n');
  letPass(5000);
  start();
  await eventually(() => expect(values()).toContain('one'));
});

it('skips the copy of a piece if the live file has not changed since', async () => {
  const { start, append, copy, sees, saved } = await stoppedAfter('on');
  copy();
  letPass(5000);
  start();
  await eventually(() => expect(saved().map(({ copyOf }) => copyOf !== null)).toEqual([false, true]));
  await append('e\n');
  await sees('one');
});

it('awaits a copy that is out of sight at the start', async () => {
  const { write, log, start, append, nextName, sees } = await stoppedAfter('one\ntw', '');
  await append('o\nthr');
  const packed = gzipSync(readFileSync(log));
  truncateSync(log);
  await append('ee\n');
  start();
  await sleep(500);
  write(`${nextName()}.gz`, packed);
  await sees('one', 'two', 'three');
});

it.each(['in the next run', 'before it'])(
  'reads a copy with a late time first, though the live file is rotated %s',
  async (when) => {
    const { start, append, rotate, sees } = await stoppedAfter('one\ntw', '');
    await append('o');
    const piece = rotate();
    await append('\nthr');
    // This run sees the live file's text, and waits for the piece.
    const shipper = start();
    await sleep(300);
    if (when === 'before it') await shipper.stop();
    utimesSync(piece, new Date(), new Date());
    await append('e');
    rotate();
    await append('e\n');
    letPass(5000);
    if (when === 'before it') start();
    await sees('one', 'two', 'three');
  },
);
