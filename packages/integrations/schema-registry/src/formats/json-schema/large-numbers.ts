// From 2^53 on, a double cannot tell neighbouring integers apart. So the digits of such numbers are kept aside, for
// a schema and for raw JSON, and they decide where the doubles cannot.
import { type Decimal, parseDecimal, rescaled } from '../decimal';
import { type Fields, isObject } from '../mismatch';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;

/** For each parsed object or array, a copy whose numbers are still text. */
const spellings = new WeakMap<object, Fields>();

export const isLarge = (value: unknown): value is number =>
  typeof value === 'number' && Math.abs(value) >= 2 ** 53;

/** As `JSON.parse`, and lets `digitsOf` find the digits of each large number. */
export function parseJson(text: string): unknown {
  function remember(json: unknown, spelled: Fields): void {
    if (!isObject(json)) return;
    spellings.set(json, spelled);
    for (const key of Object.keys(json)) remember(json[key], spelled[key] as Fields);
  }
  const json = JSON.parse(text);
  remember(
    json,
    JSON.parse(text.replace(STRING_OR_NUMBER, (token, number) => (number ? `"${number}"` : token))),
  );
  return json;
}

/** Where a value stands, in ajv's words. */
export interface Place {
  parentData?: object;
  parentDataProperty?: string | number;
}

/** The text from which a large number was parsed, or else the text that JSON would store. */
export function digitsOf(number: number, { parentData, parentDataProperty = '' }: Place = {}): string {
  const spelled = isLarge(number) && parentData && spellings.get(parentData)?.[parentDataProperty];
  return `${spelled || number}`;
}

export function toDecimal(digits: string): Decimal {
  const decimal = parseDecimal(digits);
  if (!decimal) throw new Error('a number is too large to be compared');
  return decimal;
}

/** Negative if the first number is the smaller, and zero if they are equal. */
export function compareDigits(first: string, second: string): number {
  const [a, b] = [toDecimal(first), toDecimal(second)];
  const scale = Math.max(a.scale, b.scale);
  return Number((rescaled(a, scale) as bigint) - (rescaled(b, scale) as bigint));
}
