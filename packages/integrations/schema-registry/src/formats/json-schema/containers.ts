// Generates the writers of objects and arrays. Each member is written after a comma, and the opening bracket then
// takes the place of the first comma.
import { generate } from '../generate';
import { Mismatch, within } from '../mismatch';
import { writeByte } from '../scalars';
import type { Slab, Write } from '../slab';
import { codeToWrite, writeString } from './text';

/** Takes a value as the program gave it, and the key for its `toJSON`. Writes nothing for one that JSON leaves out. */
export type WriteMember = (value: unknown, slab: Slab, at: number, key: string | number) => number;

export interface Property {
  name: string;
  isRequired: boolean;
  write: WriteMember;
}

const [COMMA, COLON] = Buffer.from(',:');

const codeToEnclose = (brackets: string) => `
  if (at === opening) at++;
  const bytes = slab.upTo(at + 1);
  bytes[opening] = ${brackets.charCodeAt(0)};
  bytes[at] = ${brackets.charCodeAt(1)};
  return at + 1;`;

const writeKey = (key: string, slab: Slab, at: number): number =>
  writeByte(COLON, slab, writeString(key, slab, writeByte(COMMA, slab, at)));

function refuseMissing(name: string): never {
  throw new Mismatch('is missing', [name]);
}

/** Keeps the order of the object's properties. `writeOther` takes those that are not listed. */
export function objectWriter(properties: Property[], writeOther: WriteMember): Write {
  const cases = properties.map(
    ({ name, isRequired }, index) => `
      case ${JSON.stringify(name)}:
        ${codeToWrite(`,${JSON.stringify(name)}:`)}
        end = write${index}(value, slab, start, key);
        ${isRequired ? `has${index} = end !== start;` : ''}
        break;`,
  );
  const required = [...properties.entries()].filter(([, { isRequired }]) => isRequired);
  const source = `(object, slab, at) => {
    const opening = at;
    let key${required.map(([index]) => `, has${index} = false`).join('')};
    try {
      for (key in object) {
        if (!Object.prototype.hasOwnProperty.call(object, key)) continue;
        const value = object[key];
        let view, start, end;
        switch (key) {${cases.join('')}
          default:
            start = writeKey(key, slab, at);
            end = writeOther(value, slab, start, key);
        }
        if (end !== start) at = end;
      }
    } catch (thrown) {
      throw within(key, thrown);
    }
    ${required.map(([index, { name }]) => `if (!has${index}) refuseMissing(${JSON.stringify(name)});`).join('')}
    ${codeToEnclose('{}')}
  }`;
  const writers = properties.map(({ write }) => write);
  return generate(source, writers, { writeOther, writeKey, refuseMissing, within });
}

export function arrayWriter(
  writeItem: WriteMember,
  minItems = 0,
  maxItems = Number.POSITIVE_INFINITY,
): Write {
  function refuseLength(length: number): never {
    throw new Mismatch(
      `must have ${length < minItems ? `at least ${minItems}` : `at most ${maxItems}`} items`,
    );
  }
  const source = `(items, slab, at) => {
    const opening = at;
    const { length } = items;
    if (length < minItems || length > maxItems) refuseLength(length);
    let index = 0;
    try {
      for (; index < length; index++) {
        const start = writeByte(${COMMA}, slab, at);
        at = write0(items[index], slab, start, index);
        if (at === start) at = writeMissing(index, slab, at);
      }
    } catch (thrown) {
      throw within(index, thrown);
    }
    ${codeToEnclose('[]')}
  }`;
  // JSON has a null for an item that it would leave out of an object, and the schema must allow that null.
  const writeMissing = (index: number, slab: Slab, at: number) => writeItem(null, slab, at, index);
  return generate(source, [writeItem], { minItems, maxItems, refuseLength, writeByte, writeMissing, within });
}
