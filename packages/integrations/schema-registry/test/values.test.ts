import { inspect } from 'node:util';
import avsc from 'avsc';
import fc from 'fast-check';
import { createRegistry } from 'millrace/schema-registry';
import protobufjs from 'protobufjs';
import { expect, it } from 'vitest';
import { scriptedRegistry } from './scripted-registry';

const HEADER = [0, 1, 2, 3, 0x84];
const PRIVATE = 'private-text';

async function serializer(format, schema, options = {}) {
  const { url } = await scriptedRegistry();
  return createRegistry({ url })[format]({ subject: 's', schema, ...options });
}

function expectMismatches(serialize, cases) {
  for (const [value, path] of cases) {
    let error: unknown;
    try {
      serialize(value);
    } catch (thrown) {
      error = thrown;
    }
    expect(error, inspect(value)).toMatchObject({ code: 'SCHEMA_MISMATCH', path });
    expect(inspect(error, { depth: null })).not.toContain(PRIVATE);
  }
}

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
    { int: 1 },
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

it("leaves a program's logical types to avsc, within a union too", async () => {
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

it('writes half an emoji as the replacement character, since consumers refuse invalid UTF-8', async () => {
  const half = '😀'.slice(0, 1);
  const replacement = [...Buffer.from('\uFFFD')];
  expect([...(await serializer('avro', 'string'))(half)]).toEqual([...HEADER, 6, ...replacement]);
  const protobuf = await serializer(
    'protobuf',
    'syntax = "proto3"; message A { map<string, string> m = 1; }',
  );
  const entry = [10, 3, ...replacement, 18, 3, ...replacement];
  expect([...protobuf({ m: { [half]: half } })]).toEqual([...HEADER, 0, 10, 10, ...entry]);
});

it('writes both keys of a Protobuf map of booleans', async () => {
  const serialize = await serializer('protobuf', 'syntax = "proto3"; message A { map<bool, int32> m = 1; }');
  const entries = [
    [10, 4, 8, 0, 16, 1],
    [10, 4, 8, 1, 16, 2],
  ];
  expect([...serialize({ m: { false: 1, true: 2 } })]).toEqual([...HEADER, 0, ...entries.flat()]);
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

const PROTO = `
  syntax = "proto3";
  import "google/protobuf/descriptor.proto";
  extend google.protobuf.FieldOptions { bool is_private = 50000; }
  message Node {
    enum Kind { LEAF = 0; FORK = 1; }
    string node_name = 1 [(is_private) = true];
    Kind kind = 2;
    repeated Node children = 3;
    map<int32, Node> by_number = 4;
    oneof size { int32 small = 5; uint64 large = 6; }
    bytes blob = 7;
    optional sint64 count = 8;
  }`;

it('refuses every Protobuf value that would be dropped or altered', async () => {
  expectMismatches(await serializer('protobuf', PROTO), [
    [PRIVATE, []],
    [[], []],
    [{ name: PRIVATE }, ['name']],
    [{ node_name: 5 }, ['node_name']],
    [{ node_name: 'a', nodeName: 'b' }, ['nodeName']],
    [{ kind: PRIVATE }, ['kind']],
    [{ kind: 2 }, ['kind']],
    [{ children: {} }, ['children']],
    [{ children: [{}, { children: [new Date()] }] }, ['children', 1, 'children', 0]],
    [{ byNumber: { x: {} } }, ['byNumber', 'x']],
    [{ by_number: { 1: null } }, ['by_number', '1']],
    [{ small: 2 ** 31 }, ['small']],
    [{ small: 0.5 }, ['small']],
    [{ large: -1 }, ['large']],
    [{ large: 2 ** 53 }, ['large']],
    [{ large: 2n ** 64n }, ['large']],
    [{ small: 0, large: 1 }, ['large']],
    [{ blob: PRIVATE }, ['blob']],
  ]);
  const proto2 = await serializer('protobuf', 'syntax = "proto2"; message A { required bool b = 1; }');
  expectMismatches(proto2, [[{}, ['b']]]);
  expect([...proto2({ b: false })]).toEqual([...HEADER, 0, 8, 0]);
});

it('writes any 64-bit integer exactly, and a zero that was set', async () => {
  const serialize = await serializer('protobuf', `\uFEFF${PROTO.replaceAll('\n', '\r\n')}`);
  const Node = protobufjs
    .parse('syntax = "proto3"; message N { optional sint64 count = 8; }')
    .root.lookupType('N');
  const exact = fc.property(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), (count) => {
    const bytes = serialize({ count });
    const decoded = Node.decode(bytes.subarray(6));
    expect(`${decoded.count}`).toBe(`${count}`);
    for (const same of [{ count: `${count}` }, decoded]) expect(serialize(same)).toEqual(bytes);
  });
  fc.assert(exact, { seed: 5, numRuns: 200 });
  expect([...serialize({ small: 0, count: 0, blob: null })]).toEqual([...HEADER, 0, 40, 0, 64, 0]);
});

it('writes an index beyond 63 in two bytes, and says what a Protobuf schema lacks', async () => {
  const many = Array.from({ length: 70 }, (_, index) => `message M${index} {}`).join('\n');
  expect([...(await serializer('protobuf', many, { message: 'M64' }))({})]).toEqual([...HEADER, 2, 0x80, 1]);
  await expect(serializer('protobuf', PROTO, { message: 'Leaf' })).rejects.toThrow(/It has: Node/);
  await expect(serializer('protobuf', 'syntax = "proto3"; message A { Money m = 1; }')).rejects.toMatchObject(
    {
      code: 'INVALID_SCHEMA',
      message: expect.stringMatching(/Money.*references/),
    },
  );
});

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
    [{ at: 1n }, []],
    [undefined, []],
  ]);
  const dated = await serializer(
    'jsonSchema',
    { type: 'string', format: 'day' },
    { ajv: { formats: { day: /^\d+$/ } } },
  );
  expectMismatches(dated, [[PRIVATE, []]]);
});
