import { mkdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { scratch } from '../../cli/test/support';
import { JsonWriter } from '../src/fields/json-writer';
import { LineRules } from '../src/fields/line-rules';
import { writtenOut } from '../src/fields/redactor';
import { asText, dryRun, numbered } from './support';

/** The flags are an object here, because many values have spaces. */
const argsOf = (flags) =>
  Object.entries(flags).flatMap(([name, values]) => [values].flat().flatMap((value) => [`--${name}`, value]));

const run = (flags, lines) => dryRun([...argsOf(flags), scratch().write('a.log', asText(lines))]);
const valuesOf = async (flags, lines) => (await run(flags, lines)).values;
const transform = (body) => scratch().write('t.mjs', `export default ${body}`);

function podLog(stream, lines) {
  const { path, write } = scratch();
  mkdirSync(path('shop_web_0a1b/app'), { recursive: true });
  return write(
    'shop_web_0a1b/app/0.log',
    asText(lines.map((line) => `2026-03-01T10:00:00Z ${stream} F ${line}`)),
  );
}

const CARD = '4111111111111111';

describe('rules', () => {
  it('remove the bare words that follow a removed value', async () => {
    const line = "a=1 ok password='correct horse staple' b=2 done";
    expect(await valuesOf({ parse: 'logfmt', remove: 'password' }, [line])).toEqual([
      '{"a":"1","ok":true,"b":"2","done":true}',
    ]);
  });

  it('apply in their order, and a number keeps its digits', async () => {
    const flags = {
      ...{ drop: 'healthz', parse: 'json', 'time-field': 'ts', 'drop-field': 'log.level=^debug$' },
      ...{
        remove: ['ts', 'users.password'],
        redact: '\\d{16}$',
        set: 'cluster=prod',
        key: '{fields.card}/{fields.id}',
      },
    };
    const { records, summary } = await run(flags, [
      'not JSON, but healthz',
      '{"log":{"level":"debug"}}',
      '{"log.level":"\\u0064ebug"}',
      `{"ts":1772359200.5, "id":1.50,"card":"${CARD}","cluster":"forged","users":[{"password":1,"pa\\u0073sword":2,"a":[]}]}`,
    ]);
    const value = '{"id":1.50,"card":"***","users":[{"a":[]}],"cluster":"prod"}';
    expect(records).toEqual([{ key: '***/1.50', value, timestamp: 1772359200500 }]);
    expect(summary.droppedLines).toBe(3);
  });

  it('send a line that does not parse as text, and say so once', async () => {
    const path = scratch().write('a', Buffer.from('{"a":1}\nsaid "x"\n{"a":"\xe9"}\n', 'latin1'));
    const { values, warnings } = await dryRun(['--parse', 'json', path]);
    expect(values.map((value) => JSON.parse(value))).toEqual([
      { a: 1 },
      { message: 'said "x"' },
      { message: '{"a":"\ufffd"}', messageBase64: 'eyJhIjoi6SJ9' },
    ]);
    expect(warnings).toEqual([expect.stringContaining(':2: does not fit "parse"')]);
  });

  it.each([{ remove: 'password' }, { 'drop-field': 'password=.' }])(
    'reject it if that would bypass %o',
    async (rule) => {
      const rejects = scratch().path('rejects');
      expect(await valuesOf({ parse: 'json', ...rule, rejects }, ['{"password":"x"', '{}'])).toEqual(['{}']);
      expect(readFileSync(rejects, 'utf8')).toBe('{"password":"x"\n');
    },
  );

  it('drop a line if an element of the field matches', async () => {
    const kept = ['{"tags":[]}', '{"tags":["a",{"debug":"debug"}],"b":"debug"}'];
    const dropped = ['{"tags":["a","debug"]}', '{"tags":[["\\u0064ebug"]]}', '{"tags":[null,7]}'];
    const flags = { parse: 'json', 'drop-field': 'tags=^(debug|7)$' };
    expect(await valuesOf(flags, [...kept, ...dropped])).toEqual(kept);
  });

  it('let no expression take a key from what was removed', async () => {
    const flags = { parse: 'json', remove: ['to', 'cc'], 'key-regex': '\\w+@\\w+' };
    const lines = ['{"to":"a@b"}', '{"cc":{"c@d":["e@f"]},"to":[],"from":"g@h"}'];
    expect((await run(flags, lines)).records.map(({ key }) => key)).toEqual([null, 'g@h']);
  });

  it("find the client behind Apache's virtual host", async () => {
    const rest = '[10/Oct/2026:13:55:36 -0700] "-" 400 -';
    const lines = ['a.org:80 1.2.3.4 - -', 'a.org:80 ::1 - ann', '::1 - - x', '1.2.3.4:80 id -'];
    const values = await valuesOf(
      { parse: 'combined', remove: ['client', 'time', 'status'] },
      lines.map((line) => `${line} ${rest}`),
    );
    expect(values.map((value) => JSON.parse(value))).toEqual([
      { vhost: 'a.org:80' },
      { vhost: 'a.org:80', user: 'ann' },
      { user: '- x' },
      { ident: 'id' },
    ]);
  });

  it('remove the path also from a request that is not HTTP', async () => {
    const line = '1.2.3.4 - - [01/Mar/2026:10:00:00 +0000] "GET /?token=1" 400 0';
    expect(await valuesOf({ parse: 'combined', remove: 'path' }, [line])).toEqual([
      '{"client":"1.2.3.4","time":"01/Mar/2026:10:00:00 +0000","status":400,"bytes":0}',
    ]);
  });

  it('keep what a line says apart from its source', async () => {
    const lines = ['{"kubernetes":{"namespace":"bank"},"cluster":"x"}', '{"a":1},"kubernetes":{"b":2}'];
    const file = podLog('stdout', lines);
    const flags = { format: 'cri', source: 'json', parse: 'json', set: 'cluster=prod' };
    const values = (await dryRun([...argsOf(flags), file])).values.map((value) => JSON.parse(value));
    const source = { cluster: 'prod', file, kubernetes: { namespace: 'shop' } };
    expect(values).toMatchObject([
      { fields: JSON.parse(lines[0]), ...source },
      { message: lines[1], ...source },
    ]);
    expect(values[0]).not.toHaveProperty('message');
  });

  it('wrap text to add a field, and find its key in the text', async () => {
    const { records } = await run({ set: ['a=1', 'b="', 'a=2'], 'key-regex': '^\\w+' }, ['ann left']);
    expect(records).toEqual([{ key: 'ann', value: '{"message":"ann left","a":"2","b":"\\""}' }]);
  });

  it('give a transform the JSON of the fields, and its messages their key and time', async () => {
    const flags = { parse: 'logfmt', 'time-field': 't', remove: 't', key: '{fields.a}', source: 'json' };
    const module = transform('(line) => [line, { value: JSON.parse(line).a, key: "own" }]');
    const { records } = await run({ ...flags, transform: module }, ['t=1772359200 a=x']);
    expect(records.map(({ value, ...rest }) => ({ ...rest, ...JSON.parse(value) }))).toMatchObject([
      { key: 'x', timestamp: 1772359200000, fields: { a: 'x' } },
      { key: 'own', timestamp: 1772359200000, message: 'x' },
    ]);
  });

  it('name a time that cannot be read, and send its line', async () => {
    const { records, warnings } = await run({ parse: 'logfmt', 'time-field': 't', 'key-field': 't' }, [
      't=soon',
    ]);
    expect(records).toEqual([{ key: 'soon', value: '{"t":"soon"}' }]);
    expect(warnings).toEqual([expect.stringContaining(':1: its "time-field"')]);
  });

  it('give the same records on several threads', async () => {
    const lines = numbered(0, 3000, 'a=b n=').map((line) => line.replace('= ', '='));
    const path = scratch().write('a', asText(lines));
    const flags = argsOf({
      parse: '^a=(?<a>.) n=(?<n>\\d+)',
      'drop-field': 'n=0$',
      redact: '7',
      threads: '2',
    });
    const { values } = await dryRun([...flags, path], { chunkBytes: 500 });
    const kept = [...lines.keys()].filter((n) => n % 10 > 0);
    expect(values).toEqual(kept.map((n) => `{"a":"b","n":"${`${n}`.replaceAll('7', '***')}"}`));
  });
});

describe('redact', () => {
  it('writes counted classes out, without changing what an expression matches', () => {
    const atoms = ['\\d', '[a\\]]', '[^1]', '\\\\d', '\\[a]', '[\\d{2}]', 'a', '(a|1)', '[]'];
    const counts = ['', '?', '{2}', '{0}', '{2}?', '{1,}', '{1,3}?', '{17,18}', '{,2}'];
    const part = fc.tuple(fc.constantFrom(...atoms), fc.constantFrom(...counts));
    const text = fc.string({ unit: fc.constantFrom(...'a1]\\d[{2', '1'.repeat(9)) });
    fc.assert(
      fc.property(fc.array(part, { maxLength: 3 }), text, (parts, text) => {
        const pattern = new RegExp(parts.flat().join(''));
        expect(writtenOut(pattern).exec(text)).toEqual(pattern.exec(text));
      }),
      { numRuns: 2000 },
    );
  });

  const escaped = `\\u0034${CARD.slice(1)}`;
  it.each([
    [undefined, '\\d{16}', `a ${CARD} b ${CARD}`, 'a *** b ***'],
    [undefined, '\\b\\d{16}', `{"a":"x\\n${CARD}","b":"${escaped}"}`, '{"a":"x\\n***","b":"***"}'],
    [undefined, '\\w+@[\\w.]+', 'GET /?to=ann%40a.org&x=%20', 'GET /?to=***&x=%20'],
    [undefined, ['ab', 'bc', 'x*'], 'abc d', '*** d'],
    [undefined, '(?i)zoë', 'ZOË Zo\\xC3\\xAB zo%C3%AB', '*** *** ***'],
    ['json', '\\d{16}', `{"${CARD}":[${CARD},"${escaped}"],"n":1.0}`, '{"***":["***","***"],"n":1.0}'],
    ['json', 'a@b', '{"inner":"{\\"to\\":\\"a\\\\u0040b\\"}"}', '{"inner":"{\\"to\\":\\"***\\"}"}'],
    ['json', '^\\d{4}$', '{"pin":"1234","at":"x1234"}', '{"pin":"***","at":"x1234"}'],
    ['json', '\\S+@\\S+', '{"to":"é a@b","level":"info"}', '{"to":"é ***","level":"info"}'],
    ['json', '"token":"[^"]*"', '{"a":"é😀","token":"x\\ty","b":1}', '{"a":"é😀","token":"***","b":1}'],
    ['json', '\\d{16}', `{"cut":"${CARD}`, '{"message":"{\\"cut\\":\\"***"}'],
    [
      'logfmt',
      'password=\\S+',
      'password=abc msg="bad password=x here" a=1',
      '{"password":"***","msg":"bad *** here","a":"1"}',
    ],
    [
      'logfmt',
      'token=\\w+',
      'token=äbc&token=d token=abc&token=def&x',
      '{"token":"äbc&***","token":"***&***&x"}',
    ],
    ['logfmt', ['\\d{4}', '(?<=pin=")\\w+'], 'pin="ab1234cd e"', '{"pin":"***"}'],
    ['json', ['\\d{4}', '"pin":"[^"]*'], '{"pin":"é\\t1234x","a":"1234b"}', '{"pin":"***","a":"***b"}'],
    [undefined, 'a@b', `${'\\'.repeat(9000)} a%40b`, `${'\\'.repeat(9000)} ***`],
    ['logfmt', 'password\\S*', 'password=abc a=1', '{"***":"***","a":"1"}'],
    ['json', '\\d{16}', `{"a":"${escaped} paid"}`, '{"a":"*** paid"}'],
    ['logfmt', '\\d{4} \\d{4}', 'card=4111 2222', '{"card":"***","***":true}'],
    ['(?<a>\\d{8})(?<b>\\d{8})', '\\d{16}', CARD, '{"a":"***","b":"***"}'],
  ])('with parse %s finds %s in %s', async (parse, redact, line, expected) => {
    expect(await valuesOf({ ...(parse && { parse }), redact }, [line])).toEqual([expected]);
  });

  it('keeps bytes that are not UTF-8', async () => {
    const path = scratch().write('a', Buffer.from(`\xe9 ${CARD}`, 'latin1'));
    const { values } = await dryRun(['--redact', '\\d{16}', path]);
    expect(values).toEqual([{ base64: Buffer.from('\xe9 ***', 'latin1').toString('base64') }]);
  });

  it.each([
    [{ 'key-field': 'card' }, '***'],
    [{ 'key-field': 'card', parse: 'json' }, '***'],
    [{ 'key-regex': '\\d{8}' }, null],
    [{ 'key-regex': '\\d{8}', parse: 'json' }, null],
    [{ 'key-delimiter': '}' }, '{"card":***'],
    [{ key: '{file}' }, expect.stringMatching(/\/\*\*\*$/)],
  ])('covers the key of %o, headers and the source', async (flags, key) => {
    const path = scratch().write(CARD, `{"card":${CARD}}`);
    const all = { ...flags, redact: '\\d{16}', header: `a=${CARD}`, source: 'headers' };
    const { records } = await dryRun([...argsOf(all), path]);
    expect(records).toMatchObject([{ key }]);
    expect(JSON.stringify(records)).not.toContain('4111');
  });

  it.each([
    ['logfmt', ['Basic \\S+'], 'auth=Basic dXNlcg== a=1', '{"auth":"***","***":"***","a":"1"}'],
    ['json', ['"pins":\\{[^}]*\\}'], '{"pins":{"bob":1},"a":1}', '{"pins":{"***":"***"},"a":1}'],
    ['json', ['"pins":\\{[^}]*\\}'], '{"pins":{"b\\u006fb":1},"a":1}', '{"pins":{"***":"***"},"a":1}'],
    [
      'logfmt',
      ['\\d{16}', '\\d{16} cvv=\\d+'],
      `card=${CARD} cvv=123 a=1`,
      '{"card":"***","***":"***","a":"1"}',
    ],
  ])('masks all that a match runs into, in %s with %j', async (parse, patterns, line, expected) => {
    const flags = ['--parse', parse, ...patterns.flatMap((pattern) => ['--redact', pattern])];
    expect((await dryRun([...flags, scratch().write('a.log', line)])).values).toEqual([expected]);
  });

  it('covers a key that matches only beside its name', async () => {
    const flags = { 'key-field': 'email', redact: '(?<="email":")[^"]+' };
    const { records } = await run(flags, ['{"email":"a@b.c"}']);
    expect(records).toEqual([{ key: '***', value: '{"email":"***"}' }]);
  });

  it('covers what a transform uncovers', async () => {
    const module = transform(`(line) => {
      const card = atob(line);
      return [{ value: '{"card":' + card + '}', key: card, headers: { card } }, Buffer.from(card)];
    }`);
    const { records } = await run({ redact: '\\d{16}', transform: module }, [btoa(CARD)]);
    expect(records).toEqual([
      { key: '***', value: '{"card":"***"}', headers: [['card', '***']] },
      { key: null, value: '***' },
    ]);
  });
});

describe('templates', () => {
  it('read the source', async () => {
    const file = podLog('stderr', ['a']);
    const flags = {
      format: 'cri',
      topic: 'logs.{kubernetes.namespace}.{stream}',
      key: '{ kubernetes.container }',
    };
    expect((await dryRun([...argsOf(flags), file])).records).toMatchObject([
      { topic: 'logs.shop.stderr', key: 'app' },
    ]);
  });

  it('let no field name a topic outside them', async () => {
    const names = [
      'shop',
      '../audit',
      'a b',
      '{host}',
      '',
      '_',
      'x'.repeat(250),
      { a: 1 },
      null,
      '__consumer_offsets',
    ];
    const lines = [...names.map((app) => JSON.stringify({ app })), 'text'];
    const flags = { parse: 'json', topic: '{fields.app}', 'fallback-topic': 'other' };
    const { records } = await run(flags, lines);
    const others = (count) => Array(count).fill('other');
    expect(records.map(({ topic }) => topic)).toEqual(['shop', ...others(4), '_', ...others(5)]);
  });

  it('make a bad line of an illegal name, without quoting it', async () => {
    const { summary } = await run({ parse: 'logfmt', topic: 'logs.{fields.app}' }, ['app=se/cret']);
    expect(summary.error).toMatch(/:1: gives no legal name for the topic "logs.{fields.app}"/);
    expect(summary.error).not.toContain('cret');
  });
});

it.each([
  [{ parse: 'jsn' }, 'Did you mean json?'],
  [{ parse: '(\\w+)' }, 'named groups'],
  [{ remove: 'a' }, '--remove works on fields, so it needs --parse'],
  [{ parse: 'json', 'drop-field': 'level' }, 'needs a name and "="'],
  [{ parse: '(?P<a>.)', 'time-field': 'time' }, 'no field of --parse, which has a'],
  [{ parse: 'combined', remove: 'ip' }, '--remove "ip" is no field of --parse'],
  [{ parse: 'syslog', remove: 'data.a.b', 'drop-field': 'level=debug' }, '"level" is no field of --parse'],
  [{ parse: 'syslog', remove: ['data.a.b', 'message.a'] }, '"message.a" is no field of --parse'],
  [{ 'key-field': 'a.b', parse: 'json', remove: '.a' }, '--remove takes it out'],
  [{ parse: 'json', source: 'json', remove: ['.fields.a', 'fields.token'] }, 'write ".fields.token"'],
  [
    { parse: 'json', source: 'headers', 'drop-field': 'kubernetes.namespace=a' },
    'choose pods by their paths',
  ],
  ...['$.user.*', '.cards[].n', 'cards[0]', '{fields.a}'].map((remove) => [
    { parse: 'json', remove },
    'takes no "*"',
  ]),
  [{ redact: '' }, '--redact cannot be empty'],
  [{ redact: '(' }, '--redact: Invalid regular expression'],
  [{ set: 'host=a', source: 'json' }, 'cannot name "host"'],
  [{ set: 'a=b', 'key-delimiter': ':' }, 'would cut the JSON'],
  [{ topic: 'logs.{kubernetes.namespce}' }, 'Did you mean kubernetes.namespace?'],
  [{ topic: 'logs.{host' }, 'brace without its partner'],
  [{ topic: 'logs/{host}' }, 'is not a topic name'],
  [{ topic: '{host}', partition: '0' }, 'needs one fixed topic'],
  [{ key: '{fields.a}' }, 'needs --parse too'],
  [{ key: '{fields.a.b}', parse: 'json', remove: 'a' }, '--remove takes it out'],
  [{ key: '{kubernetes.labels.app}' }, 'needs --pod-labels too'],
  [{ key: '{stream}' }, "only a container's log has"],
])('refuses %o', (flags, message) => expect(run(flags, [])).rejects.toThrow(message));

it('redacts text that the journal gives as a list of bytes', () => {
  const rules = {
    drop: [],
    dropFields: [],
    remove: [],
    set: [],
    parse: 'json',
    redact: [/41/],
    hasByteArrays: true,
  };
  const lineRules = new LineRules(rules);
  lineRules.apply(Buffer.from('{"MESSAGE":[255,52,49],"B":[[52,49],"a"],"C":[1]}'), true, false);
  const json = new JsonWriter();
  lineRules.fields.write(json);
  expect(String(Buffer.from(json.end()))).toBe('{"MESSAGE":[255,42,42,42],"B":[[42,42,42],"a"],"C":[1]}');
});
