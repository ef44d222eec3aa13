import fc from 'fast-check';
import { expect, it } from 'vitest';
import { expectMismatches, Hidden, PRIVATE, serializer } from './serializing';

it('checks the JSON that is written, by the draft that the schema names', async () => {
  const serialize = await serializer('jsonSchema', {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    type: 'object',
    properties: {
      'a/b': { type: 'array', prefixItems: [{ type: 'number' }] },
      at: { type: 'string', format: 'date-time', 'connect.index': 0 },
      buyer: { oneOf: [{ type: 'null' }, { type: 'object', required: ['name'] }] },
    },
    additionalProperties: false,
  });
  expect(`${serialize({ at: new Date(0), other: undefined }).subarray(5)}`).toBe(
    '{"at":"1970-01-01T00:00:00.000Z"}',
  );
  expectMismatches(serialize, [
    [{ 'a/b': [PRIVATE] }, ['a/b', 0]],
    [{ 'a/b': [NaN] }, ['a/b', 0]],
    [{ buyer: {} }, ['buyer', 'name']],
    [{ other: PRIVATE }, ['other']],
    [{ at: 1n }, ['at']],
    [undefined, []],
  ]);
  const dated = await serializer(
    'jsonSchema',
    { type: 'string', format: 'day' },
    { ajv: { formats: { day: /^\d+$/ } } },
  );
  expectMismatches(dated, [[PRIVATE, []]]);
});

const textOf = (bytes) => bytes.toString('utf8', 5);
const draft = (number) => ({
  $schema:
    number < 9
      ? `http://json-schema.org/draft-0${number}/schema#`
      : 'https://json-schema.org/draft/2020-12/schema',
});

const DRAFT_2019 = 'https://json-schema.org/draft/2019-09/schema';
const listOf = (type) => ({ $id: type, $ref: 'list', $defs: { item: { $dynamicAnchor: 'item', type } } });

async function expectVerdicts(schema, good, bad, options = {}) {
  const serialize = await serializer('jsonSchema', schema, options);
  for (const value of good) expect(textOf(serialize(value))).toBe(JSON.stringify(value));
  for (const value of bad) expect(() => serialize(value), JSON.stringify(value)).toThrow('does not fit');
}

it("stores what ajv's options have made of a value, and leaves the program's object alone", async () => {
  const schema = {
    properties: { id: { type: 'integer' }, tags: { default: [] } },
    additionalProperties: false,
  };
  const ajv = { removeAdditional: true, coerceTypes: true, useDefaults: true };
  const given = Object.freeze({ id: '5', password: PRIVATE });
  expect(textOf((await serializer('jsonSchema', schema, { ajv }))(given))).toBe('{"id":5,"tags":[]}');
  expect(textOf((await serializer('jsonSchema', { type: 'integer' }, { ajv }))('5'))).toBe('5');
  // Each half coerces the value to its own type, and so passes.
  const both = { properties: { id: { allOf: [{ type: 'integer' }, { type: 'string' }] } } };
  expectMismatches(await serializer('jsonSchema', both, { ajv }), [[{ id: 5 }, ['id']]]);
});

it("stores what a program's keyword has changed, once", async () => {
  function validate(_, text, __, { parentData, parentDataProperty }) {
    parentData[parentDataProperty] = `${text}!`;
    return true;
  }
  const ajv = { keywords: [{ keyword: 'shout', modifying: true, validate }] };
  expect(textOf((await serializer('jsonSchema', { items: { shout: true } }, { ajv }))(['a']))).toBe('["a!"]');
});

it('reads each property once, and otherwise as JSON.stringify does', async () => {
  let reads = 0;
  const changing = Object.defineProperty({}, 'n', { enumerable: true, get: () => ++reads });
  expect(textOf((await serializer('jsonSchema', { properties: { n: { const: 1 } } }))(changing))).toBe(
    '{"n":1}',
  );
  const odd = [undefined, () => {}, Object(1), Buffer.of(1), { toJSON: (key) => key }, Object.create(null)];
  const members = { ...odd, ['__proto__']: { a: undefined }, constructor: 1, half: '😀'.slice(0, 1) };
  await expectVerdicts(
    {},
    [
      odd,
      members,
      new Uint8Array(0),
      new (class {
        n = new Date(0);
      })(),
    ],
    [],
  );
});

it('refuses what JSON would lose', async () => {
  const lost = [
    NaN,
    -Infinity,
    new Date(NaN),
    new Map([[1, 2]]),
    new Set([1]),
    Promise.resolve(),
    new Error(PRIVATE),
    new Hidden(),
    Object.assign(new Error(PRIVATE), { code: 'E' }),
    Object.assign(new Map([[1, 2]]), { name: 'a' }),
  ];
  const cycle = [];
  cycle.push(cycle);
  expectMismatches(await serializer('jsonSchema', {}), [
    ...lost.map((one) => [{ a: [one] }, ['a', 0]]),
    [cycle, []],
  ]);
});

it('keeps the digits of raw JSON, where the runtime has it', async () => {
  const raw = JSON.rawJSON ?? Number;
  await expectVerdicts({ items: { type: 'integer' } }, [[raw('9007199254740993')]], [[raw('0.5')]]);
});

it.each([
  ['an exclusive limit of draft 4', { ...draft(4), minimum: 0, exclusiveMinimum: true }, [1], [0]],
  ['an inclusive limit of draft 4', { ...draft(4), maximum: 0, exclusiveMaximum: false }, [0], [1]],
  [
    'the ids of draft 4',
    { ...draft(4), id: 'urn:a', items: { $ref: '#n' }, definitions: { id: { id: '#n', type: 'null' } } },
    [[null]],
    [[1]],
  ],
  [
    'a keyword that is newer than the draft',
    { ...draft(6), if: true, else: false, contains: { const: 1 } },
    [[1]],
    [[2]],
  ],
  [
    'a $ref that hides its siblings',
    { items: { $ref: '#/definitions/a', type: 'null' }, definitions: { a: {} } },
    [[1]],
    [],
  ],
  [
    'a $ref that does not',
    { ...draft(2020), items: { $ref: '#/$defs/a', type: 'null' }, $defs: { a: {} } },
    [[null]],
    [[1]],
  ],
  ['keywords of other tools', { id: 'a', $async: true, type: 'string', nullable: true }, ['a'], [null]],
  [
    'an id that is used twice',
    {
      anyOf: [
        { $id: '#a', type: 'null' },
        { $id: '#a', type: 'string' },
      ],
    },
    ['a'],
    [1],
  ],
  ['a required name that objects inherit', { required: ['constructor'] }, [{ constructor: 1 }], [{}]],
  ['an optional one', { properties: { toString: { type: 'null' } } }, [{}], [{ toString: 1 }]],
  ['__proto__', { properties: { ['__proto__']: { type: 'null' } } }, [{}], [{ ['__proto__']: 1 }]],
  ['prices', { multipleOf: 0.01 }, [4.35, 19.99, -0.07, 1e21, 0], [4.351, 0.1 + 0.2, 1e-7]],
  ['large multiples', { multipleOf: 3 }, [3e30, 9007199254740990], [1e30, 1e20, 1.5]],
  [
    'escaped punctuation beside a Unicode class',
    { pattern: '^\\p{L}\\-[\\w-.]\\_.$' },
    ['é--_😀'],
    ['p{L}-a_a'],
  ],
  ['a pattern that is invalid with the Unicode flag', { pattern: '^{a}]$' }, ['{a}]'], ['a']],
  ["Java's anchors and flags", { pattern: '(?i)\\Aa\\z' }, ['A'], ['Aaz']],
  ['contains in an empty array', { items: { contains: { const: 1 } } }, [[[1]]], [[[1], []]]],
  ["Java's POSIX classes", { pattern: '^\\p{Alpha}[\\p{Digit}-\\p{Punct}]+$' }, ['a1-[`'], ['é1', 'aa']],
  [
    'a $ref beside an id',
    {
      ...draft(2020),
      items: { $id: 'https://a.example/b', $ref: '#/$defs/c', $defs: { c: { type: 'null' } } },
    },
    [[null]],
    [[1]],
  ],
  ['a schema of true', true, [1], []],
  [
    'a choice that the type decides',
    { oneOf: [{ type: 'null' }, { $ref: '#/$defs/a' }], $defs: { a: { type: 'object', required: ['a'] } } },
    [null, { a: 1 }],
    [{}, 1],
  ],
  ['a choice of overlapping types', { oneOf: [{ type: 'integer' }, { type: 'number' }] }, [0.5], [1]],
  ['#/ as the root', { type: 'array', items: { $ref: '#/' } }, [[[]]], [[1]]],
  [
    'an id like a pointer',
    { items: { $ref: '#/n' }, definitions: { n: { $id: '#/n', type: 'null' } } },
    [[null]],
    [[1]],
  ],
  [
    'duplicates in a tuple',
    { ...draft(2020), prefixItems: [true, true], items: { type: 'string' }, uniqueItems: true },
    [[1, '1']],
    [[1, 1]],
  ],
  [
    'duplicates with inherited names',
    { uniqueItems: true },
    [[{ valueOf: 1 }, { valueOf: 2 }]],
    [
      [
        { a: 1, constructor: {} },
        { constructor: {}, a: 1 },
      ],
    ],
  ],
  [
    'a pointer past a $ref',
    { $ref: '#/components/a/items', components: { a: { $ref: '#', items: { type: 'null' } } } },
    [null],
    [1],
  ],
  [
    'a part of an older draft',
    {
      ...draft(2020),
      $ref: 'old',
      $defs: { a: { ...draft(4), id: 'old', const: 1, minimum: 0, exclusiveMinimum: true } },
    },
    [2],
    [0],
  ],
  [
    'properties that only a failed if has seen',
    {
      ...draft(2020),
      if: { properties: { a: { const: 1 } } },
      else: { properties: { b: true } },
      unevaluatedProperties: false,
    },
    [{ a: 1 }],
    [{ a: 2 }, { a: 1, b: 1 }],
  ],
  [
    'items that contains has not matched',
    { ...draft(2020), contains: { const: 1 }, unevaluatedItems: { type: 'null' } },
    [[null, 1]],
    [[1, 2]],
  ],
  [
    'items that contains matched in 2019',
    { $schema: DRAFT_2019, contains: { const: 1 }, unevaluatedItems: false },
    [],
    [[1]],
  ],
  [
    'items that only a failed branch has seen',
    { ...draft(2020), anyOf: [{ items: { type: 'string' } }, true], unevaluatedItems: { type: 'null' } },
    [['a', 'b'], [null]],
    [['a', null]],
  ],
  [
    'a $dynamicRef to a plain anchor',
    { ...draft(2020), items: { $dynamicRef: '#n' }, $defs: { n: { $anchor: 'n', type: 'null' } } },
    [[null]],
    [[1]],
  ],
  [
    'one list with two kinds of item',
    {
      ...draft(2020),
      properties: { a: { $ref: 'null' }, b: { $ref: 'string' } },
      $defs: {
        list: { $id: 'list', items: { $dynamicRef: '#item' }, $defs: { item: { $dynamicAnchor: 'item' } } },
        nulls: listOf('null'),
        strings: listOf('string'),
      },
    },
    [{ a: [null], b: ['a'] }],
    [{ a: ['a'] }, { a: [null], b: [null] }],
  ],
  [
    'a $recursiveRef within a part',
    { $schema: DRAFT_2019, properties: { a: { $id: 'a', type: 'array', items: { $recursiveRef: '#' } } } },
    [{ a: [[]] }],
    [{ a: [{}] }],
  ],
  [
    'a $recursiveRef that the root takes over',
    {
      $schema: DRAFT_2019,
      $recursiveAnchor: true,
      $ref: 'tree',
      maxItems: 1,
      $defs: { tree: { $id: 'tree', $recursiveAnchor: true, items: { $recursiveRef: '#' } } },
    },
    [[[1]]],
    [[[1, 2]]],
  ],
  [
    'a value that must be a schema',
    { ...draft(2020), $ref: draft(2020).$schema },
    [{ items: { type: 'null' } }],
    [{ items: { type: 1 } }],
  ],
])('judges %s by the standard', (_, schema, good, bad) => expectVerdicts(schema, good, bad));

it('reads each reference by its own draft, and finds it by its name from anywhere', async () => {
  const $id = 'https://shop.example/order.json';
  const references = [
    { name: 'cents.json', schema: { ...draft(4), id: $id, minimum: 0, exclusiveMinimum: true } },
    { name: 'a/pair.json', schema: { ...draft(7), items: [{ $ref: 'cents.json' }], additionalItems: false } },
  ];
  for (const ids of [{}, { $id }, { $id: 'urn:jsonschema:shop:Order' }]) {
    const schema = { ...draft(2020), ...ids, prefixItems: [{ $ref: 'a/pair.json#' }] };
    await expectVerdicts(schema, [[[1]]], [[[0]], [[1, 1]]], { references });
  }
});

it('names an unevaluated member, and checks deep nesting without doubling the work at each level', async () => {
  let checks = 0;
  const ajv = { keywords: [{ keyword: 'counted', validate: () => ++checks > 0 }] };
  const branch = { counted: true, properties: { next: { $ref: '#' }, list: { unevaluatedItems: false } } };
  const serialize = await serializer(
    'jsonSchema',
    { ...draft(2020), anyOf: [branch], unevaluatedProperties: false },
    { ajv },
  );
  serialize(Array.from({ length: 16 }).reduce((next) => ({ next }), {}));
  expect(checks).toBeLessThan(16 * 16);
  expectMismatches(serialize, [
    [{ next: { 'a/b': PRIVATE } }, ['next', 'a/b']],
    [{ list: [PRIVATE] }, ['list', 0]],
  ]);
});

it("follows references in ajv's own schemas, in a program's keyword and under a discriminator", async () => {
  const schemas = [{ $id: 'cents.json', type: 'integer' }];
  await expectVerdicts({ $ref: 'cents.json' }, [1], ['1'], {
    ajv: { schemas, strict: true, validateSchema: true },
  });
  const keywords = [{ keyword: 'each', macro: (items) => ({ items }) }];
  await expectVerdicts({ each: { $ref: '#/$defs/a' }, $defs: { a: { type: 'null' } } }, [[null]], [[1]], {
    ajv: { keywords },
  });
  const $defs = { a: { properties: { kind: { const: 'a' } }, required: ['kind', 'n'] } };
  const tagged = {
    type: 'object',
    discriminator: { propertyName: 'kind' },
    oneOf: [{ $ref: '#/$defs/a' }],
    $defs,
  };
  await expectVerdicts(tagged, [{ kind: 'a', n: 1 }], [{ kind: 'a' }], { ajv: { discriminator: true } });
});

it.each([
  [{ pattern: '^[^\\h]+$' }, 'Invalid regular expression'],
  [{ pattern: '[a-z&&[^b]]' }, 'Invalid regular expression'],
  [{ $ref: 'other.json' }, 'no reference supplies other.json'],
  [{ $ref: '#/constructor' }, 'no schema at #/constructor'],
  [{ $schema: DRAFT_2019, items: { ...draft(2020), $id: 'a' } }, 'of draft 2020'],
])('refuses %j, which it could not check', (schema, reason) =>
  expect(serializer('jsonSchema', schema)).rejects.toMatchObject({
    code: 'INVALID_SCHEMA',
    message: expect.stringContaining(reason),
  }),
);

it("finds unevaluated properties under ajv's strict mode, and takes no default from a failed branch", async () => {
  const oneOf = [{ properties: { a: { const: 1 }, b: { default: 0 } } }, { properties: { a: { const: 2 } } }];
  const schema = { ...draft(2020), type: 'object', oneOf, unevaluatedProperties: false };
  for (const ajv of [{ strict: true }, { useDefaults: true }])
    await expectVerdicts(schema, [{ a: 2 }], [{ a: 2, b: 0 }], { ajv });
});

it('spells every value as JSON.stringify does', async () => {
  const serialize = await serializer('jsonSchema', { properties: { 'é"\\\n\u2028😀`': { type: 'null' } } });
  const units = [...'a "\\/\0\x1f\x7f\x80\u0122\u2028😀', '\ud83d'];
  const powers = Array.from({ length: 23 }, (_, power) => 10 ** power).concat(2 ** 26, 2 ** 31, 2 ** 53);
  const values = fc.oneof(
    fc.jsonValue({ stringUnit: 'binary' }),
    fc
      .tuple(fc.nat(70), fc.constantFrom(...units), fc.nat(4))
      .map(([before, unit, after]) => 'x'.repeat(before) + unit + 'y'.repeat(after)),
    fc.maxSafeInteger(),
    fc.nat(),
    fc.tuple(fc.integer({ min: -1e13, max: 1e13 }), fc.nat(6)).map(([digits, scale]) => digits / 10 ** scale),
  );
  function isSame(value) {
    expect(textOf(serialize(value))).toBe(JSON.stringify(value));
  }
  fc.assert(fc.property(values, isSame), { seed: 3, numRuns: 2000 });
  isSame([
    0.0001,
    0.00001,
    -0.5,
    0.1 + 0.2,
    0.99999,
    99_999_999.9999,
    100_000_000.5,
    '\u07ff\u0800\ud7ff\ue000\uffff',
  ]);
  isSame([-0, ...powers.flatMap((power) => [power - 1, power, power + 1, -power, 1 - power])]);
  isSame({ 'é"\\\n\u2028😀`': null, 2: 1, 1: 2 });
});

it('escapes strings of every length, wherever their memory ends', async () => {
  const serialize = await serializer('jsonSchema', { type: 'string' });
  const units = Array.from({ length: 0x100 }, (_, code) => String.fromCharCode(code));
  units.push('日', '😀', '\ud83d', '\ude00', '\ufffd');
  const texts = units.flatMap((unit) =>
    [1, 39, 40, 41, 42, 43, 44, 4096, 4097].flatMap((length) => [
      unit.repeat(length),
      unit.padStart(length, 'x'),
      unit.padEnd(length, 'é'),
    ]),
  );
  const records = texts.map((text) => serialize(text));
  expect(texts.filter((text, index) => textOf(records[index]) !== JSON.stringify(text))).toEqual([]);
});

it('calls each toJSON once, though the record outgrows its memory or the call serializes another', async () => {
  const serialize = await serializer('jsonSchema', { items: { type: 'string' } });
  let calls = 0;
  const counted = { toJSON: () => `${++calls}` };
  const nested = { toJSON: () => textOf(serialize(['inner'])) };
  const long = 'é'.repeat(100_000);
  expect(JSON.parse(textOf(serialize([counted, long, nested, counted])))).toEqual([
    '1',
    long,
    '["inner"]',
    '2',
  ]);
});

it('checks what JSON makes of a member, and not the member', async () => {
  const serialize = await serializer('jsonSchema', {
    properties: {
      id: { type: 'string', minLength: 1 },
      list: { type: 'array', items: { type: 'integer' }, minItems: 1, maxItems: 2 },
    },
    required: ['id'],
    additionalProperties: false,
  });
  const inherited = Object.assign(Object.create({ other: 1 }), { id: Object('a'), gone: () => {} });
  expect(textOf(serialize(inherited))).toBe('{"id":"a"}');
  expectMismatches(serialize, [
    [{ id: undefined }, ['id']],
    [{ id: { toJSON() {} } }, ['id']],
    [{ id: { toJSON: () => '' } }, ['id']],
    [Object.create({ id: 'a' }), ['id']],
    [{ id: 'a', toJSON: () => ({}) }, ['id']],
    [{ id: 'a', other: null }, ['other']],
    [{ id: 'a', list: [undefined] }, ['list', 0]],
    [{ id: 'a', list: Object.assign([1], { toJSON: () => [0.5] }) }, ['list', 0]],
    [{ id: 'a', list: [] }, ['list']],
    [{ id: 'a', list: [1, 2, 3] }, ['list']],
  ]);
});

it('lets a keyword see the rest of the value', async () => {
  const schema = {
    properties: { to: { minimum: { $data: '1/from' } }, same: { const: { $data: '1/from' } } },
  };
  const bad = [
    { from: 2, to: 1 },
    { from: 2, same: 1 },
  ];
  await expectVerdicts(schema, [{ from: 1, to: 2, same: 1 }], bad, { ajv: { $data: true } });
  const validate = (name, value, _, { rootData }) => rootData[name] === value;
  await expectVerdicts({ properties: { a: { equals: 'b' } } }, [{ a: 1, b: 1 }], [{ a: 1, b: 2 }], {
    ajv: { keywords: [{ keyword: 'equals', validate }] },
  });
});

it('compares objects whose properties have the names of methods', async () => {
  const odd = [{ valueOf: 1 }, { toString: 1 }, { constructor: {} }];
  await expectVerdicts({ enum: odd }, odd, [{ valueOf: 2 }, {}]);
  await expectVerdicts({ enum: [{ a: 1 }] }, [{ a: 1 }], odd);
  await expectVerdicts({ const: [odd[0]] }, [[odd[0]]], [[odd[1]]]);
});

it.each([
  [
    4,
    [{ minimum: 0, exclusiveMinimum: true, additionalProperties: false, const: 1 }],
    [true, { exclusiveMinimum: 1 }, { exclusiveMinimum: true }, { required: [] }],
  ],
  [6, [true, { exclusiveMinimum: 1, if: 1, required: [] }], [{ exclusiveMinimum: true }, { contains: 1 }]],
  [7, [{ if: true }], [{ if: 1 }]],
])('knows the metaschema of draft %i, in a schema of any draft', async (number, good, bad) => {
  const nested = (schemas) => schemas.map((not) => ({ not }));
  for (const own of [4, 7, 2020])
    await expectVerdicts({ ...draft(own), $ref: draft(number).$schema }, nested(good), nested(bad));
});

// A double takes 2^53 + 1 for 2^53, and JSON spells 2^63 as 9223372036854776000.
it.each([
  ['"maximum": 9223372036854775807', [2 ** 62, '9223372036854775807'], [2 ** 63, '9223372036854775808']],
  ['"minimum": 9007199254740993', [2 ** 53 + 2, '9007199254740993'], [2 ** 53, 1]],
  ['"exclusiveMaximum": 9007199254740993', [2 ** 53], [2 ** 53 + 2, '9007199254740993']],
  ['"minimum": -9007199254740993, "exclusiveMinimum": true', [-(2 ** 53)], ['-9007199254740993']],
  ['"maximum": 1e400', [Number.MAX_VALUE], ['1e401']],
  ['"const": 9007199254740993', ['9007199254740993', '9.007199254740993e15'], [2 ** 53]],
  ['"enum": [1, 1e20, [9007199254740993.0]]', [1, 1e20], [[2 ** 53]]],
  ['"not": { "const": 9007199254740993 }', [2 ** 53], ['9007199254740993']],
  ['"multipleOf": 9007199254740993', [0, '18014398509481986'], [2 ** 53]],
])('keeps every digit of %s', (keywords, good, bad) => {
  // Only raw JSON can carry the numbers that are given as text here, and Node 20 has none.
  const inArrays = (values) =>
    values.flatMap((value) =>
      typeof value !== 'string' ? [[value]] : JSON.rawJSON ? [[JSON.rawJSON(value)]] : [],
    );
  return expectVerdicts(`{ "items": { ${keywords} } }`, inArrays(good), inArrays(bad));
});

it('refuses to fill in a default whose digits would change', async () => {
  const schema = (digits) => `{ "properties": { "n": { "default": ${digits} } } }`;
  const ajv = { useDefaults: true };
  await expect(serializer('jsonSchema', schema('9007199254740993'), { ajv })).rejects.toThrow('useDefaults');
  expect(textOf((await serializer('jsonSchema', schema('9007199254740992'), { ajv }))({}))).toBe(
    '{"n":9007199254740992}',
  );
  await expectVerdicts(schema('9007199254740993'), [{}], []);
});

it('refuses a cycle before it has filled the memory, and takes a deep value that repeats a part', async () => {
  const serialize = await serializer('jsonSchema', {});
  let laps = 0;
  const cycle = { lap: { toJSON: () => ++laps } };
  cycle.next = [cycle];
  expectMismatches(serialize, [[cycle, []]]);
  expect(laps).toBeLessThan(20);
  const part = {};
  await expectVerdicts({}, [Array.from({ length: 100 }).reduce((next) => ({ part, next }), part)], []);
});
