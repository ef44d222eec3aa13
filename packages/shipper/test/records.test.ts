import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { scratch } from '../../cli/test/support';
import { asText, dryRun, logsBroker, numbered, shipNow } from './support';

describe('keys', () => {
  it('takes a JSON field, and keeps the digits of a number', async () => {
    const cases = [
      ['{"a":{"b":"é\\n"}}', 'é\n'],
      ['{"a":{"b":42}}', '42'],
      ['{"n":"\\"1.5","a":{"b":12345678901234567891}}', '12345678901234567891'],
      ['{"a":{"b":9007199254740990.5}}', '9007199254740990.5'],
      ['{"a": {"b": 1.0 }}', '1.0'],
      ['{"a":{"b":1E3}}', '1E3'],
      ['{"a":{"b":-0}}', '-0'],
      ['{"a.b":true}', 'true'],
      ['{"a":{"b":""}}', ''],
      ['{"a":{"b":null}}', null],
      ['{"a":"b"}', null],
    ];
    const path = scratch().write('a.jsonl', asText(cases.map(([line]) => line)));
    const { records, summary } = await dryRun(['--key-field', 'a.b', path]);
    expect(records).toEqual(cases.map(([value, key]) => ({ key, value })));
    expect(summary.missingKeys).toBe(2);
  });

  it('names what is wrong with a JSON line, without quoting it', async () => {
    const path = scratch().write('a', asText(['{"id":1,}', 'secret', '{"id":{}}', '[{"id":1}]', '[']));
    const { warnings } = await dryRun(['--key-field', 'id', '--on-error', 'skip', path]);
    const causes = [
      '1: not valid JSON at column 9',
      '2: not valid JSON,',
      '3: the field "id" holds',
      '4: a JSON array',
      '5: a JSON array',
    ];
    expect(warnings).toEqual(causes.map((cause) => expect.stringContaining(`${path}:${cause}`)));
    expect(warnings.join()).not.toContain('secret');
  });

  it('splits at the first delimiter', async () => {
    const { records } = await dryRun(['-K', '\\t', scratch().write('a', 'k\tv\tw\n\tv\nk\t\nnone\n')]);
    expect(records.map(({ key, value }) => [key, value])).toEqual([
      ['k', 'v\tw'],
      ['', 'v'],
      ['k', ''],
      [null, 'none'],
    ]);
  });

  it('takes a group of an expression, and keeps bytes that are not UTF-8', async () => {
    const path = scratch().write('a', Buffer.from('GET u=ann\nGET u=\xe9\nnone', 'latin1'));
    const { records } = await dryRun(['--key-regex', '(GET) u=(?<key>\\S+)', path]);
    expect(records.map(({ key }) => key)).toEqual(['ann', { base64: '6Q==' }, null]);
  });
});

describe('transforms', () => {
  it('may drop, multiply and wait, and may reuse what they returned', async () => {
    const { write } = scratch();
    const transform = write(
      'my transform.mjs',
      `const reused = { value: Buffer.alloc(1) };
      export default async (line, { file, offset }) => {
        if (line === 'drop') return null;
        if (line === 'two') return [file, { value: null, key: 'k', headers: { h: 'i' }, partition: 1, timestamp: offset }];
        reused.value.write(line);
        return reused;
      };`,
    );
    const path = write('a.log', 'a\r\ndrop\ntwo\nb\n');
    const { records, summary } = await dryRun([
      '--transform',
      transform,
      '-H',
      'from=web=1',
      '-H',
      'null',
      path,
    ]);
    const headers = [
      ['from', 'web=1'],
      ['null', null],
    ];
    expect(records).toEqual([
      { key: null, value: 'a', headers },
      { key: null, value: path, headers },
      { key: 'k', value: null, headers: [...headers, ['h', 'i']], partition: 1, timestamp: 8 },
      { key: null, value: 'b', headers },
    ]);
    expect(summary).toMatchObject({ lines: 4, records: 4, droppedLines: 1 });
  });

  it('leave the key to the flags, which read the transformed value', async () => {
    const { write } = scratch();
    const transform = write('t.cjs', 'module.exports = (line) => ({ value: JSON.stringify({ id: line }) });');
    const { records } = await dryRun(['--transform', transform, '--key-field', 'id', write('a', 'x')]);
    expect(records).toEqual([{ key: 'x', value: '{"id":"x"}' }]);
  });

  it('make a bad line of anything that is not a message', async () => {
    const cases = [
      ['undefined', 'returned undefined'],
      ['({})', 'a message with no value'],
      ['({ value: {} })', 'JSON.stringify()'],
      ['({ value: "", key: 1 })', 'a key of type number'],
      ['({ value: "", topics: "t" })', 'unknown field "topics"'],
      ['({ value: "", topic: "a b" })', 'a topic that is no legal name'],
      ['["fine", { value: "", timestamp: NaN }]', 'a timestamp NaN'],
      ['["fine", "x".repeat(2e6)]', 'a value longer than 1048576 bytes'],
      ['({ value: "", headers: ["a"] })', 'headers that are neither'],
      ['Promise.reject(new RangeError("no"))', 'threw RangeError: no'],
      ['throw null', 'threw null'],
      ['line + "!" // \xe9', 'Name its encoding with --encoding'],
    ];
    const { write } = scratch();
    const path = write('a', Buffer.from(asText([...cases.map(([line]) => line), 'line//\xe9']), 'latin1'));
    const transform = write('t.mjs', 'export default (line) => eval(line);');
    const { warnings, values } = await dryRun(['--transform', transform, '--on-error', 'skip', path]);
    expect(warnings).toEqual(cases.map(([, cause]) => expect.stringContaining(cause)));
    expect(values).toEqual([{ base64: Buffer.from('line//\xe9', 'latin1').toString('base64') }]);
  });

  it('must load before anything is read', async () => {
    const { write } = scratch();
    const run = dryRun(['--transform', write('t.mjs', 'export const parse = 1;'), write('a', 'a')]);
    await expect(run).rejects.toThrow('its default export must be a function');
  });

  it('end the run, rather than hang it, if they kill their thread', async () => {
    const { write } = scratch();
    const transform = write(
      't.mjs',
      'export default (line) => (line === "line 500" ? process.exit(3) : line);',
    );
    const lines = numbered(0, 2000);
    const args = ['--threads', '2', '--transform', transform, write('a', asText(lines))];
    const { summary, values } = await dryRun(args, { chunkBytes: 200 });
    expect(summary.error).toContain('A thread died');
    expect(values).toEqual(lines.slice(0, Math.min(500, values.length)));
  });
});

describe('bad lines', () => {
  const good = (from, to) => numbered(from, to).map((line) => JSON.stringify({ id: line }));

  it.each([
    ['bad JSON', '{', 'not valid JSON'],
    ['a line that only the producer finds too large', `{"id":"${'x'.repeat(12_000)}"}`, 'maxRequestBytes'],
    ['a long line', 'x'.repeat(21_000), 'longer than 20000 bytes'],
    ['a line too long to hold', 'x'.repeat(200_000), 'longer than 20000 bytes'],
  ])('stop the run at %s, after every earlier line and before any later', async (_, bad, cause) => {
    const { values, to } = await logsBroker();
    const path = scratch().write('a', asText([...good(0, 999), '', bad, ...good(999, 2000)]));
    const flags = ['--key-field', 'id', '--threads', '2', '-X', 'message.max.bytes=20000'];
    const { summary } = await shipNow([...to, ...flags, path], { chunkBytes: 900 });
    expect(values()).toEqual(good(0, 999));
    expect(summary).toMatchObject({
      outcome: 'failed',
      delivered: 999,
      lines: 1000,
      blankLines: 1,
      badLines: 1,
    });
    expect(summary.error).toContain(`${path}:1001: `);
    expect(summary.error).toContain(cause);
  });

  it.each([64, 5000, 1e6])('are counted and kept, with chunks of %d bytes', async (chunkBytes) => {
    const { write, path } = scratch();
    const bad = [
      'E{',
      `E${'x'.repeat(3000)}`,
      `E${'y'.repeat(30_000)}`,
      `E${'\n at z'.repeat(5000)}`,
      `E${'w'.repeat(30_000)}`,
    ];
    const input = write('a', bad.flatMap((event, index) => [`E ok ${index}\n more`, event]).join('\n'));
    const transform = write('t.mjs', 'export default (event) => (event === "E{" ? JSON.parse("{") : event);');
    const flags = ['--multiline-start', '^E', '--transform', transform, '-X', 'message.max.bytes=2000'];
    const { values, summary, warnings } = await dryRun([...flags, '--rejects', path('bad'), input], {
      chunkBytes,
    });
    expect(values).toEqual(bad.map((_, index) => `E ok ${index}\n more`));
    expect(warnings.map((warning) => Number(/:(\d+): /.exec(warning)[1]))).toEqual([3, 6, 9, 12, 5015]);
    expect(readFileSync(path('bad'), 'utf8')).toBe(asText(bad));
    expect(summary).toMatchObject({ outcome: 'finished', badLines: 5, lines: 5015 });
  });
});
