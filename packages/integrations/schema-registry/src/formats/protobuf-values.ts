// protobufjs's encoder checks nothing: it drops a misspelt field, wraps a number that is too large, and writes
// an enum's name as 0. The converters here refuse what would be lost, and give it only values that it writes exactly.
import type { Enum, Field, MapField, Type } from 'protobufjs';
import { tagOf } from '../errors';
import { Misfit, refuse, within } from './misfit';

type Library = typeof import('protobufjs');
type Convert = (value: unknown) => unknown;
type Fields = Record<string, unknown>;

function convertAt(step: string | number, convert: Convert, value: unknown): unknown {
  try {
    return convert(value);
  } catch (thrown) {
    throw within(step, thrown);
  }
}

const ofType =
  (type: string): Convert =>
  (value) =>
    typeof value === type ? value : refuse(`a ${type}`, value);

function integer32(min: number, max: number): Convert {
  const expected = `a whole number from ${min} to ${max}`;
  return (value) =>
    Number.isInteger(value) && (value as number) >= min && (value as number) <= max
      ? value
      : refuse(expected, value);
}

/** Takes a safe integer, a bigint, decimal text, or a Long as protobufjs decodes it. */
function integer64(isSigned: boolean): Convert {
  const expected = `${isSigned ? 'a signed' : 'an unsigned'} 64-bit integer (beyond 2^53, a bigint or a string)`;
  return (value) => {
    if (Number.isSafeInteger(value) && (isSigned || (value as number) >= 0)) return value;
    const isLong = typeof value === 'object' && value !== null && 'low' in value && 'high' in value;
    const text = typeof value === 'bigint' || typeof value === 'string' || isLong ? String(value) : '';
    if (!/^-?\d{1,20}$/.test(text)) refuse(expected, value);
    const exact = BigInt(text);
    if (exact !== (isSigned ? BigInt.asIntN(64, exact) : BigInt.asUintN(64, exact))) refuse(expected, value);
    return { low: Number(BigInt.asIntN(32, exact)), high: Number(BigInt.asIntN(32, exact >> 32n)) };
  };
}

const int32 = integer32(-(2 ** 31), 2 ** 31 - 1);
const uint32 = integer32(0, 2 ** 32 - 1);
const int64 = integer64(true);
const uint64 = integer64(false);

const SCALARS = new Map<string, Convert>([
  // protobufjs writes half an emoji as invalid UTF-8, and Java then refuses the whole message.
  ['string', (value) => (typeof value === 'string' ? value.toWellFormed() : refuse('a string', value))],
  ['bool', ofType('boolean')],
  ['double', ofType('number')],
  ['float', ofType('number')],
  ['bytes', (value) => (value instanceof Uint8Array ? value : refuse('a Uint8Array', value))],
  ...['int32', 'sint32', 'sfixed32'].map((name) => [name, int32] as const),
  ...['uint32', 'fixed32'].map((name) => [name, uint32] as const),
  ...['int64', 'sint64', 'sfixed64'].map((name) => [name, int64] as const),
  ...['uint64', 'fixed64'].map((name) => [name, uint64] as const),
]);

function enumConverter({ values }: Enum): Convert {
  const numbers = new Map<unknown, number>(Object.entries(values));
  for (const number of Object.values(values)) numbers.set(number, number);
  const expected = `the name or number of ${Object.keys(values).join(' or ')}`;
  return (value) => numbers.get(value) ?? refuse(expected, value);
}

function listConverter(convert: Convert): Convert {
  return (value) => {
    if (!Array.isArray(value)) refuse('an array', value);
    const items: unknown[] = [];
    for (let index = 0; index < value.length; index++) items.push(convertAt(index, convert, value[index]));
    return items;
  };
}

function mapConverter(keyType: string, convert: Convert): Convert {
  const checkKey = SCALARS.get(keyType) as Convert;
  const parseKey = (text: string): unknown => {
    if (keyType === 'bool') return text === 'true' || (text === 'false' ? false : text);
    return keyType.endsWith('32') && /^-?\d+$/.test(text) ? Number(text) : text;
  };
  return (value) => {
    if (!(value instanceof Map) && tagOf(value) !== 'Object') refuse('an object or a Map', value);
    // With no prototype, a key named "__proto__" is a key like any other.
    const entries: Fields = Object.create(null);
    for (const [key, item] of value instanceof Map ? value : Object.entries(value as Fields)) {
      const text = String(key).toWellFormed();
      convertAt(text, checkKey, parseKey(text));
      // protobufjs 7 writes the key "false" as true, and every release writes an empty one as false.
      entries[keyType === 'bool' && text === 'false' ? '' : text] = convertAt(text, convert, item);
    }
    return entries;
  };
}

function timestampOf(date: Date): Fields {
  const seconds = Math.floor(date.getTime() / 1000);
  return { seconds, nanos: (date.getTime() - seconds * 1000) * 1e6 };
}

/** Resolves every type that the message reaches, so that one which is missing fails now and not at a record. */
export function messageConverter(library: Library, type: Type, known = new Map<Type, Convert>()): Convert {
  // Until its setup, a type does not know which of its fields are required.
  const { name: typeName, fieldsArray, oneofsArray } = type.setup();
  const isTimestamp = type.fullName === '.google.protobuf.Timestamp';
  const required = fieldsArray.filter((field) => field.required).map(({ name }) => name);
  const choices = oneofsArray.map(({ oneof }) => oneof).filter((names) => names.length > 1);
  /** By the name in the schema, and by the same in camel case. */
  const fields = new Map<string, { name: string; convert: Convert }>();

  const convertMessage: Convert = (value) => {
    const given = (isTimestamp && value instanceof Date ? timestampOf(value) : value) as Fields;
    if (tagOf(given) !== 'Object') refuse(`an object (${typeName})`, given);
    const message: Fields = {};
    for (const key of Object.keys(given)) {
      const field = fields.get(key);
      const item = given[key];
      if (item === undefined || item === null) continue;
      if (!field) throw new Misfit(`is not a field of ${typeName}`, [key]);
      if (Object.hasOwn(message, field.name)) throw new Misfit('is given under both of its names', [key]);
      message[field.name] = convertAt(key, field.convert, item);
    }
    for (const name of required) if (!Object.hasOwn(message, name)) throw new Misfit('is missing', [name]);
    for (const names of choices) {
      const [first, second] = names.filter((name) => Object.hasOwn(message, name));
      if (second) throw new Misfit(`may not be set beside ${first}, which is in the same oneof`, [second]);
    }
    return message;
  };

  // Known before its fields are, because a message may contain itself.
  known.set(type, convertMessage);
  for (const field of fieldsArray) {
    const entry = { name: field.name, convert: fieldConverter(library, field, known) };
    const camelCase = library.util.camelCase(field.name);
    fields.set(field.name, entry);
    if (!fields.has(camelCase)) fields.set(camelCase, entry);
  }
  return convertMessage;
}

function fieldConverter(library: Library, field: Field, known: Map<Type, Convert>): Convert {
  field.resolve();
  const { resolvedType } = field;
  let convert = SCALARS.get(field.type) as Convert;
  if (resolvedType instanceof library.Enum) convert = enumConverter(resolvedType);
  else if (resolvedType) convert = known.get(resolvedType) ?? messageConverter(library, resolvedType, known);
  if (field.map) return mapConverter((field as unknown as MapField).keyType, convert);
  return field.repeated ? listConverter(convert) : convert;
}
