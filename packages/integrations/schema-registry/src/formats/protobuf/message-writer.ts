import { type Fields, hasFields, Misfit, refuse, within } from '../misfit';
import type { Write } from '../scalars';

export interface MessageField {
  /** The name in the schema, and then its other spellings. An earlier place wins where fields share one. */
  names: (string | undefined)[];
  isRequired: boolean;
  oneof: string | undefined;
  write: Write;
}

/** The index of the field that each name means. A spelling that two fields share equally means neither. */
function indexesByName(fields: MessageField[]): Map<string, number | undefined> {
  const indexes = new Map<string, number | undefined>();
  const places = Math.max(0, ...fields.map(({ names }) => names.length));
  for (let place = 0; place < places; place++) {
    const taken = new Set(indexes.keys());
    for (const [index, { names }] of fields.entries()) {
      const name = names[place];
      if (name !== undefined && !taken.has(name)) indexes.set(name, indexes.has(name) ? undefined : index);
    }
  }
  return indexes;
}

/** A class may keep its fields behind getters. Inherited plain values are only defaults, as in protobufjs's classes. */
function gettersOf(prototype: object | null): string[] {
  if (prototype === null || prototype === Object.prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(([, { get }]) => get);
  return [...own.map(([name]) => name), ...gettersOf(Object.getPrototypeOf(prototype))];
}

/** Writes a message's fields in the order of the list, whatever the order of the object's properties. */
export function messageWriter(typeName: string, fields: MessageField[]): Write {
  const indexes = indexesByName(fields);
  const writers = fields.map(({ write }) => write);
  const indexesWhere = (test: (field: MessageField) => boolean) =>
    [...fields.keys()].filter((at) => test(fields[at]));
  const required = indexesWhere(({ isRequired }) => isRequired);
  const oneofs = [...new Set(fields.flatMap(({ oneof }) => oneof ?? []))]
    .map((name) => indexesWhere(({ oneof }) => oneof === name))
    .filter((members) => members.length > 1);
  const getters = new WeakMap<object, string[]>();

  function keysOf(message: Fields): string[] {
    const keys = Object.keys(message);
    if (message.constructor === Object) return keys;
    const prototype = Object.getPrototypeOf(message) ?? Object.prototype;
    const inherited = getters.get(prototype) ?? gettersOf(prototype).filter((name) => indexes.has(name));
    getters.set(prototype, inherited);
    return inherited.length === 0 ? keys : [...new Set([...keys, ...inherited])];
  }

  function checkPresence(keys: (string | undefined)[]): void {
    for (const index of required) {
      if (keys[index] === undefined) throw new Misfit('is missing', [fields[index].names[0] as string]);
    }
    for (const members of oneofs) {
      let first: string | undefined;
      for (const index of members) {
        const key = keys[index];
        if (key && first)
          throw new Misfit(`may not be set beside ${first}, which is in the same oneof`, [key]);
        first ??= key;
      }
    }
  }

  return (message, slab, at) => {
    if (!hasFields(message)) refuse(`an object (${typeName})`, message);
    const keys = new Array<string | undefined>(writers.length);
    const values = new Array<unknown>(writers.length);
    for (const key of keysOf(message)) {
      const value = message[key];
      if (value === undefined || value === null) continue;
      const index = indexes.get(key);
      if (index === undefined) {
        throw new Misfit(indexes.has(key) ? 'could mean two fields' : `is not a field of ${typeName}`, [key]);
      }
      if (keys[index] !== undefined) throw new Misfit('is given under two of its names', [key]);
      keys[index] = key;
      values[index] = value;
    }
    checkPresence(keys);
    let index = 0;
    try {
      for (; index < writers.length; index++) {
        if (keys[index] !== undefined) at = writers[index](values[index], slab, at);
      }
    } catch (thrown) {
      throw within(keys[index] as string, thrown);
    }
    return at;
  };
}
