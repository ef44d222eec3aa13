import {
  appendFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { hostname } from 'node:os';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { runCli, scratch } from '../../cli/test/support';
import { systemClock } from '../src/clock';
import { createChunker } from '../src/format/chunker';
import { asText, dryRun, logsBroker, shipNow, startShipper, withAgent } from './support';

const TIME = '2026-03-01T10:00:00.123456789Z';
const MS = Date.UTC(2026, 2, 1, 10, 0, 0, 123);

const WRITERS = {
  cri: (stream, tag, content, time = TIME) => `${time} ${stream} ${tag} ${content}`,
  docker: (stream, tag, content, time = TIME) =>
    JSON.stringify({ log: tag === 'F' ? `${content}\n` : content, stream, time }),
};
const { cri } = WRITERS;

function podLog(lines) {
  const { path, write } = scratch();
  const folder = 'shop_web-7d9_0a1b-2c/nginx';
  mkdirSync(path(folder), { recursive: true });
  return { path, write, file: write(`${folder}/0.log`, asText(lines)) };
}
const kubernetes = { namespace: 'shop', pod: 'web-7d9', uid: '0a1b-2c', container: 'nginx' };

it('joins pieces and events for each stream, wherever chunks end and however streams interleave', async () => {
  const { write } = scratch();
  const word = fc
    .string({ unit: fc.constantFrom('a', ' ', 'é', '"', '\\', 'P'), maxLength: 4 })
    .map((text) => `${text}.`);
  const event = fc.tuple(word, fc.array(fc.oneof(word, fc.constant('')), { maxLength: 2 }), word);
  const events = fc.array(
    event.map(([first, middle, last]) => [`EV${first}`, ...middle, last]),
    { maxLength: 5 },
  );
  await fc.assert(
    fc.asyncProperty(
      fc.record({
        format: fc.constantFrom('cri', 'docker'),
        written: fc.tuple(events, events),
        joinsEvents: fc.boolean(),
        ending: fc.constantFrom('\n', '\r\n'),
        chunkBytes: fc.integer({ min: 1, max: 500 }),
        choices: fc.infiniteStream(fc.nat(5)),
      }),
      async ({ format, written, joinsEvents, ending, chunkBytes, choices }) => {
        const choose = () => choices.next().value;
        const queues = ['stdout', 'stderr'].map((stream, index) =>
          written[index].flat().flatMap((line) => {
            const pieces = line.match(new RegExp(`.{1,${1 + choose()}}`, 'g')) ?? [''];
            if (choose() === 0) pieces.push('');
            return pieces.map((piece, at) =>
              WRITERS[format](stream, at === pieces.length - 1 ? 'F' : 'P', piece),
            );
          }),
        );
        let text = '';
        while (queues.some((queue) => queue.length > 0))
          text += queues[choose() % 2].splice(0, 1).map((line) => line + ending);
        const flags = [
          '--format',
          format,
          '--source',
          'json',
          '--threads',
          '1',
          ...(joinsEvents ? ['--multiline-start', '^EV'] : []),
        ];
        const { values, summary } = await dryRun([...flags, write('a.log', text)], { chunkBytes });
        expect(summary).toMatchObject({ error: null, bytes: Buffer.byteLength(text) });
        const records = values.map((value) => JSON.parse(value));
        ['stdout', 'stderr'].forEach((stream, index) => {
          const expected = joinsEvents
            ? written[index].map((lines) => lines.join('\n'))
            : written[index].flat().filter(Boolean);
          expect(records.filter((record) => record.stream === stream).map(({ message }) => message)).toEqual(
            expected,
          );
        });
      },
    ),
    { seed: 13, numRuns: 120, endOnFailure: true },
  );
});

describe.each(['cri', 'docker'])('--format %s', (format) => {
  const line = WRITERS[format];

  it("gives the record the log's time, and the content without its line end", async () => {
    const { broker, to } = await logsBroker({ partitions: 1 });
    const lines = [
      line('stdout', 'F', ' a "b"\r'),
      line('stderr', 'F', ''),
      line('stdout', 'F', 'c', '2026-03-01T12:00:01+02:00'),
    ];
    const { summary } = await shipNow([...to, '--format', format, podLog(lines).file]);
    expect(broker.records('logs').map(({ value, timestamp }) => [String(value), timestamp])).toEqual([
      [' a "b"', MS],
      ['c', MS + 877],
    ]);
    expect(summary).toMatchObject({ lines: 3, blankLines: 1 });
  });

  it('names the other format, and keeps just the lines of a bad record', async () => {
    const other = format === 'cri' ? 'docker' : 'cri';
    const lines = [
      WRITERS[other]('stdout', 'F', 'a'),
      line('stdout', 'P', '{"id"'),
      line('stderr', 'F', '{"id":1}'),
      line('stdout', 'F', ':'),
      line('stdout', 'F', '{"id":2}', '2026-13-01T10:00:00Z'),
    ];
    const { file, path } = podLog(lines);
    const { warnings, values } = await dryRun([
      '--format',
      format,
      '--key-field',
      'id',
      '--rejects',
      path('bad'),
      file,
    ]);
    expect(values).toEqual(['{"id":1}']);
    expect(warnings).toEqual(
      [`:1: not a.*--format ${other}`, ':2: not valid JSON', ':5: its time'].map((text) =>
        expect.stringMatching(text),
      ),
    );
    expect(readFileSync(path('bad'), 'utf8')).toBe(asText(lines.toSpliced(2, 1)));
  });
});

describe('--source', () => {
  it('wraps the value in JSON, after the key is taken, and keeps bytes that are not UTF-8', async () => {
    const { file } = podLog([cri('stderr', 'F', 'k|"é"\t\\\u0001')]);
    const offset = readFileSync(file).length;
    appendFileSync(file, Buffer.from(`${cri('stdout', 'F', '\xe9')}\n`, 'latin1'));
    const { records } = await dryRun(['--format', 'cri', '--source', 'json', '-K', '|', file]);
    const shared = { file, host: hostname(), time: TIME, kubernetes };
    expect(records.map(({ key, value }) => [key, JSON.parse(value)])).toEqual([
      ['k', { ...shared, message: '"é"\t\\\u0001', offset: 0, stream: 'stderr' }],
      [null, { ...shared, message: '\ufffd', messageBase64: '6Q==', offset, stream: 'stdout' }],
    ]);
  });

  it('puts the same facts in headers, also through a link, and shows them to a transform', async () => {
    const { file, path, write } = podLog([cri('stdout', 'F', 'a')]);
    symlinkSync(file, path('link.log'));
    const transform = write('t.mjs', 'export default (_, facts) => JSON.stringify(facts);');
    const flags = ['--format', 'cri', '--source', 'headers', '-H', 'a=b', '--transform', transform];
    const [{ value, headers, timestamp }] = (await dryRun([...flags, path('link.log')])).records;
    const facts = { file: path('link.log'), host: hostname(), time: TIME, stream: 'stdout' };
    expect(JSON.parse(value)).toEqual({ ...facts, offset: 0, kubernetes });
    const names = Object.fromEntries(
      Object.entries(kubernetes).map(([name, text]) => [`kubernetes.${name}`, text]),
    );
    expect(Object.fromEntries(headers)).toEqual({ a: 'b', ...facts, offset: '0', ...names });
    expect(timestamp).toBe(MS);
  });

  it('gives plain lines their file, offset and host', async () => {
    const file = scratch().write('a "b".log', 'x\ny\n');
    const { values } = await dryRun(['--source', 'json', file]);
    expect(JSON.parse(values[1])).toEqual({ message: 'y', file, offset: 2, host: hostname() });
  });
});

describe('a line that does not end', () => {
  it('is sent in parts that fit, with nothing lost', async () => {
    const pieces = Array.from({ length: 40 }, (_, index) => `${index}`.padEnd(500, '.'));
    const { file } = podLog(pieces.map((piece, index) => cri('stdout', index < 39 ? 'P' : 'F', piece)));
    const flags = ['--format', 'cri', '--source', 'json', '-X', 'message.max.bytes=8000'];
    const { values, warnings } = await dryRun([...flags, file], { chunkBytes: 700 });
    const records = values.map((value) => JSON.parse(value));
    expect(records.map(({ message }) => message).join('')).toBe(pieces.join(''));
    expect(records.map(({ partial }) => partial)).toEqual([true, true, true, true, undefined]);
    expect(warnings).toEqual([expect.stringContaining(':1: the rest of this line')]);
  });

  const textOf = (pieces) => pieces.map(({ parts }) => Buffer.concat(parts)).join('');

  it("is given up at its time, while the other stream's newer line waits on", () => {
    const chunker = createChunker({ container: 'cri', maxLineBytes: 1000 }, systemClock);
    const first = asText([cri('stderr', 'P', 'a'), cri('stdout', 'F', 'b')]);
    expect(chunker.push(Buffer.from(first))).toEqual([]);
    const { releaseAtMs } = chunker;
    expect(chunker.push(Buffer.from(asText([cri('stdout', 'P', 'c')])))).toEqual([]);
    expect(chunker.release(releaseAtMs - 1)).toEqual([]);
    expect(textOf(chunker.release(releaseAtMs))).toBe(first);
    expect(chunker.releaseAtMs).toBeGreaterThan(releaseAtMs);
  });

  it('holds back a bounded amount, also if the streams always overlap', () => {
    const chunker = createChunker({ container: 'cri', maxLineBytes: 1000 }, systemClock);
    const round = asText([
      cri('stdout', 'F', 'a'),
      cri('stdout', 'P', 'b'),
      cri('stderr', 'F', 'c'),
      cri('stderr', 'P', 'd'),
    ]);
    let heldBytes = 0;
    for (let count = 0; count < 1000; count++) {
      heldBytes += round.length - textOf(chunker.push(Buffer.from(round))).length;
      expect(heldBytes).toBeLessThan(21_000);
    }
  });

  it('is joined across a restart, and nothing is repeated', async () => {
    const { values, to } = await logsBroker({ partitions: 1 });
    const { file, path } = podLog([
      cri('stdout', 'F', 'a'),
      cri('stdout', 'P', 'b'),
      cri('stderr', 'F', 'c'),
    ]);
    const args = [...to, '--format', 'cri', '--follow', '--checkpoint', path('checkpoint'), file];
    const first = startShipper(args);
    // Not through the broker, whose answer could take longer than a piece waits.
    await eventually(() => expect(first.totals.lines).toBeGreaterThan(0));
    await first.stop();
    appendFileSync(file, asText([cri('stdout', 'F', 'd')]));
    startShipper(args);
    await eventually(() => expect(values()).toEqual(['a', 'bd', 'c']));
  });
});

it('stops for a bad line at a place from which a later run reads whole records', async () => {
  const { values, to } = await logsBroker({ partitions: 1 });
  const { file, path } = podLog([
    cri('stdout', 'F', '{}'),
    cri('stdout', 'P', '{"a"'),
    cri('stderr', 'F', 'bad'),
    cri('stdout', 'F', ':1}'),
  ]);
  const args = [...to, '--format', 'cri', '--key-field', 'a', '--checkpoint', path('checkpoint'), file];
  expect((await shipNow(args)).summary.error).toContain(':3: not valid JSON');
  await shipNow([...args, '--on-error', 'skip']);
  expect(values()).toEqual(['{}', '{"a":1}']);
});

describe('redact, on a line that is sent in parts', () => {
  const CARD = '4111111111111111';

  it.each([1, 700, 100_000])(
    'masks a match on both sides of the break, in chunks of %i',
    async (chunkBytes) => {
      const filler = 'é'.repeat(1990);
      const pieces = [
        `${filler} ${CARD.slice(0, 8)}`,
        `${CARD.slice(8)} ${filler} clé=`,
        `hunter2 ${filler}`,
      ];
      const lines = pieces.flatMap((piece, at) => [
        cri('stdout', at < 2 ? 'P' : 'F', piece),
        cri('stderr', 'F', '1111'),
      ]);
      const { file } = podLog(lines);
      const flags = [
        '--format',
        'cri',
        '--redact',
        '\\d{16}',
        '--redact',
        'clé=\\S+',
        '-X',
        'message.max.bytes=9000',
      ];
      const { values } = await dryRun([...flags, file], { chunkBytes });
      expect(values.map((value) => value.replace(filler, '-'))).toEqual([
        ...['- ***', '1111', '*** - ***', '1111', '*** -', '1111'],
      ]);
    },
  );

  const SECRET = { format: 'cri', redact: ['password=\\S+', 'Bearer \\S+'] };

  /** An agent that has a checkpoint just behind the first part of a line. */
  async function afterFirstPart(input) {
    const fixture = await withAgent([{ paths: 'a.log*', ...input }], {
      property: { 'message.max.bytes': 9000 },
    });
    const first = cri('stdout', 'P', `${'x'.repeat(4500)} password=`);
    fixture.append('a.log', [first]);
    await shipNow([
      '-b',
      fixture.broker.address,
      '-t',
      'logs',
      '--format',
      'cri',
      '--checkpoint',
      fixture.path('checkpoint'),
      fixture.path('a.log'),
    ]);
    expect(fixture.values()).toHaveLength(1);
    return fixture;
  }

  it.each([
    ['a restart', () => {}],
    ['a rotation', (path) => renameSync(path('a.log'), path('a.log.20260301-100000'))],
    [
      'two rotations',
      (path) => {
        renameSync(path('a.log'), path('a.log.20260301-100000'));
        writeFileSync(path('a.log.20260301-110000'), `${cri('stderr', 'F', 'noise')}\n`);
      },
    ],
  ])('masks the rest of a match after %s, and a match that overlaps it', async (_, between) => {
    const { append, path, start, values } = await afterFirstPart(SECRET);
    between(path);
    append('a.log', [cri('stdout', 'F', 'hunter2,auth=Bearer t0ken ok'), cri('stdout', 'F', 'next')]);
    start();
    const ofStdout = () => values().filter((value) => value !== 'noise');
    await eventually(() => expect(ofStdout().slice(1)).toEqual(['*** ok', 'next']));
  });

  it('masks the rest of a match after a restart, though the file before ends inside a line', async () => {
    const { append, write, start, values } = await withAgent([{ paths: 'a.log*', ...SECRET }]);
    const torn = write('a.log.1', cri('stderr', 'F', 'torn'));
    utimesSync(torn, 1, 1);
    append('a.log', [cri('stdout', 'P', 'password=')]);
    const first = start();
    await eventually(() => expect(values()).toHaveLength(2));
    await first.stop();
    append('a.log', [cri('stdout', 'F', 'hunter2 ok')]);
    start();
    await eventually(() => expect(values().slice(2)).toEqual(['*** ok']));
  });

  it('finds a match that goes on through several short pieces', async () => {
    const pieces = [`${'x'.repeat(4990)}${CARD.slice(0, 8)}`, '1111', '1111 end'];
    const { file } = podLog(pieces.map((piece, at) => cri('stdout', at < 2 ? 'P' : 'F', piece)));
    const flags = ['--format', 'cri', '--redact', '\\d{16}', '-X', 'message.max.bytes=9096'];
    const { values } = await dryRun([...flags, file]);
    expect(values.map((value) => value.slice(-8))).toEqual(['xxxxx***', '*** end']);
  });

  it('does not parse a later part, which would bypass "remove", also when it is shipped again', async () => {
    const { append, start, values, file, path } = await afterFirstPart({
      format: 'cri',
      parse: 'logfmt',
      remove: 'password',
    });
    append('a.log', [cri('stdout', 'F', 'c2VjcmV0== ok=1'), cri('stdout', 'F', 'next=1')]);
    const agent = start();
    await eventually(() => expect(values().slice(1)).toEqual(['{"next":"1"}']));
    await agent.stop();
    await runCli(['agent', file, '--ship-rejects']);
    expect(values()).toHaveLength(2);
    const entry = JSON.parse(readFileSync(path('checkpoint.rejects'), 'utf8'));
    expect(entry).toMatchObject({
      text: expect.stringContaining('c2VjcmV0'),
      cause: expect.stringContaining('delete "before"'),
    });
    writeFileSync(path('checkpoint.rejects'), `${JSON.stringify({ ...entry, before: undefined })}\n`);
    await runCli(['agent', file, '--ship-rejects']);
    expect(JSON.parse(values()[2])).toMatchObject({ ok: '1' });
  });

  it('masks both parts when they come from the rejects file', async () => {
    const input = { paths: 'a.log', format: 'cri', redact: '\\d{16}', transform: 't.mjs' };
    const { append, write, start, values, file } = await withAgent([input], {
      property: { 'message.max.bytes': 9000 },
    });
    const filler = 'x'.repeat(4000);
    write('t.mjs', 'export default JSON.parse');
    append('a.log', [
      cri('stdout', 'P', filler + CARD.slice(0, 8)),
      cri('stdout', 'F', CARD.slice(8) + filler),
    ]);
    const agent = start();
    await eventually(() => expect(agent.totals.badLines).toBe(2));
    await agent.stop();
    write('t.mjs', 'export default (line) => line');
    await runCli(['agent', file, '--ship-rejects']);
    expect(values().map((value) => value.replace(filler, '-'))).toEqual(['-***', '***-']);
  });
});
