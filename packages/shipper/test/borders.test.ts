import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, it } from 'vitest';
import { scratch } from '../../cli/test/support';
import { systemClock } from '../src/clock';
import { createChunker } from '../src/format/chunker';
import { decode } from '../src/text/decode';
import { asText, dryRun, logsBroker, numbered, shipNow } from './support';

const seed = 6;

const line = fc.string({ unit: fc.constantFrom('a', 'E', ' ', '\t', 'é', '李', '😀', '上'), maxLength: 9 });

const FORMS = {
  plain: (text) => Buffer.from(text),
  marked: (text) => Buffer.from(`\ufeff${text}`),
  gzip: (text) => gzipSync(text),
  members(text) {
    const bytes = Buffer.from(text);
    return Buffer.concat([bytes.subarray(0, 5), bytes.subarray(5)].map((part) => gzipSync(part)));
  },
  ...Object.fromEntries(
    ['utf-16le', 'utf-16be', 'utf-32le'].map((name) => [name, (text) => iconv.encode(`\ufeff${text}`, name)]),
  ),
};

const file = fc.record({
  lines: fc.array(line, { maxLength: 25, size: 'max' }),
  ending: fc.constantFrom('\n', '\r\n'),
  endsLine: fc.boolean(),
  form: fc.constantFrom(...Object.keys(FORMS)),
});

const textOf = ({ lines, ending, endsLine }) => lines.join(ending) + (endsLine ? ending : '');
const isBlank = (text) => /^[ \t]*$/.test(text);

function eventsOf(lines) {
  const events = [];
  for (const text of lines) {
    if (text.startsWith('E') || (events.length === 0 && !isBlank(text))) events.push([text]);
    else events.at(-1)?.push(text);
  }
  return events.map((event) => event.slice(0, event.findLastIndex((text) => !isBlank(text)) + 1).join('\n'));
}

function* slices(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

it('makes the same records for any chunk size, thread count, line end and form of file', async () => {
  const { write } = scratch();
  const chunkBytes = fc.oneof(fc.integer({ min: 1, max: 7 }), fc.integer({ min: 8, max: 400 }));
  const files = fc.array(file, { minLength: 8, maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(
      files,
      chunkBytes,
      fc.integer({ min: 1, max: 3 }),
      fc.boolean(),
      async (files, chunkBytes, threads, joins) => {
        const paths = files.map((file, index) => write(`${index}.log`, FORMS[file.form](textOf(file))));
        const flags = ['--threads', `${threads}`, ...(joins ? ['--multiline-start', '^E'] : [])];
        const { values, summary } = await dryRun([...flags, ...paths], { chunkBytes });
        expect(summary.error).toBeNull();
        expect(values).toEqual(
          files.flatMap(({ lines }) => (joins ? eventsOf(lines) : lines.filter((text) => !isBlank(text)))),
        );
        expect(summary.lines - summary.blankLines).toBe(values.flatMap((value) => value.split('\n')).length);
      },
    ),
    { seed, numRuns: 20, endOnFailure: true },
  );
});

it('decodes the same text wherever reads end and pause', async () => {
  await fc.assert(
    fc.asyncProperty(file, fc.integer({ min: 1, max: 9 }), async (file, size) => {
      async function* blocks() {
        for (const slice of slices(FORMS[file.form](textOf(file)), size)) {
          const block = Buffer.from(slice);
          yield block;
          // A reader reuses its block.
          block.fill('?');
          yield Buffer.alloc(0);
        }
      }
      const parts = [];
      for await (const block of decode(blocks(), undefined)) parts.push(Buffer.from(block));
      expect(String(Buffer.concat(parts)).replace(/^\ufeff/, '')).toBe(textOf(file));
    }),
    { seed, numRuns: 200 },
  );
});

it('cuts only between records, loses no byte, and holds a bounded amount', () => {
  const long = fc.tuple(fc.constantFrom('E', 'x'), fc.constantFrom(0, 3000, 20_000));
  const lines = fc.array(
    long.map(([first, length]) => first + '.'.repeat(length)),
    { maxLength: 12, size: 'max' },
  );
  fc.assert(
    fc.property(lines, fc.integer({ min: 500, max: 9000 }), fc.boolean(), (lines, size, joins) => {
      const text = Buffer.from(lines.join('\n'));
      const chunker = createChunker({ maxLineBytes: 10, eventStart: joins ? /^E/ : undefined }, systemClock);
      const records = [];
      for (const piece of [
        ...[...slices(text, size)].flatMap((slice) => chunker.push(slice)),
        ...chunker.end(),
      ]) {
        const bytes = piece.kind === 'whole' ? Buffer.concat(piece.parts) : piece.bytes;
        expect(bytes.length).toBeLessThan(17_000 + size);
        if (piece.kind === 'whole' || piece.isFirst) records.push('');
        records[records.length - 1] += bytes;
      }
      expect(records.join('')).toBe(String(text));
      for (const record of records.slice(0, -1)) expect(record.at(-1)).toBe('\n');
      if (joins) for (const record of records.slice(1)) expect(record[0]).toBe('E');
    }),
    { seed, numRuns: 300 },
  );
});

it('gives each partition the same lines in file order, however the work is divided', async () => {
  const { write } = scratch();
  const lines = numbered(0, 7000).map((text, index) => (index % 3 ? text : `${text} user=${index % 50}`));
  const transform = write(
    'uneven.mjs',
    `export default async (line) => {
      if (line.endsWith('00')) await new Promise((resolve) => setTimeout(resolve, Math.random() * 5));
      return { value: line };
    };`,
  );
  const placements = [];
  for (const [threads, chunkBytes, content, flags] of [
    [1, undefined, asText(lines), []],
    [3, 700, asText(lines).replaceAll('\n', '\r\n'), []],
    [2, 1500, gzipSync(asText(lines)), ['--transform', transform]],
  ]) {
    const { broker, to } = await logsBroker({ partitions: 4 });
    const path = write('app.log', content);
    await shipNow([...to, ...flags, '--key-regex', 'user=(\\d+)', '--threads', `${threads}`, path], {
      chunkBytes,
    });
    placements.push(
      broker.records('logs').map(({ partition, value }) => [partition, Number(String(value).split(' ')[1])]),
    );
  }
  expect(placements[0]).toHaveLength(lines.length);
  expect(placements[0]).toEqual(placements[0].toSorted((a, b) => a[0] - b[0] || a[1] - b[1]));
  expect(
    placements[0].filter(([partition, index]) => index % 3 && partition !== Math.floor(index / 1000) % 4),
  ).toEqual([]);
  expect(placements[1]).toEqual(placements[0]);
  expect(placements[2]).toEqual(placements[0]);
});

it.each([
  [1, undefined, '\n'],
  [3, 2500, '\r\n'],
])(
  'places plain lines by their numbers, blank and bad ones counted (%d threads)',
  async (threads, chunkBytes, ending) => {
    const lines = numbered(0, 9000).map((text, index) => (index % 7 === 5 || index % 1000 > 990 ? '' : text));
    const overlong = [1500, 4001];
    lines[overlong[0]] = 'x'.repeat(3000);
    lines[overlong[1]] = 'x'.repeat(70_000);
    const { broker, to } = await logsBroker({ partitions: 4 });
    const flags = [
      '-H',
      'a=b',
      '-X',
      'message.max.bytes=2000',
      '--on-error',
      'skip',
      '--threads',
      `${threads}`,
    ];
    const { warnings } = await shipNow([...to, ...flags, scratch().write('a', lines.join(ending))], {
      chunkBytes,
    });
    const expected = lines
      .map((text, index) => `${Math.floor(index / 1000) % 4} a,b ${text}`)
      .filter((_, index) => lines[index] !== '' && !overlong.includes(index))
      .sort((a, b) => a.charCodeAt(0) - b.charCodeAt(0));
    const found = broker
      .records('logs')
      .map(({ partition, headers, value }) => `${partition} ${headers} ${value}`);
    expect(found).toEqual(expected);
    expect(warnings).toEqual(overlong.map((index) => expect.stringContaining(`:${index + 1}: longer than`)));
  },
);
