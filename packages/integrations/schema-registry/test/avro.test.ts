import { inspect } from 'node:util';
import avsc from 'avsc';
import fc from 'fast-check';
import { createRegistry } from 'millrace/schema-registry';
import protobufjs from 'protobufjs';
import { expect, it } from 'vitest';
import { scriptedRegistry } from './scripted-registry';
import { expectHex, expectMismatches, HEADER, Hidden, PRIVATE, serializer } from './serializing';

const AVRO = {
  type: 'record',
  name: 'Order',
  fields: [
    { name: 'id', type: 'string' },
    { name: 'state', type: { type: 'enum', name: 'State', symbols: ['NEW'] }, default: 'NEW' },
    {
      name: 'lines',
      default: [],
      type: {
        type: 'array',
        items: { type: 'record', name: 'Line', fields: [{ name: 'n', type: 'int', default: 0 }] },
      },
    },
  ],
};

it('writes a character beyond ASCII at any place in a short string', async () => {
  const serialize = await serializer('avro', 'string');
  const type = avsc.Type.forSchema('string');
  const texts = [...'\x7f\x80\u0100\u8000😀'].flatMap((character) =>
    Array.from({ length: 35 * 5 }, (_, n) => 'x'.repeat(n / 5) + character + 'y'.repeat(n % 5)),
  );
  expectHex(
    serialize,
    texts.map((text) => [text, type.toBuffer(text).toString('hex')]),
  );
});

it('never changes bytes that it has returned, whatever their size', async () => {
  const [avro, json] = [await serializer('avro', AVRO), await serializer('jsonSchema', {})];
  const type = avsc.Type.forSchema(AVRO);
  const ids = fc.tuple(fc.constantFrom('x', 'é', '😀'), fc.oneof(fc.nat(99), fc.nat(90_000)));
  const values = fc.array(ids.map(([character, count]) => ({ id: character.repeat(count) })));
  const holds = fc.property(values, (orders) => {
    const kept = orders.map((order) => [avro(order), json(order)]);
    orders.forEach((order, index) => {
      for (const [at, body] of [type.toBuffer(order), Buffer.from(JSON.stringify(order))].entries()) {
        expect(kept[index][at].equals(Buffer.concat([Buffer.from(HEADER), body]))).toBe(true);
      }
    });
  });
  fc.assert(holds, { seed: 3, numRuns: 40 });
});

it('names the Avro field that does not fit', async () => {
  expectMismatches(await serializer('avro', AVRO), [
    [PRIVATE, []],
    [{}, ['id']],
    [{ id: PRIVATE, state: PRIVATE }, ['state']],
    [{ id: 'a', lines: [{ n: 1 }, { n: 2 ** 31 }] }, ['lines', 1, 'n']],
    [{ id: 'a', lines: [PRIVATE] }, ['lines', 0]],
  ]);
});

it('refuses every value that avsc calls invalid', async () => {
  const kinds = [
    'null',
    'boolean',
    'int',
    'long',
    'float',
    'double',
    'string',
    'bytes',
    ['null', 'int'],
    ['int', 'float'],
  ];
  const named = [
    { type: 'enum', name: 'E', symbols: ['a'] },
    { type: 'fixed', name: 'F', size: 1 },
    { ...AVRO, fields: AVRO.fields.slice(0, 2) },
  ];
  const values = [
    undefined,
    null,
    true,
    1,
    0.5,
    2 ** 31,
    2 ** 60,
    2n ** 63n,
    'a',
    'b',
    Buffer.of(1),
    Buffer.of(),
    [1],
    ['a'],
    {},
    { id: 'a' },
    { long: 1 },
  ];
  for (const type of [...kinds, ...named, { type: 'array', items: 'int' }, { type: 'map', values: 'int' }]) {
    const schema = { type: 'record', name: 'Outer', fields: [{ name: 'field', type }] };
    const [serialize, reference] = [await serializer('avro', schema), avsc.Type.forSchema(schema)];
    for (const field of values.filter(
      (field) => typeof field === 'bigint' || !reference.isValid({ field }),
    )) {
      expect(() => serialize({ field }), inspect([type, field])).toThrow(/its field field/);
    }
  }
});

const EVERYTHING = {
  type: 'record',
  name: 'All',
  fields: [
    ...['null', 'boolean', 'int', 'long', 'float', 'double', 'string', 'bytes'],
    { type: 'enum', name: 'E', symbols: ['a', 'b', 'c'] },
    { type: 'fixed', name: 'F', size: 3 },
    { type: 'array', items: ['null', 'long', 'E', 'F', 'boolean', { type: 'array', items: 'string' }] },
    { type: 'map', values: ['int', 'double', 'null', { type: 'error', name: 'Empty', fields: [] }] },
    ['null', 'All'],
  ].map((type, index) => ({ name: `f${index}`, type })),
};

it.each([false, true])('writes every Avro type as avsc does, with wrapUnions %s', async (wraps) => {
  const options = wraps ? { wrapUnions: true } : {};
  const serialize = await serializer('avro', EVERYTHING, { avsc: options });
  const type = avsc.Type.forSchema(EVERYTHING, options);
  const valuesOf = (type, depth) => {
    const branch = (one) =>
      valuesOf(one, depth).map((value) =>
        type.typeName === 'union:wrapped' && value !== null ? { [one.branchName]: value } : value,
      );
    if (type.types) return depth > 2 ? fc.constant(null) : fc.oneof(...type.types.map(branch));
    if (type.fields)
      return fc.record(
        Object.fromEntries(type.fields.map((field) => [field.name, valuesOf(field.type, depth + 1)])),
      );
    if (type.itemsType) return fc.array(valuesOf(type.itemsType, depth));
    if (type.valuesType) return fc.dictionary(fc.string(), valuesOf(type.valuesType, depth));
    if (type.symbols) return fc.constantFrom(...type.symbols);
    const bytes = fc.uint8Array({ minLength: type.size ?? 0, maxLength: type.size ?? 200 }).map(Buffer.from);
    const text = fc.oneof(fc.string({ maxLength: 130, size: 'max' }), fc.string({ unit: 'binary' }));
    const long = fc.integer({ min: -(2 ** 52), max: 2 ** 52 });
    const scalars = { null: fc.constant(null), boolean: fc.boolean(), int: fc.integer(), long, string: text };
    return { ...scalars, float: fc.float(), double: fc.double() }[type.typeName] ?? bytes;
  };
  const same = fc.property(valuesOf(type, 0), (value) => {
    expect(serialize(value).toString('hex', HEADER.length)).toBe(type.toBuffer(value).toString('hex'));
  });
  fc.assert(same, { seed: 8, numRuns: 500 });
});

it('writes any Avro long exactly, as the zigzag varint that Protobuf has too', async () => {
  const serialize = await serializer('avro', ['null', 'long']);
  const longs = fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.maxSafeInteger());
  const exact = fc.property(longs, (long) => {
    const expected = protobufjs.Writer.create().sint64(`${long}`).finish();
    expect([...serialize(long)]).toEqual([...HEADER, 2, ...expected]);
  });
  fc.assert(exact, { seed: 5, numRuns: 500, examples: [[-(2 ** 52)], [-(2 ** 52) - 3], [2 ** 52]] });
});

it('takes a Map and a Uint8Array for Avro, and refuses what would be written empty or wrong', async () => {
  const fields = [
    { name: 'blobs', type: { type: 'map', values: 'bytes' }, default: {} },
    { name: 'state', type: { type: 'enum', name: 'State', symbols: ['NEW'] }, default: 'NEW' },
    { name: 'either', type: ['int', 'float'], default: 1 },
  ];
  const serialize = await serializer('avro', { type: 'record', name: 'R', fields });
  const blobs = new Map([['a', Uint8Array.of(7)]]);
  expect([...serialize({ blobs })]).toEqual([...HEADER, 2, 2, 97, 2, 7, 0, 0, 0, 2]);
  expectMismatches(serialize, [
    [Promise.resolve({ blobs }), []],
    [[{ blobs }], []],
    [{ blobs: new Set([PRIVATE]) }, ['blobs']],
    [{ blobs: new Map([[1, Buffer.of()]]) }, ['blobs']],
    [{ blobs: { a: PRIVATE } }, ['blobs', 'a']],
    [{ state: 'toString' }, ['state']],
    [{ either: { int: 0.5 } }, ['either', 'int']],
  ]);
});

it("converts by a program's logical types, within a union too", async () => {
  class Millis extends avsc.types.LogicalType {
    _fromValue(ms) {
      return new Date(ms);
    }
    _toValue(date) {
      return date instanceof Date ? date.getTime() : undefined;
    }
  }
  const millis = { type: 'long', logicalType: 'timestamp-millis' };
  const schema = {
    type: 'record',
    name: 'R',
    fields: [
      { name: 'at', type: millis },
      { name: 'until', type: ['null', millis] },
    ],
  };
  const serialize = await serializer('avro', schema, {
    avsc: { logicalTypes: { 'timestamp-millis': Millis } },
  });
  expect([...serialize({ at: new Date(1), until: new Date(2) })]).toEqual([...HEADER, 2, 2, 4]);
  expectMismatches(serialize, [
    [{ at: PRIVATE, until: null }, ['at']],
    [{ at: new Date(1), until: PRIVATE }, ['until']],
  ]);
});

it('takes an Avro schema as a saved file or as a type, and passes options to avsc', async () => {
  const { url, requests } = await scriptedRegistry();
  const text = JSON.stringify(AVRO, null, 2);
  const saved = `\uFEFF${text.replaceAll('\n', '\r\n')}\r\n`;
  for (const schema of [text, saved, Buffer.from(saved), avsc.Type.forSchema(AVRO)]) {
    const serialize = await createRegistry({ url }).avro({ subject: 's', schema });
    expect([...serialize({ id: 'a' })]).toEqual([...HEADER, 2, 97, 0, 0]);
    expect(JSON.parse(JSON.parse(requests.at(-1).body).schema)).toEqual(AVRO);
  }
  const wrapped = await serializer('avro', ['null', 'int'], { avsc: { wrapUnions: true } });
  expect([...wrapped({ int: 1 })]).toEqual([...HEADER, 2, 2]);
  expect(() => wrapped(1)).toThrow('must be null or { "int": ... }, but is of type number');
});

const record = (name, types, more = {}) => ({
  type: 'record',
  name,
  fields: Object.entries(types).map(([name, type]) => ({ name, type })),
  ...more,
});
const withDefault = (type, json) =>
  `{"type":"record","name":"R","fields":[{"name":"f","type":${JSON.stringify(type)},"default":${json}}]}`;
const logical = (type, logicalType, more = {}) => ({ type, logicalType, ...more });
const enumOf = (name, ...symbols) => ({ type: 'enum', name, symbols });

it('refuses text, floats and cycles that could not be read back', async () => {
  const fields = { text: ['null', 'string'], size: ['null', 'float'], next: ['null', 'R'] };
  const empty = { text: null, size: null, next: null };
  const cycle = { ...empty };
  cycle.next = cycle;
  expectMismatches(await serializer('avro', record('R', fields)), [
    [{ ...empty, text: '😀'.slice(0, 1) }, ['text']],
    [{ ...empty, size: 1e39 }, ['size']],
    [cycle, []],
  ]);
});

it('resolves names as Java does', async () => {
  const schema = record('Top', {
    bare: enumOf('E', 'X', 'Y'),
    // The dotted name decides the namespace of what lies within, and not the attribute.
    dotted: record('a.In', { own: enumOf('E', 'Y', 'X'), again: 'a.E' }, { namespace: 'b' }),
    outer: record('c.In', { fallback: 'E', early: { type: 'Late' }, late: enumOf('Late', 'Y') }),
    inherited: enumOf('constructor', 'X', 'Y'),
  });
  const value = {
    bare: 'Y',
    dotted: { own: 'Y', again: 'X' },
    outer: { fallback: 'Y', early: 'Y', late: 'Y' },
    inherited: 'Y',
  };
  // With an option for avsc, avsc reads the schema too.
  for (const avsc of [undefined, { logicalTypes: {} }]) {
    expectHex(await serializer('avro', schema, { avsc }), [[value, '02 0002 020000 02']]);
  }
});

it('lets references define the same type, unless they disagree', async () => {
  const events = (...symbols) =>
    serializer('avro', ['A', 'B'], {
      references: [
        { name: 'A', schema: record('A', { unit: enumOf('Unit', 'X', 'Y') }) },
        { name: 'B', schema: record('B', { unit: { ...enumOf('Unit', ...symbols), doc: 'Other words.' } }) },
      ],
    });
  expectHex(await events('X', 'Y'), [[{ B: { unit: 'Y' } }, '0202']]);
  await expect(events('Y', 'X')).rejects.toThrow('Unit is defined twice, in different ways');
});

it.each([
  ['long', '9223372036854775807', 'feffffffffffffffff01'],
  ['long', '-9007199254740993', '8180808080808020'],
  ['double', '10000000000000000', '0080e03779c34143'],
  ['float', '"-Infinity"', '000080ff'],
  [['null', 'int', 'long'], '2147483648', '04 8080808010'],
  [{ type: 'array', items: ['null', 'string'] }, '["a", null] /* Why. */', '04 020261 00 00'],
  [{ type: 'map', values: 'bytes' }, '{"//": "\\u00ff"}', '02 042f2f 02ff 00'],
  [logical('long', 'timestamp-millis'), '1', '02'],
  [JSON.parse(withDefault('int', 3).replace('"R"', '"In"')), '{}', '06'],
])('writes the default of %j, which is %s', async (type, json, hex) => {
  expectHex(await serializer('avro', withDefault(type, json)), [[{}, hex]]);
});

it('loads a schema with a default that does not fit, and then needs the field', async () => {
  const serialize = await serializer('avro', withDefault('string', 'null'));
  expectHex(serialize, [[{ f: 'a' }, '0261']]);
  expectMismatches(serialize, [[{}, ['f']]]);
});

it.each(['constructor', 'toString', '__proto__'])('takes %s for a field like any other', async (name) => {
  const schema = { type: 'record', name: 'R', fields: [{ name, type: ['null', 'int'], default: null }] };
  expectHex(await serializer('avro', schema), [
    [{}, '00'],
    [{ [name]: 1 }, '0202'],
  ]);
});

it('never empties a wrapped record', async () => {
  const row = { type: 'record', name: 'db.Row', fields: [{ name: 'n', type: 'int', default: 0 }] };
  const serialize = await serializer('avro', ['null', 'string', row]);
  expectHex(serialize, [
    [{ n: 1, other: 2 }, '0402'],
    [{ 'db.Row': { n: 1 } }, '0402'],
    [{ Row: { n: 1 } }, '0402'],
    [{ string: 'a' }, '020261'],
  ]);
  expectMismatches(serialize, [
    [{ 'old.Row': { n: 1 } }, ['old.Row']],
    [{ Row: { n: 1 }, other: 2 }, ['Row']],
  ]);
  expectMismatches(await serializer('avro', row), [[{ Row: { n: 1 } }, ['Row']]]);
  const map = await serializer('avro', ['string', { type: 'map', values: 'string' }]);
  expectHex(map, [[{ string: '' }, '02 02 0c737472696e67 00 00']]);
});

it("chooses a union's branch without trying a conversion that takes anything", async () => {
  class Lax extends avsc.types.LogicalType {
    _toValue(value) {
      return new Date(value).getTime() * (this.underlyingType.typeName === 'long' ? 1000 : 1);
    }
  }
  const options = { avsc: { logicalTypes: { lax: Lax } } };
  const [time, other] = [logical('long', 'lax'), logical('int', 'lax')];
  const serialize = await serializer('avro', ['null', time, 'string', record('R', { n: 'int' })], options);
  expectHex(serialize, [
    [null, '00'],
    ['1', '040231'],
    [{ n: 1 }, '0602'],
    [new Date('1800-01-01Z'), '02 ffff88cbb9c88713'],
  ]);
  expectMismatches(serialize, [
    [undefined, []],
    [new (class Moment {})(), []],
  ]);
  expectMismatches(await serializer('avro', record('R', { at: time }), options), [[{ at: null }, ['at']]]);
  const two = await serializer('avro', record('R', { at: [time, other] }), options);
  expectMismatches(two, [[{ at: new Date(1) }, ['at']]]);
  expectMismatches(await serializer('avro', [time, logical('int', 'date')], options), [[new Date(0), []]]);
  expectHex(two, [[{ at: { int: new Date(1) } }, '0202']]);
});

it("takes a program's own long, and its type hook", async () => {
  const long = avsc.types.LongType.__with({
    toBuffer: ({ n }) => Buffer.from(BigInt64Array.of(n).buffer),
    isValid: (value) => typeof value.n === 'bigint',
    ...{ fromBuffer: Object, fromJSON: Object, toJSON: Object, compare: Object },
  });
  for (const avsc of [{ registry: { long } }, { typeHook: (type) => (type === 'long' ? long : undefined) }]) {
    const serialize = await serializer('avro', ['null', 'long'], { avsc });
    expectHex(serialize, [[{ n: -(2n ** 63n) }, '02 ffffffffffffffffff01']]);
    expectMismatches(serialize, [[{ n: PRIVATE }, []]]);
  }
});

const price = { precision: 4, scale: 2 };
const UUID = '00112233-4455-6677-8899-AABBCCDDEEFF';

it.each([
  [logical('int', 'date'), new Date('1969-12-31'), '01', -1, [new Date(1), new Date(NaN), '1969-12-31']],
  [logical('long', 'timestamp-millis'), new Date(1), '02', 1, [new Date(NaN)]],
  [logical('long', 'timestamp-micros'), new Date('1800-01-01Z'), 'ffff88cbb9c88713', -5364662400000000, []],
  [logical('long', 'timestamp-nanos'), new Date(-1), 'ff887a', -1_000_000n, [new Date('2263-01-01')]],
  [logical('long', 'local-timestamp-millis'), 1, '02', 1n, [new Date(1)]],
  [
    logical('bytes', 'decimal', price),
    '1.280',
    '040080',
    Buffer.of(0, 128),
    ['1.281', '100', '1,5', '', 1.5],
  ],
  [
    logical('fixed', 'decimal', { ...price, name: 'F', size: 3 }),
    '-1e-2',
    'ffffff',
    Buffer.alloc(3, 255),
    ['NaN'],
  ],
  [logical('bytes', 'big-decimal'), '1.5', '06 020f 02', Buffer.of(2, 15, 2), [PRIVATE]],
  [
    logical('fixed', 'uuid', { name: 'F', size: 16 }),
    UUID,
    '00112233445566778899aabbccddeeff',
    Buffer.from(UUID.replaceAll('-', ''), 'hex'),
    [PRIVATE],
  ],
])(
  'writes the standard logical type %j exactly, or not at all',
  async (type, value, hex, underlying, bad) => {
    const serialize = await serializer('avro', record('R', { f: ['null', type] }));
    expectHex(
      serialize,
      [value, underlying].map((f) => [{ f }, `02${hex}`]),
    );
    expectMismatches(
      serialize,
      bad.map((f) => [{ f }, ['f']]),
    );
  },
);

it('writes no length before a decimal that is the whole schema', async () => {
  expectHex(await serializer('avro', logical('bytes', 'decimal', price)), [['9.5', '03b6']]);
});

it.each([
  ['Missing', 'does not define Missing'],
  [['int', 'int'], 'declared twice: int'],
  [['int', ['null']], 'a union as a branch'],
  [[null, 'int'], '"null" in quotes'],
  [{ type: 'record', name: 'R' }, 'no list of fields'],
  [{ type: 'array' }, 'a type is missing'],
  [{ type: 'long', size: 1n }, 'BigInt'],
])('says what is wrong with the schema %o', async (schema, problem) => {
  await expect(serializer('avro', schema)).rejects.toMatchObject({
    code: 'INVALID_SCHEMA',
    message: expect.stringContaining(problem),
  });
});

it('refuses a map that would be stored empty, and a default that is no number', async () => {
  const fields = [
    { name: 'm', type: { type: 'map', values: 'string' } },
    { name: 'd', type: 'double', default: '1e' },
  ];
  expectMismatches(await serializer('avro', { type: 'record', name: 'R', fields }), [
    [{ m: new Hidden(), d: 1 }, ['m']],
    [{ m: {} }, ['d']],
  ]);
});
