import fc from 'fast-check';
import protobufjs from 'protobufjs';
import { expect, it } from 'vitest';
import { expectHex, expectMismatches, HEADER, Hidden, PRIVATE, serializer } from './serializing';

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
    [{ name: null }, ['name']],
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
    [{ node_name: '😀'.slice(0, 1) }, ['node_name']],
    [{ by_number: { '01': {} } }, ['by_number', '01']],
    [
      {
        by_number: new Map([
          [1, {}],
          ['1', {}],
        ]),
      },
      ['by_number', '1'],
    ],
    [{ by_number: new Map([[{}, {}]]) }, ['by_number']],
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
  expect([...serialize({ small: 0, count: 0, blob: null, other: undefined })]).toEqual([
    ...HEADER,
    0,
    40,
    0,
    64,
    0,
  ]);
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

it('writes both keys of a Protobuf map of booleans', async () => {
  const serialize = await serializer('protobuf', 'syntax = "proto3"; message A { map<bool, int32> m = 1; }');
  const entries = [
    [10, 4, 8, 0, 16, 1],
    [10, 4, 8, 1, 16, 2],
  ];
  expect([...serialize({ m: { false: 1, true: 2 } })]).toEqual([...HEADER, 0, ...entries.flat()]);
});

const proto3 = (body, options = {}) => serializer('protobuf', `syntax = "proto3"; ${body}`, options);
const file = (name, body) => ({ name, schema: `syntax = "proto3"; ${body}` });

it('takes a type from the scopes around a field, and never from one beside it', async () => {
  const serialize = await proto3(`package shop;
    enum Status { NONE = 0; PAID = 1; }
    message Order { Status status = 1; message Refund { enum Status { OPEN = 0; PAID = 2; } } }`);
  expectHex(serialize, [[{ status: 'PAID' }, '00 0801']]);
  // The first part of a name decides the scope, even where the rest is then missing.
  await expect(proto3('message A { message B {} B.C c = 1; } message B { message C {} }')).rejects.toThrow(
    'A.c has the type B.C',
  );
});

it('sees the types of imported files, and of their public imports, before any other', async () => {
  const references = [
    file('near.proto', 'package a.b; enum E { NEAR = 0; X = 1; }'),
    file('far.proto', 'package a; enum E { FAR = 0; X = 2; }'),
  ];
  for (const [how, hex] of [
    ['', '00 0802'],
    ['public', '00 0801'],
  ]) {
    const middle = file('middle.proto', `/* import public "near.proto"; */ import ${how} 'near.proto';`);
    const body = 'package a.b; import "middle.proto"; import "far.proto"; message M { E e = 1; }';
    expectHex(await proto3(body, { references: [...references, middle] }), [[{ e: 'X' }, hex]]);
  }
});

it('writes the message of a file that the schema only passes on', async () => {
  const references = [file('a.proto', 'package p; message A {} message B { bool b = 1; }')];
  expectHex(await proto3('import public "a.proto";', { references, message: 'B' }), [
    [{ b: true }, '0202 0801'],
  ]);
});

it('takes each spelling of a name, unless it could mean two fields', async () => {
  const schema = `message A {
    optional int32 line_1 = 1 [json_name = "first"];
    optional int32 a_b = 2; optional int32 aB = 3;
    optional int32 c_d = 4; optional int32 c__d = 5;
    optional int32 constructor = 6;
    optional group MyGroup = 7 { optional int32 n = 1; }
    extensions 10 to 20;
  }
  extend A { optional int32 more = 10; }`;
  const serialize = await serializer('protobuf', schema);
  expectHex(serialize, [
    ...['line_1', 'line1', 'first'].map((name) => [{ [name]: 1 }, '00 0801']),
    ...['mygroup', 'myGroup'].map((name) => [{ [name]: { n: 1 } }, '00 3b 0801 3c']),
    [{ aB: 1, a_b: 2 }, '00 1002 1801'],
    [{}, '00'],
    [{ constructor: 1 }, '00 3001'],
    [{ '.more': 1 }, '00 5001'],
  ]);
  expectMismatches(serialize, [[{ cD: 1 }, ['cD']]]);
});

it('reads the fields that a class keeps behind getters', async () => {
  class Price {
    #cents = 5;
    get cents() {
      return this.#cents;
    }
    get text() {
      return 'not a field';
    }
  }
  expectHex(await proto3('message Price { int32 cents = 1; }'), [[new Price(), '00 0805']]);
});

it('takes an object, a Map or a list for a map in its long form', async () => {
  const serialize = await proto3(`message A {
    repeated .A.TagsEntry tags = 1;
    message TagsEntry { option map_entry = true; int32 key = 1; string value = 2; }
  }`);
  const forms = [{ 1: 'b' }, new Map([[1, 'b']]), [{ key: 1, value: 'b' }]];
  expectHex(
    serialize,
    forms.map((tags) => [{ tags }, '00 0a05 0801 120162']),
  );
});

it("knows the registry's built-in files, and prefers a reference of the same name", async () => {
  const body = `import "confluent/meta.proto"; import "confluent/type/decimal.proto";
    import "google/protobuf/struct.proto"; import "google/type/date.proto";
    message A {
      confluent.type.Decimal price = 1 [(confluent.field_meta) = { params: [{ key: "scale", value: "2" }] }];
      google.protobuf.Value detail = 2;
      google.type.Date due = 3;
    }`;
  expectHex(await proto3(body), [
    [{ price: { value: Buffer.of(1), precision: 4, scale: 2 } }, '00 0a07 0a0101 1004 1802'],
    [{ detail: { string_value: 'x' } }, '00 1203 1a0178'],
    [{ detail: { nullValue: 'NULL_VALUE' } }, '00 1202 0800'],
    [{ due: { day: 1 } }, '00 1a02 1801'],
  ]);
  const references = [file('google/type/date.proto', 'package google.type; message Date { int32 day = 9; }')];
  expectHex(await proto3(body, { references }), [[{ due: { day: 1 } }, '00 1a02 4801']]);
});

it('writes a length of any size before a message', async () => {
  const schema = 'syntax = "proto3"; message A { A inner = 1; string text = 2; int32 last = 3; }';
  const [serialize, A] = [
    await serializer('protobuf', schema),
    protobufjs.parse(schema).root.lookupType('A'),
  ];
  for (const around of [128, 16_384, 65_536, 2 ** 21]) {
    for (let length = around - 16; length <= around; length++) {
      const value = { inner: { inner: { text: 'x'.repeat(length) }, last: 1 }, last: 2 };
      expect(serialize(value).subarray(6).equals(A.encode(value).finish()), `${length}`).toBe(true);
    }
  }
});

it('refuses a number as the key of a Map if its text has other digits', async () => {
  const serialize = await serializer('protobuf', 'syntax = "proto3"; message M { map<int64, bool> m = 1; }');
  expectMismatches(serialize, [[{ m: new Map([[2 ** 60, true]]) }, ['m']]]);
});

it("refuses what Google's types forbid", async () => {
  const serialize = await serializer(
    'protobuf',
    `syntax = "proto3";
    import "google/protobuf/struct.proto"; import "google/protobuf/timestamp.proto";
    message M { google.protobuf.Value v = 1; google.protobuf.Timestamp t = 2; }`,
  );
  expectHex(serialize, [[{ v: { nullValue: 0 } }, '00 0a02 0800']]);
  expectMismatches(serialize, [
    [{ v: { nullValue: null } }, ['v']],
    [{ t: new Date('+010000-01-01') }, ['t']],
    [{ t: new Date('0000-12-31') }, ['t']],
  ]);
});

it('refuses a map that would be stored empty', async () => {
  const serialize = await serializer(
    'protobuf',
    'syntax = "proto3"; message M { map<string, string> m = 1; }',
  );
  expectMismatches(serialize, [[{ m: new Hidden() }, ['m']]]);
});

it('keeps a Timestamp and a Duration within their ranges', async () => {
  const serialize =
    await proto3(`import "google/protobuf/duration.proto"; import "google/protobuf/timestamp.proto";
    message M { google.protobuf.Timestamp t = 1; google.protobuf.Duration d = 2; }`);
  expectHex(serialize, [
    [{ t: { seconds: '253402300799', nanos: 999_999_999 } }, '00 0a0d 08ff82d1ffaf07 10ff93ebdc03'],
    [{ t: { seconds: null }, d: { nanos: -1 } }, '00 0a00 120b 10ffffffffffffffffff01'],
  ]);
  expectMismatches(serialize, [
    [{ t: { seconds: 1_700_000_000_000 } }, ['t', 'seconds']],
    [{ t: { seconds: -62_135_596_801n } }, ['t', 'seconds']],
    [{ t: { nanos: 1e9 } }, ['t', 'nanos']],
    [{ t: { seconds: -1, nanos: -1 } }, ['t', 'nanos']],
    [{ d: { seconds: '315576000001' } }, ['d', 'seconds']],
    [{ d: { nanos: -1e9 } }, ['d', 'nanos']],
    [{ d: { seconds: 1, nanos: -1 } }, ['d', 'nanos']],
    [{ d: { seconds: -1, nanos: 1 } }, ['d', 'nanos']],
  ]);
});

it('takes a group wherever protoc does, with all that a message may hold', async () => {
  const schema = `message A {
    optional /* } */ group Outer = 1 [deprecated = true, (note) = { text: "};" }] { // A comment ends only at a line feed: \u2028 group B = 9 {
      map<string, bool> flags = 1;
      oneof choice { int32 n = 2; group Inner = 3 { optional int32 n = 1; } }
      extensions 10 to 20;
    }
    message B { optional string group = 1 [default = "group C = 1 {"]; }
  }
  extend A.Outer { repeated group More = 10 {} }`;
  const serialize = await serializer('protobuf', schema);
  expectHex(serialize, [
    [{ outer: { flags: { a: true }, n: 1 } }, '00 0b 0a05 0a0161 1001 1001 0c'],
    [{ outer: { inner: { n: 1 }, '.more': [{}] } }, '00 0b 1b08011c 5354 0c'],
  ]);
  expectMismatches(serialize, [[{ outer: { n: 1, inner: {} } }, ['outer', 'inner']]]);
  expectHex(await serializer('protobuf', schema, { message: 'A.B' }), [[{ group: '' }, '040000 0a00']]);
  for (const broken of ['message A { optional group G = 1 {', 'message A {} } message B {}'])
    await expect(serializer('protobuf', broken)).rejects.toMatchObject({ code: 'INVALID_SCHEMA' });
});

it('takes an enum whose values have the names of methods', async () => {
  const serialize = await proto3('message M { E e = 1; } enum E { toString = 0; valueOf = 1; }');
  expectHex(serialize, [[{ e: 'valueOf' }, '00 0801']]);
  expectMismatches(serialize, [[{ e: { valueOf: 1 } }, ['e']]]);
});
