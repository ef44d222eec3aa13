// avsc parses the schema, but its encoder changes some values without a word: it flips the sign of a long below -2^52,
// writes half an emoji as invalid UTF-8, takes "toString" for an enum's first symbol, and writes a Map empty.
// The writers here write each value exactly, or refuse it and name its field.
import type { Type, types } from 'avsc';
import { tagOf } from '../errors';
import { SCALARS, type Write, writeRawBytes, writeString, writeVarint } from './avro-scalars';
import { Misfit, refuse, within } from './misfit';

type Fields = Record<string, unknown>;
/** The writers of the records met so far, because a record may contain itself. */
type Known = Map<Type, Write>;

const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;
/** False for a promise, a Date, a Set and whatever else keeps its contents out of its properties. */
const isPlainObject = (value: unknown): value is Fields =>
  isObject(value) && (value.constructor === Object || tagOf(value) === 'Object');
/** A logical type or a long of the program's own, which only avsc can write. */
const isCustom = ({ typeName }: Type) => /^(logical|abstract):/.test(typeName);

export function avroWriter(type: Type, known: Known = new Map()): Write {
  const inner = (part: Type) => avroWriter(part, known);
  if (isCustom(type)) return customWriter(type);
  switch (type.typeName) {
    case 'record':
    case 'error':
      return known.get(type) ?? recordWriter(type as types.RecordType, known);
    case 'enum':
      return enumWriter((type as types.EnumType).symbols);
    case 'fixed':
      return fixedWriter((type as types.FixedType).size);
    case 'array':
      return arrayWriter(inner((type as types.ArrayType).itemsType));
    case 'map':
      return mapWriter(inner((type as types.MapType).valuesType as Type));
    case 'union:unwrapped':
      return unionWriter((type as types.UnwrappedUnionType).types, inner);
    case 'union:wrapped':
      return wrappedUnionWriter((type as types.WrappedUnionType).types, inner);
    default:
      return SCALARS[type.typeName];
  }
}

function customWriter(type: Type): Write {
  return (value, slab, at) => {
    try {
      // A negative result counts the bytes that did not fit.
      const end: number = type.encode(value, slab, at);
      return end < 0 ? slab.length - end : end;
    } catch {
      // avsc's own error quotes the value.
      return refuse(type.typeName, value);
    }
  };
}

/** Its code is generated, since V8 makes a read or a call fast only where it always meets the same field. */
function recordWriter(type: types.RecordType, known: Known): Write {
  let write: Write;
  known.set(type, (value, slab, at) => write(value, slab, at));
  const names = type.fields.map(({ name }) => name);
  const defaults = type.fields.map((field) => field.defaultValue());
  const writers = type.fields.map((field) => avroWriter(field.type, known));
  // Any object would do for a record whose fields all have defaults, even a promise that nobody awaited.
  const isRecord = defaults.includes(undefined) ? isObject : isPlainObject;
  const refuseRecord = (value: unknown) => refuse(`an object (${type.name})`, value);

  const steps = names.map(
    (name, index) => `
      field = ${index};
      value = record[${JSON.stringify(name)}];
      at = write${index}(value === undefined ? defaults[${index}] : value, slab, at);`,
  );
  const source = `
    const [${names.map((_, index) => `write${index}`)}] = writers;
    return (record, slab, at) => {
      if (!isRecord(record)) refuseRecord(record);
      let field, value;
      try {${steps.join('')}
        return at;
      } catch (thrown) {
        throw within(names[field], thrown);
      }
    };`;
  const scope = { names, defaults, writers, isRecord, refuseRecord, within };
  write = new Function(...Object.keys(scope), source)(...Object.values(scope));
  known.set(type, write);
  return write;
}

function enumWriter(symbols: string[]): Write {
  const indexes = new Map<unknown, number>(symbols.map((symbol, index) => [symbol, index]));
  const expected = `one of ${symbols.join(', ')}`;
  return (value, slab, at) => writeVarint(indexes.get(value) ?? refuse(expected, value), slab, at);
}

function fixedWriter(size: number): Write {
  return (value, slab, at) => {
    const end = writeRawBytes(value, slab, at);
    if (end - at !== size) throw new Misfit(`must be ${size} bytes long, but is ${end - at}`);
    return end;
  };
}

/** An array or a map is one block of items after their count, and then an empty block. */
function arrayWriter(writeItem: Write): Write {
  return (value, slab, at) => {
    if (!Array.isArray(value)) refuse('an array', value);
    const count = value.length;
    if (count > 0) at = writeVarint(count, slab, at);
    let index = 0;
    try {
      for (; index < count; index++) at = writeItem(value[index], slab, at);
    } catch (thrown) {
      throw within(index, thrown);
    }
    return writeVarint(0, slab, at);
  };
}

function mapWriter(writeItem: Write): Write {
  return (value, slab, at) => {
    const isMap = value instanceof Map;
    if (!isMap && !isPlainObject(value)) refuse('an object or a Map', value);
    const entries = isMap ? [...value] : Object.entries(value);
    if (entries.length > 0) at = writeVarint(entries.length, slab, at);
    for (const [key, item] of entries) {
      if (typeof key !== 'string') throw new Misfit('has a key that is not a string');
      try {
        at = writeItem(item, slab, writeString(key, slab, at));
      } catch (thrown) {
        throw within(key, thrown);
      }
    }
    return writeVarint(0, slab, at);
  };
}

/** The kind of JavaScript value that each type takes. A union is left unwrapped only if its branches differ in this. */
const KINDS: Record<string, string> = {
  ...{ int: 'number', long: 'number', float: 'number', double: 'number', enum: 'string' },
  ...{ fixed: 'bytes', record: 'object', error: 'object', map: 'object' },
};

function kindOf(value: unknown): string {
  if (value === null) return 'null';
  if (typeof value !== 'object') return typeof value === 'bigint' ? 'number' : typeof value;
  if (Array.isArray(value)) return 'array';
  return value instanceof Uint8Array ? 'bytes' : 'object';
}

function unionWriter(branches: Type[], writerOf: (branch: Type) => Write): Write {
  const writers = branches.map(writerOf);
  const kinds = branches.map(({ typeName }) => KINDS[typeName] ?? typeName);
  const customs = branches.filter(isCustom);
  const expected = branches.map(({ name, typeName }) => name ?? typeName).join(' or ');
  return (value, slab, at) => {
    const custom = customs.length > 0 && customs.find((branch) => branch.isValid(value));
    const index = custom ? branches.indexOf(custom) : kinds.indexOf(kindOf(value));
    if (index < 0) refuse(expected, value);
    return writers[index](value, slab, writeVarint(index, slab, at));
  };
}

/** Takes null, or an object whose one property names the branch. */
function wrappedUnionWriter(branches: Type[], writerOf: (branch: Type) => Write): Write {
  const writers = branches.map(writerOf);
  const names = branches.map(({ branchName }) => branchName as string);
  const expected = names.map((name) => (name === 'null' ? name : `{ "${name}": ... }`)).join(' or ');
  return (value, slab, at) => {
    const keys = value === null ? ['null'] : isObject(value) ? Object.keys(value) : [];
    const index = keys.length === 1 ? names.indexOf(keys[0]) : -1;
    if (index < 0) refuse(expected, value);
    try {
      return writers[index](value && (value as Fields)[keys[0]], slab, writeVarint(index, slab, at));
    } catch (thrown) {
      throw within(keys[0], thrown);
    }
  };
}
