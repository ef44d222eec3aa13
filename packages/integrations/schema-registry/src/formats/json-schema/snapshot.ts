import { tagOf } from '../../errors';
import { type Fields, Misfit, ownEntries, refuse, within } from '../misfit';

const { isRawJSON } = JSON as { isRawJSON?(value: unknown): boolean };

export interface Found {
  /** The copy holds a `JSON.rawJSON`, such as a number with more digits than a double has. */
  rawText: boolean;
}

/**
 * Copies a value into plain JSON data, as `JSON.stringify` would see it. The copy is what is checked and then
 * written, so no getter, `toJSON` or validator can make the two differ. What JSON would lose is refused.
 */
export function snapshot(value: unknown, key: string | number, found: Found): unknown {
  const toJSON = (typeof value === 'object' || typeof value === 'bigint') && (value as Fields | null)?.toJSON;
  const json: unknown = typeof toJSON === 'function' ? toJSON.call(value, `${key}`) : value;
  switch (typeof json) {
    case 'string':
    case 'boolean':
      return json;
    case 'number':
      if (!Number.isFinite(json)) throw new Misfit('is NaN or infinite, which JSON would store as null');
      return json;
    case 'bigint':
      throw new Misfit('is a bigint, which JSON cannot hold. Pass a number or a string');
    case 'object':
      if (json === null && value instanceof Date) throw new Misfit('is an invalid Date');
      if (json === null) return null;
      if (Array.isArray(json)) return copyItems(json, found);
      return json.constructor === Object ? copyFields(json as Fields, found) : copyInstance(json, found);
    default:
      return undefined;
  }
}

function copyItems(items: unknown[], found: Found): unknown[] {
  const copy: unknown[] = [];
  let index = 0;
  try {
    for (; index < items.length; index++) copy.push(snapshot(items[index], index, found) ?? null);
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
      const json = snapshot(value, key, found);
      if (json === undefined) delete copy[key];
      else if (json !== value) copy[key] = json;
    }
  } catch (thrown) {
    throw within(key, thrown);
  }
  return copy;
}

function copyInstance(instance: object, found: Found): unknown {
  if (isRawJSON?.(instance)) {
    found.rawText = true;
    return instance;
  }
  const tag = tagOf(instance);
  if (['Number', 'String', 'Boolean', 'BigInt'].includes(tag)) return snapshot(instance.valueOf(), '', found);
  const looksEmpty = Object.keys(instance).length === 0 && !tag.endsWith('Array');
  // JSON sees none of the contents of these, only a property that was added, such as an error's `code`.
  if (['Error', 'Map', 'Set', 'Promise'].includes(tag) || (looksEmpty && tag !== 'Object'))
    refuse('something that JSON can hold', instance);
  return looksEmpty ? Object.fromEntries(ownEntries(instance)) : copyFields(instance as Fields, found);
}
