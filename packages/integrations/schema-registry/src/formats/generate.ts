import { refuse, within } from './mismatch';
import type { Write } from './slab';

let generated = 0;

/**
 * Compiles the source of a writer, which sees `writers` as `write0`, `write1` and so on, and the names in `scope`.
 * V8 makes a read or a call fast only where it always meets the same field, so each record needs code of its own.
 * Text from a schema may enter the source only through `JSON.stringify`.
 */
export function generate<W = Write>(source: string, writers: unknown[], scope: Record<string, unknown>): W {
  // V8 shares what it learns among functions with the same text, so each gets a number.
  const body = `/* ${generated++} */ const [${writers.map((_, index) => `write${index}`)}] = writers; return ${source};`;
  return new Function('writers', ...Object.keys(scope), body)(writers, ...Object.values(scope));
}

/** Writes the items of an array one after another. With code of its own, the loop can inline its item's writer. */
export function eachItem(writeItem: Write): Write {
  const source = `(items, slab, at) => {
    if (!Array.isArray(items)) refuse('an array', items);
    let index = 0;
    try {
      for (; index < items.length; index++) at = write0(items[index], slab, at);
    } catch (thrown) {
      throw within(index, thrown);
    }
    return at;
  }`;
  return generate(source, [writeItem], { refuse, within });
}

/**
 * Passes whole numbers from 0 to 2^26 - 1 to `writeSmall`. With code of its own, a field that holds only those is
 * compiled without floating point, whatever other fields hold.
 */
export function smallFirst(writeSmall: Write<number>, writeOther: Write): Write {
  const source = `(value, slab, at) =>
    typeof value === 'number' && (value & ${2 ** 26 - 1}) === value ? write0(value, slab, at) : write1(value, slab, at)`;
  return generate(source, [writeSmall, writeOther], {});
}
