import { generate } from '../generate';
import { type Fields, gettersOf, hasFields, Mismatch, refuse, within } from '../mismatch';
import { writeVarint32 } from '../scalars';
import { encoded, type Write } from '../slab';
import { WireType } from './scalar-types';

export interface MessageField {
  /** The name in the schema, and then its other spellings. Where fields share a spelling, the one that lists it earlier gets it. */
  names: (string | undefined)[];
  isRequired: boolean;
  oneof: string | undefined;
  /** The tag before a single value. The writer of a list or a map writes its own tags. */
  tag?: number;
  /**
   * A field with no presence is left out when it holds its type's zero, so that a key has the bytes, and thus the
   * partition, that it has in Java.
   */
  omitsZero?: boolean;
  write: Write;
}

/** Each type's zero, and no other value, is written as zero bytes alone. */
function isZero(bytes: Buffer, start: number, end: number): boolean {
  for (let index = start; index < end; index++) if (bytes[index] !== 0) return false;
  return true;
}

/** How many bytes a zero takes, where that is more than one. */
const ZERO_BYTES: Record<number, number> = { [WireType.fixed32]: 4, [WireType.fixed64]: 8 };

function codeToWrite(index: number, { tag, omitsZero }: MessageField): string {
  const tagBytes = tag === undefined ? [] : [...encoded(writeVarint32, tag)];
  const start = `at + ${tagBytes.length}`;
  // Reading back the bytes just written is slow, so their length is compared first.
  const zeroEnd = `${start} + ${ZERO_BYTES[tagBytes[0] & 7] ?? 1}`;
  return `
    ${tagBytes.map((byte, offset) => `slab.upTo(${start})[at + ${offset}] = ${byte};`).join('')}
    const end = write${index}(value${index}, slab, ${start});
    ${omitsZero ? `if (end !== ${zeroEnd} || slab.bytes[${start}] !== 0 || !isZero(slab.bytes, ${start}, end))` : ''} at = end;`;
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

/** Returns a function that copies what an instance of a class has, or refuses what is no message. */
function instanceReader(typeName: string, isField: (name: string) => boolean): (value: unknown) => Fields {
  const getters = new WeakMap<object, string[]>();
  return (value) => {
    if (!hasFields(value)) refuse(`an object (${typeName})`, value);
    const prototype = Object.getPrototypeOf(value) ?? Object.prototype;
    // Inherited plain values are only defaults, as in protobufjs's classes.
    const inherited = getters.get(prototype) ?? gettersOf(prototype).filter(isField);
    getters.set(prototype, inherited);
    const copy = { ...value };
    for (const name of inherited) copy[name] = value[name];
    return copy;
  };
}

/**
 * Writes a message's fields in the order of the list, whatever the order of the object's properties. `check` is
 * then given the values that were written, in that order.
 */
export function messageWriter(
  typeName: string,
  fields: MessageField[],
  check?: (...values: unknown[]) => void,
): Write {
  const indexes = indexesByName(fields);
  const labels = fields.map(() => '');
  for (const [name, index] of indexes)
    if (index !== undefined) labels[index] += `case ${JSON.stringify(name)}: `;
  const oneofs = [...new Set(fields.flatMap(({ oneof }) => oneof ?? []))];
  const each = (code: (index: number, field: MessageField) => string) =>
    fields.map((field, index) => code(index, field)).join('');

  const takeValues = each(
    (index, { oneof }) => `
      ${labels[index]}
        if (value === null) break;
        if (key${index} !== undefined) throw new Mismatch('is given under two of its names', [key]);
        ${oneof === undefined ? '' : `oneof${oneofs.indexOf(oneof)} = choose(oneof${oneofs.indexOf(oneof)}, key);`}
        key${index} = key;
        value${index} = value;
        break;`,
  );
  const writeValues = each(
    (index, field) => `
      if (key${index} !== undefined) {
        step = key${index};
        ${codeToWrite(index, field)}
      } ${field.isRequired ? `else { step = ${JSON.stringify(field.names[0])}; throw new Mismatch('is missing'); }` : ''}`,
  );
  const source = `(message, slab, at) => {
    const given = message?.constructor === Object ? message : readInstance(message);
    let step${each((index) => `, key${index}, value${index}`)}${oneofs.map((_, at) => `, oneof${at}`).join('')};
    for (const key in given) {
      const value = given[key];
      if (value === undefined) continue;
      switch (key) {${takeValues}
        default: refuseKey(key);
      }
    }
    try {${writeValues}
    } catch (thrown) {
      throw within(step, thrown);
    }
    ${check ? `check(${each((index) => `value${index},`)});` : ''}
    return at;
  }`;

  return generate(
    source,
    fields.map(({ write }) => write),
    {
      Mismatch,
      within,
      isZero,
      check,
      readInstance: instanceReader(typeName, (name) => indexes.has(name)),
      choose(chosen: string | undefined, key: string): string {
        if (chosen === undefined) return key;
        throw new Mismatch(`may not be set beside ${chosen}, which is in the same oneof`, [key]);
      },
      refuseKey(key: string): never {
        throw new Mismatch(indexes.has(key) ? 'could mean two fields' : `is not a field of ${typeName}`, [
          key,
        ]);
      },
    },
  );
}
