// protoc resolves each generated schema, and values are made from its descriptors, so no rule of ours judges itself.
// Each value is also spelled in Protobuf's text format, from which protoc writes the bytes to compare with.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import protobufjs from 'protobufjs';
import descriptor from 'protobufjs/ext/descriptor/index.js';
import { narrowed } from './chance';
import { BUILT_IN, makeFiles } from './protobuf-schemas';

const { Type: TYPES, Label: LABELS } = descriptor.FieldDescriptorProto;
const kindOf = (field) =>
  Object.keys(TYPES)
    .find((name) => TYPES[name] === field.type)
    .slice(5)
    .toLowerCase();

function protoc({ tools, folder }, args, input = undefined) {
  return spawnSync(join(tools, 'protoc.exe'), ['-I.', `-I${tools}`, ...args], {
    cwd: folder,
    input,
    maxBuffer: 2 ** 28,
  });
}

/** Leaves out the lines that protoc refuses. Returns the descriptors, or nothing if it refuses the rest too. */
function compile(place, files) {
  for (let attempt = 0; attempt < 8; attempt++) {
    for (const [name, lines] of Object.entries(files)) {
      writeFileSync(join(place.folder, name), lines.map((line) => line.line ?? line).join('\n'));
    }
    const { status, stderr } = protoc(place, ['--include_imports', '-oset.bin', ...Object.keys(files)]);
    if (status === 0)
      return descriptor.FileDescriptorSet.decode(readFileSync(join(place.folder, 'set.bin'))).file;
    const refused = [...`${stderr}`.matchAll(/^(\w+\.proto):(\d+):\d+: (?!warning|Import)/gm)];
    if (refused.length === 0) return undefined;
    for (const [, name, number] of refused) files[name][number - 1] = '';
  }
  return undefined;
}

function typesIn(files) {
  const types = new Map();
  function add(scope, messages, enums, file) {
    for (const type of enums) types.set(`${scope}.${type.name}`, { type, file });
    for (const type of messages) {
      types.set(`${scope}.${type.name}`, { type, file });
      add(`${scope}.${type.name}`, type.nestedType, type.enumType, file);
    }
  }
  for (const file of files)
    add(file.package ? `.${file.package}` : '', file.messageType, file.enumType, file.name);
  return types;
}

const quoted = (bytes) => `"${Buffer.from(bytes).toString('hex').replace(/../g, '\\x$&')}"`;
const WRONG = {
  string: ['\ud83d', 5],
  bytes: ['a'],
  bool: [1],
  float: [1e39, '1'],
  double: ['1'],
  enum: ['valueOf', 77],
};

/** Returns a value, the same in text format, and where a fault was planted in it, if one was. */
function makeValue(chance, types, rootName) {
  const { pick, oneIn } = chance;
  const sample = { isPlain: oneIn(2), wantsFault: oneIn(4), faultPath: undefined, hasMap: false };

  function scalar(kind) {
    if (kind === 'bool')
      return pick([
        [true, 'true'],
        [false, 'false'],
      ]);
    if (kind === 'string' || kind === 'bytes') {
      const value = kind === 'string' ? chance.text() : chance.bytes(pick([0, 1, 130]));
      return [value, quoted(value)];
    }
    if (kind === 'float' || kind === 'double') {
      const number = chance.float();
      return [number, Object.is(number, -0) ? '-0.0' : `${number}`];
    }
    const number = chance.integer(Number(kind.slice(-2)), !/^(uint|fixed)/.test(kind));
    return [kind.endsWith('32') ? Number(number) : pick([narrowed, BigInt, String])(number), `${number}`];
  }

  function item(field, path) {
    const kind = kindOf(field);
    if (sample.wantsFault && !sample.faultPath && oneIn(6)) {
      sample.faultPath = path;
      return [pick(WRONG[kind] ?? [0.5, 2 ** 64, 2n ** 64n, '1e3', []]), ''];
    }
    if (kind === 'enum') {
      const { name, number } = pick(types.get(field.typeName).type.value);
      return [oneIn(4) ? number : name, name];
    }
    if (/^\.google\.protobuf\.(Timestamp|Duration)$/.test(field.typeName)) {
      const [seconds, ms] = [pick([-5e9, -1, 0, 1.7e9]), chance.below(1000)];
      const isTimestamp = field.typeName.endsWith('Timestamp');
      const nanos = (isTimestamp || seconds >= 0 ? ms : 0 - ms) * 1e6;
      const fields = { seconds: pick([Number, BigInt, String])(seconds), nanos };
      return [
        isTimestamp && oneIn(2) ? new Date(seconds * 1000 + ms) : fields,
        `{ seconds: ${seconds} nanos: ${nanos} }`,
      ];
    }
    if (!field.typeName) return scalar(kind);
    const [value, text] = message(field.typeName, path);
    return [value, `{ ${text} }`];
  }

  /** Returns the field's value, and the text of each of its occurrences. */
  function occurrences(field, path) {
    if (field.label !== LABELS.LABEL_REPEATED) {
      const [value, text] = item(field, path);
      return [value, [text]];
    }
    const entry = types.get(field.typeName)?.type;
    if (!entry?.options?.mapEntry) {
      const items = chance.times(chance.below(4), (index) => item(field, [...path, index]));
      return [items.map(([value]) => value), items.map(([, text]) => text)];
    }
    sample.hasMap = true;
    const keys = new Map(chance.times(chance.below(3), () => scalar(kindOf(entry.field[0])).reverse()));
    const entries = [...keys].map(([keyText, key]) => [
      key,
      keyText,
      ...item(entry.field[1], [...path, `${key}`]),
    ]);
    const pairs = entries.map(([key, , value]) => [key, value]);
    return [
      oneIn(2) ? new Map(pairs) : Object.fromEntries(pairs),
      entries.map(([, key, , text]) => `{ key: ${key} value: ${text} }`),
    ];
  }

  function message(name, path) {
    const [value, texts, chosen] = [{}, [], new Set()];
    for (const field of chance.shuffled(types.get(name).type.field)) {
      const oneof = Object.hasOwn(field, 'oneofIndex') ? field.oneofIndex : field.name;
      // A Value must have a kind.
      const isLeftOut =
        chosen.has(oneof) || (name !== '.google.protobuf.Value' && chance.below(8) <= path.length);
      if (isLeftOut && field.label !== LABELS.LABEL_REQUIRED) continue;
      chosen.add(oneof);
      const key = sample.isPlain ? field.name : pick([field.name, field.jsonName]);
      const [given, spelled] = occurrences(field, [...path, key]);
      value[key] = given;
      const textName = field.type === TYPES.TYPE_GROUP ? field.typeName.split('.').at(-1) : field.name;
      texts.push(...spelled.map((text) => `${textName}: ${text}`));
    }
    return [value, texts.join(' ')];
  }

  const [value, text] = message(rootName, []);
  return { ...sample, value, text };
}

/** Skips the message's indexes. */
function withoutIndexes(body) {
  const reader = protobufjs.Reader.create(body);
  for (let count = reader.sint32(); count > 0; count--) reader.sint32();
  return body.subarray(reader.pos);
}

function caseOf(chance, place, files, types, message, count) {
  const served = (name) => files[name].map((line) => line.served ?? line).join('\n');
  const batch = `syntax = "proto2"; import "main.proto"; message Batch { repeated ${message} item = 1; }`;
  function convert(direction, input) {
    writeFileSync(join(place.folder, 'batch.proto'), batch);
    const { status, stdout, stderr } = protoc(place, [`--${direction}=Batch`, 'batch.proto'], input);
    if (status !== 0 && direction === 'encode') throw new Error(`${stderr}`);
    return stdout;
  }
  const read = (bytes) => `${convert('decode', bytes)}`.split(/^item /m).slice(1);

  return {
    schema: served('main.proto'),
    references: Object.keys(files)
      .slice(0, -1)
      .map((name) => ({ name, schema: served(name) })),
    options: { message },
    samples: chance.times(count, () => makeValue(chance, types, message)),
    check(stored) {
      const bodies = stored.map(({ body }) => withoutIndexes(body));
      const ours = bodies
        .reduce((writer, body) => writer.uint32(10).bytes(body), protobufjs.Writer.create())
        .finish();
      const theirs = convert('encode', stored.map(({ text }) => `item { ${text} }`).join('\n'));
      const [got, expected, reader] = [read(ours), read(theirs), protobufjs.Reader.create(theirs)];
      return stored.map(({ hasMap }, at) => {
        const bytes = reader.skip(1).bytes();
        if (got[at] !== expected[at]) return `protoc read ${got[at]}, not ${expected[at]}`;
        // The order of a map's entries is free.
        const isSame = hasMap || bodies[at].equals(bytes);
        return isSame
          ? undefined
          : `protoc writes ${bytes.toString('hex')}, not ${bodies[at].toString('hex')}`;
      });
    },
  };
}

export function protobufCase(chance, place) {
  for (;;) {
    const files = makeFiles(chance);
    const types = typesIn(compile(place, files) ?? []);
    const own = [...types].filter(([, { type, file }]) => file === 'main.proto' && type.field?.length > 1);
    const messages = own.map(([name]) => name).filter((name) => !/Entry$|MyGroup/.test(name));
    if (messages.length > 0) return caseOf(chance, place, files, types, chance.pick(messages), 20);
  }
}

/** One message with a field of each type in Google's files, which protoc reads from Google's own jars. */
export function builtInCase(chance, place) {
  const head = ['syntax = "proto2";', ...BUILT_IN.map((file) => `import "${file}";`)];
  const names = [...typesIn(compile(place, { 'main.proto': [...head] }))]
    .filter(([name, { file }]) => !name.endsWith('Entry') && !file.includes('descriptor'))
    .map(([name]) => name);
  const fields = [...names, '.google.protobuf.SourceCodeInfo'].map(
    (name, at) => `optional ${name} f${at} = ${at + 1};`,
  );
  const files = { 'main.proto': [...head, 'message All {', ...fields, '}'] };
  return caseOf(chance, place, files, typesIn(compile(place, files)), '.All', 40);
}
