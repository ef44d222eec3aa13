// The keywords that compare values, where ajv's own would compare them wrongly.
import type { FuncKeywordDefinition, Options } from 'ajv';
import { rescaled } from '../decimal';
import { type Fields, isObject } from '../mismatch';
import { compareDigits, digitsOf, isLarge, type Place, toDecimal } from './large-numbers';

/** Below this, a whole number has at most 15 digits, and a double tells all such decimals apart. */
const EXACT_DIGITS_BELOW = 1e15;
/** The largest power of ten that a double holds exactly. */
const LARGEST_EXACT_SCALE = 22;

/** Divides the decimals that JSON holds. ajv divides doubles, by which 4.35 is no multiple of 0.01. */
export const multipleOf: FuncKeywordDefinition = {
  keyword: 'multipleOf',
  type: 'number',
  schemaType: 'number',
  errors: false,
  error: { message: ({ schema }) => `must be a multiple of ${schema}` },
  compile(divisor: number | string) {
    if (Number(divisor) <= 0) throw new Error('multipleOf must be above 0');
    const { unscaled, scale } = toDecimal(`${divisor}`);
    const factor = scale >= 0 && scale <= LARGEST_EXACT_SCALE ? Number(`1e${scale}`) : Number.NaN;
    const step = Number(unscaled);
    return (number: number, place?: Place) => {
      const scaled = Math.round(number * factor);
      if (Math.abs(scaled) < EXACT_DIGITS_BELOW) return scaled / factor === number && scaled % step === 0;
      const exact = rescaled(toDecimal(digitsOf(number, place)), scale);
      return exact !== undefined && exact % unscaled === 0n;
    };
  },
};

const placeIn = (parentData: object, parentDataProperty: string | number): Place => ({
  parentData,
  parentDataProperty,
});

/** Equal values have the same text, whatever the order of their properties and the spelling of their numbers. */
function canonical(value: unknown, place?: Place): string {
  if (isLarge(value)) {
    const { unscaled, scale } = toDecimal(digitsOf(value, place));
    return `${unscaled}`.replace(/(?<=[1-9])0*$/, (zeros) => `e${zeros.length - scale}`);
  }
  if (!isObject(value)) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${canonicalItems(value)}]`;
  return `{${Object.keys(value)
    .sort()
    .map((key) => JSON.stringify(key) + canonical(value[key], placeIn(value, key)))}}`;
}

const canonicalItems = (items: unknown[]) =>
  items.map((item, index) => canonical(item, placeIn(items, index)));

/** ajv misses duplicates in `prefixItems`, and among objects with a property such as `constructor`. */
export const uniqueItems: FuncKeywordDefinition = {
  keyword: 'uniqueItems',
  type: 'array',
  schemaType: 'boolean',
  errors: false,
  error: { message: 'must not have duplicate items' },
  compile: (isOn: boolean) => (items: unknown[]) =>
    !isOn || new Set(canonicalItems(items)).size === items.length,
};

const LIMITS: Record<string, [sign: string, holds: (difference: number) => boolean]> = {
  minimum: ['>=', (difference) => difference >= 0],
  maximum: ['<=', (difference) => difference <= 0],
  exclusiveMinimum: ['>', (difference) => difference > 0],
  exclusiveMaximum: ['<', (difference) => difference < 0],
};

/** What `replaceInexact` puts in a schema. They take a number as its digits, and other values as canonical text. */
export const EXACT_KEYWORDS: FuncKeywordDefinition[] = [
  { ...multipleOf, keyword: 'exact:multipleOf', schemaType: 'string' },
  ...Object.entries(LIMITS).map(
    ([keyword, [sign, holds]]): FuncKeywordDefinition => ({
      keyword: `exact:${keyword}`,
      type: 'number',
      errors: false,
      error: { message: ({ schema }) => `must be ${sign} ${schema}` },
      compile(digits: string) {
        const limit = Number(digits);
        return (number: number, place?: Place) =>
          holds(number === limit ? compareDigits(digitsOf(number, place), digits) : number - limit);
      },
    }),
  ),
  {
    keyword: ['exact:enum', 'exact:const'],
    errors: false,
    error: { message: 'must be equal to one of the allowed values' },
    compile(texts: string[]) {
      const allowed = new Set(texts);
      return (value: unknown, place?: Place) => allowed.has(canonical(value, place));
    },
  },
];

/**
 * Replaces the keywords of `schema`, a copy of `original`, that hold a large number. So too an `enum` or a `const`
 * that holds an object: to compare two, ajv calls their `valueOf`, which in JSON may be any property.
 */
export function replaceInexact(schema: Fields, original: Fields, { $data, useDefaults }: Options): void {
  function replace(keyword: string, value: string | string[]): void {
    delete schema[keyword];
    schema[`exact:${keyword}`] = value;
  }
  for (const keyword of ['multipleOf', ...Object.keys(LIMITS)]) {
    const number = schema[keyword];
    // In draft 4, an exclusive limit is a flag beside the inclusive one.
    const source = original[keyword] === true ? keyword.replace('exclusiveM', 'm') : keyword;
    if (isLarge(number)) replace(keyword, digitsOf(number, placeIn(original, source)));
  }
  const isInexact = (value: unknown) => isLarge(value) || isObject(value);
  if (Array.isArray(schema.enum) && schema.enum.some(isInexact)) replace('enum', canonicalItems(schema.enum));
  const isPointer = $data && isObject(schema.const) && '$data' in schema.const;
  if (isInexact(schema.const) && !isPointer)
    replace('const', [canonical(schema.const, placeIn(original, 'const'))]);

  if (!useDefaults || schema.default === undefined) return;
  if (
    canonical(schema.default, placeIn(original, 'default')) !==
    canonical(JSON.parse(JSON.stringify(schema.default)))
  )
    throw new Error(
      'useDefaults would store other digits for a default beyond 2^53, so turn that option off',
    );
}
