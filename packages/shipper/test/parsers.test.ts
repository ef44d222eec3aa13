import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Fields, Kind } from '../src/fields/fields';
import { JsonWriter } from '../src/fields/json-writer';
import { parserFor } from '../src/fields/parsers';
import { readJson } from '../src/fields/parsers/json';
import { TimeReader, timeIn } from '../src/fields/timestamps';

const seed = 21;

/** The JSON that is written for a line's fields, or undefined if it does not parse. */
function written(parse, text) {
  const fields = new Fields();
  if (!parserFor(parse)(fields, Buffer.from(text))) return undefined;
  const json = new JsonWriter();
  fields.write(json);
  return new TextDecoder('utf-8', { fatal: true }).decode(json.end());
}

const parsed = (parse, text) => JSON.parse(written(parse, text) ?? 'null');

/** A sample with a few characters put in, taken out or replaced. */
const damaged = (samples) =>
  fc
    .tuple(
      samples,
      fc.array(fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom('', ...'"\\ =[]{}:,-.0eu\t\n\0é😀')), {
        maxLength: 3,
      }),
    )
    .map(([sample, edits]) =>
      edits
        .reduce((all, [at, cut, put]) => all.toSpliced(at % (all.length + 1), cut, put), [...sample])
        .join(''),
    );

describe('json', () => {
  it('accepts what JSON.parse does, and writes the same value', () => {
    const objects = fc.tuple(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 })), fc.nat(1));
    const texts = damaged(objects.map(([object, indent]) => JSON.stringify(object, null, indent)));
    let valid = 0;
    const check = (text) => {
      let expected: unknown;
      try {
        expected = JSON.parse(text);
      } catch {}
      expect(readJson(new Fields(), Buffer.from(text)) < 0).toBe(expected !== undefined);
      if (expected === undefined || !text.trim().startsWith('{')) return;
      expect(JSON.stringify(parsed('json', text))).toBe(JSON.stringify(expected));
      valid++;
    };
    fc.assert(fc.property(texts, check), { seed, numRuns: 2000 });
    expect(valid).toBeGreaterThan(500);
  });

  it('reads short and long texts anew when the next line lies in the same memory', () => {
    const fields = new Fields();
    const line = Buffer.alloc(64);
    for (const object of [
      { é: 'é', a: 'info' },
      { é: 'ü', a: 'warn' },
      { 'a\n': 'b\n', c: 'x'.repeat(13) },
    ]) {
      line.fill(' ').write(JSON.stringify(object));
      expect(readJson(fields, line)).toBe(-1);
      const members = Array.from(fields.inside(fields.list[0]), (field) => [field.name(), field.text()]);
      expect(members).toEqual(Object.entries(object));
    }
  });

  it('keeps the digits of numbers', () => {
    const line = '{"a":12345678901234567891,"b":[1.0,-0,1E3]}';
    expect(written('json', line)).toBe(line);
  });

  it.each(['[1]', '"a"', '7', '{"a":1} {"a":2}'])('takes %s for no fields', (line) => {
    expect(written('json', line)).toBeUndefined();
  });
});

const ACCESS = '10.0.0.1 - - [10/Oct/2026:13:55:36 -0700]';
const access = { client: '10.0.0.1', time: '10/Oct/2026:13:55:36 -0700' };
const get = { method: 'GET', path: '/', protocol: 'HTTP/1.1' };

const CASES = {
  logfmt: [
    [
      'level=info n=007 msg="a \\"b\\"\\n\\u00e9" empty= flag',
      { level: 'info', n: '007', msg: 'a "b"\né', empty: '', flag: true },
    ],
    [' url=/a?b=c\tpath=C:\\new  ü=ö ', { url: '/a?b=c', path: 'C:\\new', ü: 'ö' }],
    ['Starting with a=1', null],
    ['a="unclosed', null],
    ['a="b"c', null],
  ],
  combined: [
    [
      `${ACCESS} "GET / HTTP/1.1" 200 2326 "http://a/" "curl/8 (x)"`,
      { ...access, ...get, status: 200, bytes: 2326, referer: 'http://a/', agent: 'curl/8 (x)' },
    ],
    [`${ACCESS} "GET / HTTP/1.1" 304 -`, { ...access, ...get, status: 304 }],
    [
      `${ACCESS} "GET /a b HTTP/1.1" 400 0 "-" "\\x22,\\"status\\":1 \\xC3\\xA9" "10.1.1.1" 0.003`,
      {
        ...access,
        ...get,
        path: '/a b',
        status: 400,
        bytes: 0,
        agent: '","status":1 é',
        extra: '"10.1.1.1" 0.003',
      },
    ],
    [
      `${ACCESS} "\\x16\\x03\\xFF" 400 0 "-" "-"`,
      { ...access, request: '\x16\x03\\xFF', status: 400, bytes: 0 },
    ],
    [`${ACCESS.replace('- -', '- ann [x] lee')} "-" 408 -`, { ...access, user: 'ann [x] lee', status: 408 }],
    [`${ACCESS} "GET / HTTP/1.1" 000 0`, { ...access, ...get, status: 0, bytes: 0 }],
    [`${ACCESS} "GET / HTTP/1.1" OK 1`, null],
    [`203.0.113.9, ${ACCESS} "GET / HTTP/1.1" 200 1`, null],
    [`www.example.org - ${ACCESS} "GET / HTTP/1.1" 200 1`, null],
    [`www.example.org ${ACCESS} "GET / HTTP/1.1" 200 1`, null],
    [`${ACCESS} "GET / HTTP/1.1" 200 1 "-" "cut`, null],
  ],
  syslog: [
    [
      '<38>Jan  2 15:04:05 web sshd[81]: Accepted: ann',
      {
        facility: 'auth',
        severity: 'info',
        time: 'Jan  2 15:04:05',
        host: 'web',
        app: 'sshd',
        pid: 81,
        message: 'Accepted: ann',
      },
    ],
    [
      '2026-01-02T15:04:05.123456+01:00 web kernel: [ 1.5] up',
      { time: '2026-01-02T15:04:05.123456+01:00', host: 'web', app: 'kernel', message: '[ 1.5] up' },
    ],
    ['Jan 12 15:04:05 cron[x]: ran', { time: 'Jan 12 15:04:05', app: 'cron', pid: 'x', message: 'ran' }],
    ['Jan 12 15:04:05 web -- MARK --', { time: 'Jan 12 15:04:05', host: 'web', message: '-- MARK --' }],
    [
      '<165>1 2026-01-02T15:04:05Z web shop - ID7 [a@1 x="1\\]\\"" y="\\n"][b] \ufeffgrüß',
      {
        ...{ facility: 'local4', severity: 'notice', time: '2026-01-02T15:04:05Z', host: 'web', app: 'shop' },
        ...{ msgid: 'ID7', data: { 'a@1': { x: '1]"', y: '\\n' }, b: {} }, message: 'grüß' },
      },
    ],
    ['<0>1 - - - - - -', { facility: 'kern', severity: 'emerg', message: '' }],
    ['<192>Jan  2 15:04:05 web a: b', null],
    ['<1>1 - web shop - - [a x="1"', null],
    ['- an item', null],
  ],
};

describe.each(Object.keys(CASES))('%s', (parse) => {
  it.each(CASES[parse])('reads %s', (line, expected) => expect(parsed(parse, line)).toEqual(expected));

  it('writes valid JSON for whatever it accepts', () => {
    const lines = damaged(fc.constantFrom(...CASES[parse].map(([line]) => line)));
    fc.assert(
      fc.property(lines, (line) => typeof parsed(parse, line) === 'object'),
      { seed, numRuns: 3000 },
    );
  });
});

it('makes a field of each named group that matched', () => {
  const pattern = /^(?<name>\S+) (?:(?<id>\d+) )?(?<first>.)(?<rest>.*)/;
  expect(parsed(pattern, 'zoë "a\nb')).toEqual({ name: 'zoë', first: '"', rest: 'a\nb' });
  expect(parsed(pattern, 'a 😀b')).toEqual({ name: 'a', first: '\ufffd', rest: '\ufffdb' });
  expect(parsed(pattern, 'alone')).toBeNull();
});

it.each([
  ['json', '{"a":', ['[', '"\\\\', '{"a":', '[1,', ' ']],
  ['logfmt', 'a=1 ', ['a=', 'a="\\', 'a ', '"']],
  ['combined', 'a - ', ['[', ' [10/Oct/2026:13:55:36 -0700]', ' ', '"']],
  ['combined', `${ACCESS} "`, [' ', '\\', 'a HTTP/']],
  ['syslog', '<1>1 - a b c d ', ['[a]', '[a b', '[a b="c"', ' ']],
  ['syslog', 'Jan  2 15:04:05 ', ['[', ':', ' ']],
])('%s reads each byte after %s a bounded number of times', (parse, start, units) => {
  for (const unit of units) {
    const bytes = Buffer.from(start + unit.repeat(400));
    let reads = 0;
    const counting = new Proxy(bytes, {
      get(_, name) {
        if (typeof bytes[name] === 'function') return bytes[name].bind(bytes);
        if (name !== 'length') reads++;
        return bytes[name];
      },
    });
    parserFor(parse)(new Fields(), counting);
    expect(reads).toBeGreaterThan(0);
    expect(reads).toBeLessThan(15 * bytes.length);
  }
});

it.each([
  ['2026-03-01T10:00:00.123456789Z', '2026-03-01T10:00:00.123Z'],
  ['2026-03-01 10:00:00,5 +0530', '2026-03-01T04:30:00.500Z'],
  ['2026-03-01T10:00-08', '2026-03-01T18:00:00.000Z'],
  ['2026/03/01 10:00:00 UTC', '2026-03-01T10:00:00.000Z'],
  ['2026-07-01T10:00:00', '2026-07-01T08:00:00.000Z'],
  ['2026-03-01', '2026-02-28T23:00:00.000Z'],
  ['10/Oct/2026:13:55:36 -0700', '2026-10-10T20:55:36.000Z'],
  ['Jan  2 15:04:05', '2027-01-02T14:04:05.000Z'],
  ['Dec 31 23:59:59', '2026-12-31T22:59:59.000Z'],
  ...['1772359200.123', '1772359200123', '1772359200123456', '1772359200123456789', '1.772359200123e+09'].map(
    (text) => [text, '2026-03-01T10:00:00.123Z'],
  ),
  ...['2026-02-30T10:00:00Z', '01/02/2026', '20260301', '20260301100000', 'Foo 12 10:00:00', '', '42'].map(
    (text) => [text, null],
  ),
])('reads the time %s in Berlin', (text, expected) => {
  vi.stubEnv('TZ', 'Europe/Berlin');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(new Date(timeIn(text, Date.parse('2027-01-02T16:00:00Z'))).toJSON()).toBe(expected);
});

it('reads each time of a run as it would alone', () => {
  const forms = [
    '14/Nov/2023:22:13:SS +0100',
    '14/Nov/2023:22:SS +0100',
    'Nov 14 22:SS',
    '2026-03-01 10:SS+01:00',
    '2026/03/01 10:11:12 +01:SS',
    '2026/03/01 10:11:SS.250 +01:00',
    '2026/03/01 24:00:SSZ',
    '17000000SS',
  ];
  const texts = forms.flatMap((form) =>
    ['20', '21', '21', '59', '60', '00', '7x', '99', '01'].map((seconds) => form.replace('SS', seconds)),
  );
  const [reader, fields] = [new TimeReader(), new Fields()];
  const read = (text) => {
    fields.reset(Buffer.from(`[${text}]`));
    return reader.read(fields.add(Kind.text, 1, 1 + text.length), fields);
  };
  expect(texts.map(read)).toEqual(texts.map((text) => timeIn(text, Date.now())));
});
