// Reads a program's values as `JSON.stringify` does, except that what JSON would lose is refused.
import { tagOf } from '../../errors';
import { type Fields, isObject, Mismatch, ownEntries, refuse, within } from '../mismatch';

const { isRawJSON = () => false } = JSON as { isRawJSON?(value: unknown): boolean };

/** The types of JSON Schema, except that `number` stands only for numbers with a fraction. */
export type JsonType = 'null' | 'boolean' | 'string' | 'integer' | 'number' | 'array' | 'object';

/** The type of what `toJson` has returned. `raw` is a `JSON.rawJSON`, such as a number with more digits than a double has. */
export function typeOf(json: unknown): JsonType | 'raw' {
  if (json === null) return 'null';
  if (typeof json !== 'object') return Number.isInteger(json) ? 'integer' : (typeof json as JsonType);
  if (Array.isArray(json)) return 'array';
  return json.constructor === undefined && isRawJSON(json) ? 'raw' : 'object';
}

/** Returns what JSON has in place of a value, or undefined if it has nothing. The value's members are not read. */
export function toJson(value: unknown, key: string | number): unknown {
  const toJSON = (typeof value === 'object' || typeof value === 'bigint') && (value as Fields | null)?.toJSON;
  const json: unknown = typeof toJSON === 'function' ? toJSON.call(value, `${key}`) : value;
  switch (typeof json) {
    case 'string':
    case 'boolean':
      return json;
    case 'number':
      if (!Number.isFinite(json)) throw new Mismatch('is NaN or infinite, which JSON would store as null');
      return json;
    case 'bigint':
      throw new Mismatch('is a bigint, which JSON cannot hold. Pass a number or a string');
    case 'object':
      if (json === null && value instanceof Date) throw new Mismatch('is an invalid Date');
      return json === null || Array.isArray(json) || json.constructor === Object ? json : fromInstance(json);
    default:
      return undefined;
  }
}

function fromInstance(instance: object): unknown {
  const tag = tagOf(instance);
  if (['Number', 'String', 'Boolean', 'BigInt'].includes(tag)) return toJson(instance.valueOf(), '');
  const looksEmpty = Object.keys(instance).length === 0 && !tag.endsWith('Array');
  // JSON sees none of the contents of these, only a property that was added, such as an error's `code`.
  if (['Error', 'Map', 'Set', 'Promise'].includes(tag) || (looksEmpty && tag !== 'Object'))
    refuse('something that JSON can hold', instance);
  return looksEmpty ? Object.fromEntries(ownEntries(instance)) : instance;
}

export interface Found {
  hasRawJson: boolean;
}

/**
 * Copies what `toJson` has returned into plain data, for ajv. The copy is what is checked and then written, so no
 * getter or `toJSON` can make the two differ.
 */
export function snapshot(json: unknown, found: Found): unknown {
  if (!isObject(json)) return json;
  const type = typeOf(json);
  if (type === 'array') return copyItems(json as unknown as unknown[], found);
  if (type === 'object') return copyFields(json, found);
  found.hasRawJson = true;
  return json;
}

function copyItems(items: unknown[], found: Found): unknown[] {
  const copy: unknown[] = [];
  let index = 0;
  try {
    for (; index < items.length; index++) copy.push(snapshot(toJson(items[index], index), found) ?? null);
  } catch (thrown) {
    throw within(index, thrown);
  }
  return copy;
}

function copyFields(fields: Fields, found: Found): Fields {
  const copy = { ...fields };
  let key = '';
  try {
    for (key in copy) {
      const value = copy[key];
      if (typeof value === 'string' || value === null || Number.isFinite(value)) continue;
      const json = snapshot(toJson(value, key), found);
      if (json === undefined) delete copy[key];
      else if (json !== value) copy[key] = json;
    }
  } catch (thrown) {
    throw within(key, thrown);
  }
  return copy;
}
