// Java resolves each generated schema, and values are made from its reading, so no rule of ours judges itself.
import { isDeepStrictEqual } from 'node:util';
import avsc from 'avsc';
import { narrowed } from './chance';

const PRIMITIVES = ['null', 'boolean', 'int', 'long', 'float', 'double', 'string', 'bytes'];
const FIELD_NAMES = ['a', 'b', 'c', 'length', 'constructor', 'valueOf'];
const DEFAULTS = {
  ...{ null: ['null'], boolean: ['true'], int: ['-7'], float: ['0.5', '2'], double: ['1e300', '-0.1'] },
  ...{
    long: ['9223372036854775807', '-9007199254740993', '5'],
    string: ['"é"', '""'],
    bytes: ['"\\u00ff\\u0000"'],
  },
};
const TICKS_IN_MS = { 'timestamp-millis': 1n, 'timestamp-micros': 1000n, 'timestamp-nanos': 1_000_000n };
const LOGICAL = [
  ...Object.keys(TICKS_IN_MS).map((logicalType) => ({ type: 'long', logicalType })),
  { type: 'int', logicalType: 'date' },
  { type: 'string', logicalType: 'uuid' },
  { type: 'bytes', logicalType: 'decimal', precision: 20, scale: 2 },
];

/** Few names in few namespaces, so that namesakes abound. Java refuses some of the results. */
function schemaMaker(chance) {
  const { pick, oneIn, some } = chance;
  const declared = [];

  function nameWithin(outer) {
    const [name, space] = [pick(['A', 'B', 'C', 'D', 'E']), pick(['', 'x', 'y', 'x.y'])];
    const [attributes, namespace] = pick([
      [{ name }, outer],
      [{ name, namespace: space }, space],
      [{ name: `z.${name}`, namespace: space }, 'z'],
    ]);
    const full = namespace ? `${namespace}.${name}` : name;
    if (declared.some((one) => one.full === full)) return undefined;
    declared.push({ name, full, namespace });
    return { attributes, namespace };
  }

  function field(name, namespace, depth) {
    const type = make(namespace, depth + 1);
    const kind = Array.isArray(type) ? pick([type[0], type[0], pick(type)]) : type;
    // In a union, Java takes any default for an empty array, map or record, and cuts 0.5 to a whole number.
    const isGreedy = (one) =>
      !['null', 'boolean', 'float', 'double', 'string', 'bytes'].includes(one.type ?? one);
    const isSafe = !Array.isArray(type) || !type.some((one) => one !== kind && isGreedy(one));
    const json =
      isSafe && (kind.items ? '[]' : typeof kind === 'string' && DEFAULTS[kind] && pick(DEFAULTS[kind]));
    return { name, type, ...(json && !oneIn(3) && { default: `<<${Buffer.from(json).toString('hex')}>>` }) };
  }

  function named(kind, outer, depth) {
    const { attributes, namespace } = nameWithin(outer) ?? {};
    if (!attributes) return pick(PRIMITIVES);
    if (kind === 'enum') return { type: kind, ...attributes, symbols: some(['X', 'Y', 'Z'], 2, 3) };
    if (kind === 'fixed') {
      const logical = [
        { logicalType: 'decimal', precision: 20, scale: 2, size: 9 },
        { logicalType: 'uuid', size: 16 },
      ];
      return { type: kind, ...attributes, ...pick([{ size: 0 }, { size: 3 }, ...logical]) };
    }
    const fields = some(FIELD_NAMES, 1, 4).map((name) => field(name, namespace, depth));
    return { type: kind, ...attributes, fields };
  }

  function make(namespace, depth, isBranch = false) {
    const kinds = ['primitive', 'logical', 'enum', 'fixed', 'name', 'name'];
    if (depth < 4)
      kinds.push(
        'record',
        'record',
        'array',
        'map',
        ...(isBranch ? [] : ['union', 'union', 'nullable', 'time']),
      );
    const kind = pick(kinds);
    if (kind === 'time') return chance.shuffled([LOGICAL[1], ...some(['null', 'string'], 1, 2)]);
    if (kind === 'logical') return pick(LOGICAL);
    if (kind === 'array') return { type: kind, items: make(namespace, depth + 1) };
    if (kind === 'map') return { type: kind, values: make(namespace, depth + 1) };
    if (kind === 'nullable') return chance.shuffled(['null', pick(PRIMITIVES.slice(1))]);
    if (kind === 'union') {
      const branches = ['null', ...chance.times(1 + chance.below(3), () => make(namespace, depth + 1, true))];
      const keyOf = (one) => (one.name ? one : (one.type ?? one));
      return branches.filter((one, at) => branches.findIndex((other) => keyOf(other) === keyOf(one)) === at);
    }
    if (kind === 'name' && declared.length > 0) {
      const target = pick(declared);
      return ['', namespace].includes(target.namespace) ? target.name : target.full;
    }
    return ['primitive', 'name'].includes(kind) ? pick(PRIMITIVES) : named(kind, namespace, depth);
  }

  return { named, make };
}

/** A default is spliced in as text, since no JavaScript number holds the largest long. */
const textOf = (schema) =>
  JSON.stringify(schema).replace(/"<<(\w+)>>"/g, (_, hex) => `${Buffer.from(hex, 'hex')}`);

function makeTexts(chance) {
  const { named, make } = schemaMaker(chance);
  const shared = { name: 'shared', type: { type: 'enum', name: 'common.Unit', symbols: ['X', 'Y'] } };
  const references = chance.times(chance.below(3), () => named('record', '', 2)).filter((one) => one.fields);
  if (chance.oneIn(3)) for (const { fields } of references) fields.push(shared);
  return [...references, chance.oneIn(5) ? make('', 0) : named('record', '', 0)].map(textOf);
}

/** A conversion as programs write them, which takes whatever `new Date` takes. */
class LaxMicros extends avsc.types.LogicalType {
  _toValue(value) {
    return new Date(value).getTime() * 1000;
  }
}

const KINDS = {
  int: 'number',
  long: 'number',
  float: 'number',
  double: 'number',
  enum: 'string',
  fixed: 'bytes',
};
const kindOf = ({ kind }) => KINDS[kind] ?? (kind === 'map' ? 'record' : kind);
const WRONG = {
  ...{ int: [2 ** 31, 0.5, '1'], long: [2 ** 53, 2n ** 63n, null], float: [1e39, '1'], double: [1n, null] },
  ...{
    string: ['\ud83d', 5],
    boolean: [0, 'true'],
    enum: ['toString', 0],
    bytes: [[1], 5],
    fixed: [Buffer.alloc(1)],
  },
  ...{ array: [new Set([1]), 'ab'], map: [new Set([1])], record: [[], 5], null: [0] },
};

function bitsOf(number, kind) {
  const bytes = Buffer.alloc(kind === 'float' ? 4 : 8);
  bytes[kind === 'float' ? 'writeFloatBE' : 'writeDoubleBE'](number);
  return bytes.toString('hex');
}

/** Returns `[as a program likes it, its underlying value, as Judge.java shows it]`. */
function logicalValue(chance, { logicalType, kind, size }) {
  if (logicalType === 'uuid') {
    const bytes = chance.bytes(16);
    const text = bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    return [text, kind === 'fixed' ? bytes : text, text];
  }
  if (logicalType === 'decimal') {
    const cents = chance.integer(64);
    const digits = `${cents < 0n ? -cents : cents}`.padStart(3, '0');
    const text = `${cents < 0n ? '-' : ''}${digits.slice(0, -2)}.${digits.slice(-2)}`;
    const bytes = Buffer.alloc(size ?? 8, cents < 0n ? 0xff : 0);
    bytes.writeBigInt64BE(cents, bytes.length - 8);
    return [chance.pick([text, `${text}00`, `${cents}e-2`]), bytes, text];
  }
  const year = chance.pick([1700, 1800, 1969, 1970, 2024, 2200]);
  const date = new Date(Date.UTC(year, 0, 1 + chance.below(365)));
  if (logicalType === 'date') return [date, date / 86_400_000, date.toISOString().slice(0, 10)];
  date.setTime(date.getTime() + chance.below(86_400_000));
  return [
    date,
    narrowed(BigInt(date.getTime()) * TICKS_IN_MS[logicalType]),
    date.toISOString().replace('.000', ''),
  ];
}

/** Returns a value, what Java must read, and where a fault was planted in it, if one was. */
function makeValue(chance, { root, named }, hasClass) {
  const { pick, oneIn } = chance;
  const typeOf = (type) => (typeof type === 'string' ? named[type] : type);
  const isCustom = (type) => hasClass && type.logicalType === 'timestamp-micros';
  const sample = { isPlain: oneIn(2), wantsFault: oneIn(4), faultPath: undefined, mayBeRefused: false };

  function union(branches, path) {
    const branch =
      path.length > 5 ? (branches.find(({ kind }) => kind === 'null') ?? branches[0]) : pick(branches);
    const kinds = branches.filter((one) => !isCustom(one)).map(kindOf);
    const mustWrap = new Set(kinds).size < kinds.length;
    const mayWrap = mustWrap || !branches.some(({ kind }) => kind === 'map');
    const wraps = branch.kind !== 'null' && mayWrap && (mustWrap || oneIn(4));
    const isRivalled = branch.kind === 'record' || branches.filter((one) => one.logicalType).length > 1;
    if (!wraps && branch.kind !== 'null' && isRivalled && branches.some(isCustom)) sample.mayBeRefused = true;
    // A bare text belongs to the branch that takes text as it is.
    const place = wraps ? 'free' : kinds.includes('string') ? 'beside text' : 'bare';
    const [value, read] = make(branch, wraps ? [...path, branch.name] : path, place);
    return [wraps ? { [branch.name]: value } : value, [branch.name, read]];
  }

  function members(entries, toValue = Object.fromEntries) {
    const given = entries.filter(([, [value]]) => value !== undefined);
    const read = Object.fromEntries(entries.map(([key, [, read]]) => [key, read]));
    return [toValue(chance.shuffled(given.map(([key, [value]]) => [key, value]))), read];
  }

  function make(reference, path, place = 'free') {
    const type = typeOf(reference);
    const { kind } = type;
    if (path.length > 12) throw new RangeError('This record always contains itself.');
    if (sample.wantsFault && !sample.faultPath && place === 'free' && kind !== 'union' && oneIn(4)) {
      sample.faultPath = path;
      return [isCustom(type) ? null : pick(type.logicalType ? [true, new Date(Number.NaN)] : WRONG[kind])];
    }
    if (type.logicalType) {
      const [liked, underlying, read] = logicalValue(chance, type);
      const isHidden = place === 'beside text' && typeof liked === 'string';
      return [!isCustom(type) && (isHidden || sample.isPlain) ? underlying : liked, read];
    }
    const count = path.length > 5 ? 0 : chance.below(3);
    const plain = (value) => [value, `${value}`];
    switch (kind) {
      case 'null':
        return [null, null];
      case 'boolean':
        return plain(oneIn(2));
      case 'int':
        return plain(Number(chance.integer(32)));
      case 'long':
        return plain(pick([narrowed, BigInt])(chance.integer(64)));
      case 'string':
        return plain(chance.text());
      case 'enum':
        return plain(pick(type.symbols));
      case 'float':
      case 'double': {
        const number = chance.float();
        return [number, bitsOf(number, kind)];
      }
      case 'bytes':
      case 'fixed': {
        const bytes = chance.bytes(type.size ?? pick([0, 1, 64]));
        return [bytes, bytes.toString('hex')];
      }
      case 'union':
        return union(type.branches.map(typeOf), path);
      case 'array': {
        const items = chance.times(count, (index) => make(type.item, [...path, index]));
        return [items.map(([value]) => value), items.map(([, read]) => read)];
      }
      case 'map': {
        const keys = chance.some(['', 'é', 'string', '__proto__', 'constructor'], count, count);
        const entries = keys.map((key) => [key, make(type.item, [...path, key])]);
        return members(entries, pick([Object.fromEntries, (pairs) => new Map(pairs)]));
      }
      default:
        return members(
          type.fields.map((field) => [
            field.name,
            'default' in field && oneIn(2)
              ? [undefined, field.default]
              : make(field.type, [...path, field.name]),
          ]),
        );
    }
  }

  const [value, expected] = make(root, []);
  return { ...sample, value, expected };
}

export async function avroCase(chance, { judge }) {
  for (;;) {
    const texts = makeTexts(chance);
    const model = await judge.ask({ ask: 'describe', texts });
    if (model.error) continue;
    const hasClass = chance.oneIn(2);
    let samples: unknown[];
    try {
      samples = chance.times(20, () => makeValue(chance, model, hasClass));
    } catch (error) {
      if (error instanceof RangeError) continue;
      throw error;
    }
    return {
      schema: texts.at(-1),
      references: texts.slice(0, -1).map((schema, at) => ({ name: `reference${at}`, schema })),
      options: hasClass ? { avsc: { logicalTypes: { 'timestamp-micros': LaxMicros } } } : {},
      samples,
      async check(stored) {
        const read = await judge.ask({
          ask: 'read',
          texts,
          bodies: stored.map(({ body }) => body.toString('hex')),
        });
        return stored.map(({ expected }, at) =>
          isDeepStrictEqual(read[at], expected)
            ? undefined
            : `Java read ${JSON.stringify(read[at])}, not ${JSON.stringify(expected)}`,
        );
      },
    };
  }
}
