import { appendFileSync, renameSync, rmSync } from 'node:fs';
import { Encoder } from '@toondepauw/node-zstd';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { scratch } from '../../cli/test/support';
import { GAP, PARSERS } from '../src/format/container-line';
import { asText, dryRun, follow, numbered, startShipper, withCheckpoint } from './support';

const TIME = '2026-03-01T10:00:00Z';
const LINES = {
  cri: (text) => `${TIME} stdout F ${text}\n`,
  docker: (text) => `${JSON.stringify({ log: `${text}\n`, stream: 'stdout', time: TIME })}\n`,
};

describe.each(['cri', 'docker'])('after a power cut, --format %s', (format) => {
  const line = LINES[format];

  it.each([3, 700, 3_000_000])('loses no line to %i NULs', async (count) => {
    const log = scratch().write('0.log', line('a') + '\0'.repeat(count) + line('b') + line('c'));
    expect((await dryRun(['--format', format, log])).values).toEqual(['a', 'b', 'c']);
  });

  it('loses no line to the one that was cut short', async () => {
    const log = scratch().write(
      '0.log',
      line('a') + line('torn').slice(0, 12) + '\0'.repeat(700) + line('b'),
    );
    const { values, summary } = await dryRun(['--format', format, '--on-error', 'skip', log]);
    expect([values, summary.badLines]).toEqual([['a', 'b'], 1]);
  });
});

it("takes a container's binary output for its lines", async () => {
  const texts = [...Array(100).fill('\x01\x02\x03\x04\xff'.repeat(50)), `a${'\0'.repeat(100)}b`, 'last'];
  const log = scratch().write('0.log', Buffer.from(texts.map(LINES.cri).join(''), 'latin1'));
  const { values } = await dryRun(['--format', 'cri', log]);
  expect([values.length, ...values.slice(-2)]).toEqual([102, ...texts.slice(-2)]);
});

it('looks only a short way for the line that may follow each gap', () => {
  const bytes = Buffer.from(`2026-03-01${GAP}`.repeat(1000));
  let reads = 0;
  const counting = new Proxy(bytes, {
    get(_, at) {
      reads++;
      return bytes[at];
    },
  });
  expect(PARSERS.cri(counting, 0, bytes.length)).toContain('not a CRI log line');
  expect(reads).toBeLessThan(100);
});

it('joins a stack trace across a rotation, also one between two runs', async () => {
  const { write, path, flags, values } = await withCheckpoint();
  const args = [...flags, '-p', '0', '--follow', '--multiline-start', '^E', path('a.log*')];
  write('a.log.20260101', 'E one\nE two\n at a\n');
  write('a.log', ' at b\nE three\n');
  const first = startShipper(args);
  await eventually(() => expect(values()).toEqual(['E one', 'E two\n at a\n at b', 'E three']));
  await first.stop();
  appendFileSync(path('a.log'), 'E four\n');
  renameSync(path('a.log'), path('a.log.20260102'));
  write('a.log', ' at c\n');
  startShipper(args);
  await eventually(() => expect(values().slice(3)).toEqual(['E four\n at c']));
});

describe('zstd', () => {
  const zstd = (text) => new Encoder(3).encodeSync(Buffer.from(text));
  const lines = numbered(0, 60_000);

  it('is unpacked, in any number of frames', async () => {
    const skipped = Buffer.from('502a4d180400000001020304', 'hex');
    const log = scratch().write(
      'a.zst',
      Buffer.concat([skipped, zstd(asText(lines)), skipped, zstd('a\n'), zstd('b')]),
    );
    expect((await dryRun([log])).values).toEqual([...lines, 'a', 'b']);
  });

  it('says so if its window is too large', async () => {
    const { summary } = await dryRun([
      scratch().write('a.zst', Buffer.from('28b52ffd00a8110000610a', 'hex')),
    ]);
    expect(summary.error).toContain('--long=31');
  });

  it('gives its whole lines if it is truncated, and fails', async () => {
    const { values, summary } = await dryRun([
      scratch().write('a.zst', zstd(asText(lines)).subarray(0, -50)),
    ]);
    expect(summary.error).toContain('the zstd data is truncated');
    expect([values.length > 0, values]).toEqual([true, lines.slice(0, values.length)]);
  });

  it('supplies what was unread of a rotated file', async () => {
    const { write, path, resume, values } = await withCheckpoint();
    await resume('-p', '0', write('a.log', 'a\nb\n'));
    write('a.log.1.zst', zstd('a\nb\nc\n'));
    rmSync(path('a.log'));
    write('a.log', 'd\n');
    await resume('-p', '0', path('a.log*'));
    expect(values()).toEqual(['a', 'b', 'c', 'd']);
  });

  it('is not sent again while following, but one that was never seen is', async () => {
    const { write, path } = scratch();
    write('a.log.1', 'a\nb\n');
    const { sees } = follow(path('a.log*'));
    await sees('a', 'b');
    write('a.log.1.zst', zstd('a\nb\n'));
    rmSync(path('a.log.1'));
    write('a.log.2.zst', zstd('c\n'));
    await sees('a', 'b', 'c');
  });
});
