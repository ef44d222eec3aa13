import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { describe, expect, it } from 'vitest';
import { runCli, scratch } from '../../cli/test/support';
import { decode } from '../src/text/decode';
import { asText, dryRun, numbered } from './support';

const noise = Buffer.concat(numbered(0, 100).map((text) => createHash('sha256').update(text).digest()));
const bytes = (text) => Buffer.from(text, 'latin1');

async function decoded(content, encoding = undefined) {
  async function* blocks() {
    yield Buffer.from(content);
  }
  const parts = [];
  for await (const block of decode(blocks(), encoding)) parts.push(block);
  return Buffer.concat(parts);
}

it('keeps everything in a line byte for byte, and counts blank lines', async () => {
  const path = scratch().write(
    'a.log',
    bytes(' a \t\nsame\nsame\n\n \t\r\nx\ry\r\r\nnul\0\ncaf\xe9\n\xef\xbb\xbfjoined'),
  );
  const { values, summary } = await dryRun([path]);
  const latin = { base64: bytes('caf\xe9').toString('base64') };
  expect(values).toEqual([' a \t', 'same', 'same', 'x\ry\r', 'nul\0', latin, 'joined']);
  expect(summary).toMatchObject({ lines: 9, blankLines: 2, records: 7 });
});

it('reads files in the order given, and a glob in the order of its numbers', async () => {
  const { write, path, folder } = scratch();
  mkdirSync(path('old.log'));
  for (const name of ['10.log', '9.log', 'été 1.txt', 'a[1].txt', 'a1.txt']) write(name, name);
  const { values } = await dryRun([
    path('été 1.txt'),
    `${folder}/*.log`,
    write('empty', ''),
    path('a[1].txt'),
  ]);
  expect(values).toEqual(['été 1.txt', '9.log', '10.log', 'a[1].txt']);
});

it('reads a named pipe, and gzip on standard input', async () => {
  const pipe = scratch().path('pipe');
  execFileSync('mkfifo', [pipe]);
  const lines = numbered(0, 30_000);
  const [{ values }] = await Promise.all([dryRun([pipe]), writeFile(pipe, asText(lines))]);
  expect(values).toEqual(lines);
  const { stdout } = await runCli(['produce', '--dry-run'], { input: gzipSync('a\r\nb') });
  expect(stdout).toBe('{"key":null,"value":"a"}\n{"key":null,"value":"b"}\n');
});

describe('encodings', () => {
  it.each([
    ['windows-1252', '€ “café”\n'],
    ['shift_jis', 'ログ 表\n'],
    ['utf-16be', 'no mark 😀\n'],
  ])('converts %s', async (encoding, text) => {
    expect(String(await decoded(iconv.encode(text, encoding), encoding))).toBe(text);
  });

  it('trusts a byte order mark over --encoding', async () => {
    expect(String(await decoded('\ufeffé\n', 'latin1'))).toBe('\ufeffé\n');
  });

  it('reports a line that is not in the named encoding', async () => {
    const path = scratch().write('a.log', bytes('ok\nbad \x81\n'));
    const { values, summary } = await dryRun(['--encoding', 'windows-1252', path]);
    expect(values).toEqual(['ok']);
    expect(summary.error).toContain('a.log:2: has bytes that mean nothing in windows-1252');
  });
});

describe('what is not lines of text', () => {
  it.each([
    ['UTF-16LE', iconv.encode('hello\nworld\n', 'utf-16le'), 'pass --encoding utf-16le'],
    ['UTF-16BE', iconv.encode('hi', 'utf-16be'), 'pass --encoding utf-16be'],
    [
      'Chinese UTF-16',
      iconv.encode('服务器已经启动上线\n连接失败请重试\n', 'utf-16le'),
      'pass --encoding utf-16le',
    ],
    [
      'Russian UTF-16',
      iconv.encode('Ошибка соединения\r\nПовтор\r\n', 'utf-16be'),
      'pass --encoding utf-16be',
    ],
    ['UTF-32', iconv.encode('hello\n', 'utf-32le'), 'pass --encoding utf-32le'],
    [
      'half a character',
      iconv.encode('\ufeffa\nb', 'utf-16le').subarray(0, -1),
      'ends inside a utf-16le character',
    ],
    ['zip', bytes('PK\x03\x04\n'), 'a zip archive'],
    ['bzip2', bytes('BZh91AY&SY\n'), 'bzcat FILE | millrace produce'],
    ['xz', bytes('\xfd7zXZ\0\n'), 'xz data'],
    ['zstd', bytes('\x28\xb5\x2f\xfd\n'), 'zstd data is'],
    ['tar.gz', gzipSync(`${'a.log'.padEnd(257, '\0')}ustar\0`), 'a tar archive'],
    ['noise', noise, 'binary data'],
    ['bare CR', 'a\rb\r', 'bare carriage return'],
    ['text after gzip', Buffer.concat([gzipSync('a\n'), bytes('more\n')]), 'damaged'],
    [
      'gzip after padding',
      Buffer.concat([gzipSync('a\n'), Buffer.alloc(9), gzipSync('b\n')]),
      'other data follows',
    ],
  ])('names %s', async (_, content, message) => {
    await expect(decoded(content)).rejects.toThrow(message);
  });

  it.each([
    ['NULs left by a crash', bytes(`caf\xe9\n${'\0'.repeat(500)}\nnext\n`)],
    ['control characters as separators', bytes('8=FIX\x019=5\x01caf\xe9\x1f\x1b[0m\n')],
    ['a NUL before each line end', Buffer.from('café!\0\nok\0\n')],
    ['a word that begins like bzip2', bytes('BZh is a name\n')],
  ])('lets %s pass', async (_, content) => {
    expect(await decoded(content)).toEqual(content);
  });

  it('sends anything but an archive when told the encoding', async () => {
    expect(await decoded(noise, 'utf-8')).toEqual(noise);
  });

  it('skips the hole that truncation leaves, and padding after gzip', async () => {
    expect(String(await decoded(`${'\0'.repeat(100_000)}a\n`))).toBe('a\n');
    expect(String(await decoded(Buffer.concat([gzipSync('a\n'), Buffer.alloc(40_000)])))).toBe('a\n');
  });

  it('ships the whole lines of a truncated gzip, and then fails', async () => {
    const lines = numbered(0, 50_000);
    const { write } = scratch();
    const paths = [write('a.gz', gzipSync(asText(lines)).subarray(0, 60_000)), write('next.log', 'next')];
    const { values, summary } = await dryRun(paths);
    expect(values.length).toBeGreaterThan(20_000);
    expect(values).toEqual(lines.slice(0, values.length));
    expect(summary.error).toContain('a.gz: the gzip data is truncated');
  });

  it('ships nothing of a damaged gzip, and with --on-error skip goes on but still fails', async () => {
    const { write } = scratch();
    const damaged = gzipSync(asText(numbered(0, 50_000)), { level: 0 });
    damaged[100] ^= 1;
    const { values, summary, warnings } = await dryRun([
      '--on-error',
      'skip',
      write('a.gz', damaged),
      write('b', 'b'),
    ]);
    expect(values).toEqual(['b']);
    expect(warnings).toEqual([expect.stringContaining('a.gz: the gzip data is damaged')]);
    expect(summary).toMatchObject({ outcome: 'failed', failedFiles: 1 });
  });
});
