// Checks a value while it writes it, and reads each part once, so what is checked is what is stored. The writers
// check types and the members of objects and arrays. Every other keyword is left to ajv, which is given a scalar as
// it is, and a copy of an object or an array.
import { generate, smallFirst } from '../generate';
import { type Fields, isObject, refuse } from '../mismatch';
import { recursive } from '../recursion';
import { writeUtf8 } from '../scalars';
import type { Write } from '../slab';
import { arrayWriter, objectWriter, type WriteMember } from './containers';
import { admits, decidingSchema } from './narrow';
import { writeFraction, writeInteger, writeSmallInteger, writeSpelled, writeString } from './text';
import type { Validator } from './validator';
import { type JsonType, toJson, typeOf } from './values';
import { checkedCopy, toMismatch } from './verdict';

/** For each type, code that recognizes the values which `toJson` would return unchanged. The first match counts. */
const IS_PLAIN: Record<JsonType, string> = {
  string: "typeof value === 'string'",
  integer: 'Number.isInteger(value)',
  number: 'Number.isFinite(value)',
  boolean: "typeof value === 'boolean'",
  null: 'value === null',
  array: 'Array.isArray(value) && value.toJSON === undefined',
  object: 'value?.constructor === Object && value.toJSON === undefined',
};
const TYPES = Object.keys(IS_PLAIN) as JsonType[];

/** The keywords of objects and arrays that the writers check. ajv has checked the types of their values. */
interface Shape {
  properties?: Fields;
  required?: unknown[];
  additionalProperties?: unknown;
  items?: unknown;
  minItems?: number;
  maxItems?: number;
}
const OBJECT_KEYWORDS = ['properties', 'required', 'additionalProperties'];
const ARRAY_KEYWORDS = ['items', 'minItems', 'maxItems'];

const writeRawJson: Write = (raw, slab, at) => writeUtf8((raw as { rawJSON: string }).rawJSON, slab, at);

function scalarWriterOf(type: JsonType): Write {
  if (type === 'integer') return smallFirst(writeSmallInteger, writeInteger as Write);
  if (type === 'number') return writeFraction as Write;
  return type === 'string' ? (writeString as Write) : writeSpelled;
}

export function jsonWriter(validator: Validator): Write {
  const objectWriterOf = recursive((schema) => containerWriter(schema, 'object'));
  const arrayWriterOf = recursive((schema) => containerWriter(schema, 'array'));

  function writerOf(given: unknown): WriteMember {
    const schema = isObject(given) ? given : given !== false;
    const types = TYPES.filter((type) => admits(validator, schema, type));
    const writers = types.map(
      (type) => [type, typeWriter(decidingSchema(validator, schema, type), type)] as const,
    );
    return memberWriter(new Map(writers), schema === true ? writeRawJson : copyingWriter(schema));
  }

  /** The writer of one type of value, which the schema admits. */
  function typeWriter(schema: unknown, type: JsonType): Write {
    if (type === 'object') return objectWriterOf(schema);
    if (type === 'array') return arrayWriterOf(schema);
    const write = scalarWriterOf(type);
    if (schema === true) return write;
    const validate = validator.compile(schema);
    return (value, slab, at) => {
      if (!validate(value)) throw toMismatch(validate.errors, value);
      return write(value, slab, at);
    };
  }

  function containerWriter(schema: unknown, type: 'object' | 'array'): Write {
    const keywords = type === 'object' ? OBJECT_KEYWORDS : ARRAY_KEYWORDS;
    if (validator.checksOf(schema, type).some((one) => !keywords.includes(one))) return copyingWriter(schema);
    const shape: Shape = isObject(schema) ? schema : {};
    const { properties = {}, required = [], additionalProperties, items, minItems, maxItems } = shape;
    if (type === 'array')
      return Array.isArray(items) ? copyingWriter(schema) : arrayWriter(writerOf(items), minItems, maxItems);
    const requiredNames = new Set(required.map(String));
    const listed = [...new Set([...Object.keys(properties), ...requiredNames])].map((name) => ({
      name,
      isRequired: requiredNames.has(name),
      write: writerOf(Object.hasOwn(properties, name) ? properties[name] : additionalProperties),
    }));
    return objectWriter(listed, writerOf(additionalProperties));
  }

  /** Has ajv check a copy of the value. That also words the refusal of a value of the wrong type. */
  function copyingWriter(schema: unknown): Write {
    return (json, slab, at) => writeAny(checkedCopy(validator.compile(schema), json), slab, at, '');
  }

  const writeAny = writerOf(true);
  const { root, needsWholeValue } = validator;
  const writeRoot = needsWholeValue ? memberWriter(new Map(), copyingWriter(root)) : writerOf(root);
  return (data, slab, at) => {
    const end = writeRoot(data, slab, at, '');
    return end === at ? refuse('JSON', data) : end;
  };
}

/** Passes a value to the writer of its type. `writeOther` takes raw JSON and the types that have none. */
function memberWriter(writers: Map<JsonType | 'raw', Write>, writeOther: Write): WriteMember {
  const writeConverted: WriteMember = (value, slab, at, key) => {
    const json = toJson(value, key);
    return json === undefined ? at : (writers.get(typeOf(json)) ?? writeOther)(json, slab, at);
  };
  const cases = [...writers.keys()].map(
    (type, index) => `if (${IS_PLAIN[type as JsonType]}) return write${index}(value, slab, at);`,
  );
  const source = `(value, slab, at, key) => {
    ${cases.join('\n')}
    return writeConverted(value, slab, at, key);
  }`;
  return generate(source, [...writers.values()], { writeConverted });
}
