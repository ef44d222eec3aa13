// The writers here write each value exactly, or refuse it and name its field.
import { eachItem, generate, smallFirst } from '../generate';
import { type Fields, hasFields, isObject, Mismatch, ownEntries, refuse, within } from '../mismatch';
import { recursive } from '../recursion';
import { bytesOf, writeRaw, writeZigzag32 } from '../scalars';
import type { Write } from '../slab';
import type { CustomTypes } from './custom-types';
import { encodeDefault } from './defaults';
import { standardOf } from './logical-types';
import { PRIMITIVE_WRITERS } from './primitives';
import { type AvroType, type RecordType, shortName } from './schema';
import { unionWriter } from './union';

export function avroWriter(root: AvroType, customs: CustomTypes, alwaysWraps: boolean): Write {
  const recordWriterOf = recursive((type: RecordType) => recordWriter(type, writerOf));

  function writerOf(type: AvroType): Write {
    const write = underlyingWriter(type);
    const convert = customs.get(type) ?? standardOf(type)?.convert;
    return convert ? (value, slab, at) => write(convert(value), slab, at) : write;
  }

  function underlyingWriter(type: AvroType): Write {
    switch (type.kind) {
      case 'record':
        return recordWriterOf(type);
      case 'enum':
        return enumWriter(type.symbols);
      case 'fixed':
        return fixedWriter(type.size);
      case 'array':
        return arrayWriter(writerOf(type.item));
      case 'map':
        return mapWriter(writerOf(type.item));
      case 'union':
        return unionWriter(
          type.branches.map((type) => ({ type, write: writerOf(type), isCustom: customs.has(type) })),
          alwaysWraps,
        );
      case 'int':
      case 'long':
        return smallFirst(writeZigzag32, PRIMITIVE_WRITERS[type.kind]);
      default:
        // Confluent's serializers write a schema of bytes alone with no length before them.
        if (type === root && type.kind === 'bytes')
          return (value, slab, at) => writeRaw(bytesOf(value), slab, at);
        return PRIMITIVE_WRITERS[type.kind];
    }
  }

  return writerOf(root);
}

function recordWriter(type: RecordType, writerOf: (type: AvroType) => Write): Write {
  const names = type.fields.map(({ name }) => name);
  const defaults = type.fields.map((field) => encodeDefault(field.type, field.default));
  const writers = type.fields.map((field) => writerOf(field.type));
  const isOptional = !defaults.includes(undefined);
  const checkRecord = isOptional ? optionalRecordCheck(type) : checkObject;

  const steps = names.map((name, index) => {
    const key = JSON.stringify(name);
    // Every object inherits a `constructor` and a `toString`, which are not values of its own.
    const read =
      name in Object.prototype
        ? `Object.hasOwn(record, ${key}) ? record[${key}] : undefined`
        : `record[${key}]`;
    const write = `write${index}(value, slab, at)`;
    return `
      field = ${index};
      value = ${read};
      at = ${defaults[index] ? `value === undefined ? writeRaw(defaults[${index}], slab, at) : ${write}` : write};`;
  });
  const source = `(record, slab, at) => {
      ${isOptional ? '' : 'if (record?.constructor !== Object)'} checkRecord(record, name);
      let field, value;
      try {${steps.join('')}
        return at;
      } catch (thrown) {
        throw within(names[field], thrown);
      }
    }`;
  return generate(source, writers, { name: type.name, names, defaults, checkRecord, writeRaw, within });
}

function checkObject(value: unknown, name: string): void {
  if (!isObject(value) || Array.isArray(value) || value instanceof Map) refuse(`an object (${name})`, value);
}

/**
 * Any object would do for a record whose fields all have defaults, and be stored empty: a promise that nobody
 * awaited, or the record wrapped in its name.
 */
function optionalRecordCheck({ name = '', fields }: RecordType): (value: unknown) => void {
  const names = new Set(fields.map((field) => field.name));
  const isWrapper = (value: Fields, key: string) =>
    shortName(key) === shortName(name) && isObject(value[key]);
  return (value) => {
    if (!hasFields(value)) refuse(`an object (${name})`, value);
    let wrapper: string | undefined;
    for (const key in value) {
      if (names.has(key)) return;
      if (isWrapper(value, key)) wrapper = key;
    }
    if (wrapper)
      throw new Mismatch(`is not a field of ${name}. Pass the record without this wrapper`, [wrapper]);
  };
}

function enumWriter(symbols: string[]): Write {
  const indexes = new Map<unknown, number>(symbols.map((symbol, index) => [symbol, index]));
  const expected = `one of ${symbols.join(', ')}`;
  return (value, slab, at) => writeZigzag32(indexes.get(value) ?? refuse(expected, value), slab, at);
}

function fixedWriter(size: number): Write {
  return (value, slab, at) => {
    const bytes = bytesOf(value);
    if (bytes.length !== size) throw new Mismatch(`must be ${size} bytes long, but is ${bytes.length}`);
    return writeRaw(bytes, slab, at);
  };
}

/** An array or a map is one block of items after their count, and then an empty block. */
function arrayWriter(writeItem: Write): Write {
  const writeItems = eachItem(writeItem);
  return (value, slab, at) => {
    if (Array.isArray(value) && value.length > 0) at = writeZigzag32(value.length, slab, at);
    return writeZigzag32(0, slab, writeItems(value, slab, at));
  };
}

function mapWriter(writeItem: Write): Write {
  return (value, slab, at) => {
    const isMap = value instanceof Map;
    if (!isMap && !hasFields(value)) refuse('an object or a Map', value);
    const entries = isMap ? [...value] : ownEntries(value);
    if (entries.length > 0) at = writeZigzag32(entries.length, slab, at);
    for (const [key, item] of entries) {
      if (typeof key !== 'string') throw new Mismatch('has a key that is not a string');
      try {
        at = writeItem(item, slab, PRIMITIVE_WRITERS.string(key, slab, at));
      } catch (thrown) {
        throw within(key, thrown);
      }
    }
    return writeZigzag32(0, slab, at);
  };
}
