// Each function here makes the writer of a whole field, tags included, from the encoding of its values.
import { eachItem } from '../generate';
import { hasFields, Mismatch, ownEntries, refuse, within } from '../mismatch';
import { writeLengthBefore, writeVarint32 } from '../scalars';
import type { Slab, Write } from '../slab';
import { type Encoding, SCALAR_TYPES, WireType } from './scalar-types';

export const tagOf = (number: number, wireType: number) => (number << 3) | wireType;

/** Puts the length before a body that was written one byte after `at`, and moves the body if it needs more. */
function closeLength(slab: Slab, at: number, end: number): number {
  const length = end - at - 1;
  if (length >= 0x80) return writeLengthBefore(length, slab, at, at + 1, end);
  slab.upTo(end)[at] = length;
  return end;
}

export const withLength = (writeBody: Write): Encoding => ({
  wireType: WireType.length,
  write: (value, slab, at) => closeLength(slab, at, writeBody(value, slab, at + 1)),
});

export function asGroup(number: number, writeBody: Write): Encoding {
  const endTag = tagOf(number, WireType.groupEnd);
  return {
    wireType: WireType.groupStart,
    write: (value, slab, at) => writeVarint32(endTag, slab, writeBody(value, slab, at)),
  };
}

export function singleField(number: number, { wireType, write }: Encoding): Write {
  const tag = tagOf(number, wireType);
  return (value, slab, at) => write(value, slab, writeVarint32(tag, slab, at));
}

export function packedField(number: number, { write }: Encoding): Write {
  const writeAll = singleField(number, withLength(eachItem(write)));
  return (value, slab, at) => (Array.isArray(value) && value.length === 0 ? at : writeAll(value, slab, at));
}

/** Only one spelling of each key is taken, so that no two properties become the same entry. */
function parseKey(keyType: string, text: string): unknown {
  if (keyType === 'string') return text;
  if (keyType === 'bool') return text === 'true' || (text === 'false' ? false : text);
  if (!/^(0|-?[1-9]\d*)$/.test(text)) throw new Mismatch('must have a whole number as its key');
  return keyType.endsWith('32') ? Number(text) : text;
}

function entriesOf(value: unknown): Iterable<[string, unknown]> {
  if (hasFields(value)) return ownEntries(value);
  if (!(value instanceof Map)) refuse('an object or a Map', value);
  const entries = new Map<string, unknown>();
  for (const [key, item] of value) {
    if (!['string', 'number', 'bigint', 'boolean'].includes(typeof key)) {
      throw new Mismatch('has a key that is not a string, a number or a boolean');
    }
    // The text of such a number has other digits than the number.
    if (Number.isInteger(key) && !Number.isSafeInteger(key)) {
      throw new Mismatch('has a number beyond 2^53 as a key. Pass a bigint or a string');
    }
    if (entries.has(`${key}`)) throw new Mismatch('is in the Map twice', [`${key}`]);
    entries.set(`${key}`, item);
  }
  return entries;
}

export function mapField(number: number, keyType: string, item: Encoding): Write {
  const tag = tagOf(number, WireType.length);
  const writeKey = singleField(1, SCALAR_TYPES.get(keyType) as Encoding);
  const writeItem = singleField(2, item);
  return (value, slab, at) => {
    for (const [key, item] of entriesOf(value)) {
      try {
        const start = writeVarint32(tag, slab, at);
        at = closeLength(
          slab,
          start,
          writeItem(item, slab, writeKey(parseKey(keyType, key), slab, start + 1)),
        );
      } catch (thrown) {
        throw within(key, thrown);
      }
    }
    return at;
  };
}
