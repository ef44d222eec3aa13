import { expect, it } from 'vitest';
import { expectMismatches, PRIVATE, serializer } from './serializing';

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
