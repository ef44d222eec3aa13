import type { FuncKeywordDefinition } from 'ajv';
import { type Decimal, parseDecimal, rescaled } from '../decimal';
import { isObject } from '../misfit';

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
  compile(divisor: number) {
    if (divisor <= 0) throw new Error('multipleOf must be above 0');
    const { unscaled, scale } = parseDecimal(`${divisor}`) as Decimal;
    const factor = scale >= 0 && scale <= LARGEST_EXACT_SCALE ? Number(`1e${scale}`) : Number.NaN;
    const step = Number(unscaled);
    return (number: number) => {
      const scaled = Math.round(number * factor);
      if (Math.abs(scaled) < EXACT_DIGITS_BELOW) return scaled / factor === number && scaled % step === 0;
      const exact = rescaled(parseDecimal(`${number}`) as Decimal, scale);
      return exact !== undefined && exact % unscaled === 0n;
    };
  },
};

/** Equal values have the same text, whatever the order of their properties. */
function canonical(value: unknown): string {
  if (!isObject(value)) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  return `{${Object.keys(value)
    .sort()
    .map((key) => JSON.stringify(key) + canonical(value[key]))}}`;
}

/** ajv misses duplicates in `prefixItems`, and among objects with a property such as `constructor`. */
export const uniqueItems: FuncKeywordDefinition = {
  keyword: 'uniqueItems',
  type: 'array',
  schemaType: 'boolean',
  errors: false,
  error: { message: 'must not have duplicate items' },
  compile: (isOn: boolean) => (items: unknown[]) =>
    !isOn || new Set(items.map(canonical)).size === items.length,
};

const JAVA_ANCHORS: Record<string, string> = { A: '^', Z: '$', z: '$' };
/** Java's POSIX classes, which hold ASCII characters alone. */
const JAVA_CLASSES: Record<string, string> = {
  ...{
    'p{Lower}': 'a-z',
    'p{Upper}': 'A-Z',
    'p{Alpha}': 'a-zA-Z',
    'p{Digit}': '0-9',
    'p{Alnum}': 'a-zA-Z0-9',
  },
  ...{ 'p{XDigit}': '0-9a-fA-F', 'p{Punct}': '!-/:-@\\x5b-`{-~', 'p{Graph}': '!-~', 'p{Print}': ' -~' },
  ...{ 'p{Blank}': ' \\t', 'p{Space}': ' \\t-\\r', 'p{Cntrl}': '\\x00-\\x1f\\x7f' },
};
/** Without the Unicode flag, JavaScript would read these as plain characters. */
const JAVA_ONLY = /(?<!\\)(\\\\)*\\([aehEGHQRVX]|[pPNx]\{)|&&\[/;
const PUNCTUATION = /^[\0-/:-@[-`{-~]$/;

/** Spells Java's escapes so that JavaScript takes them with its Unicode flag. */
function respell(pattern: string): string {
  let isInBrackets = false;
  const hex = (character: string) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`;
  // A hyphen beside a class such as `\w` makes no range, and the flag wants it escaped.
  return pattern.replace(
    /\\([pP]\{[^}]*\}|.)|[[\]]|(?<=\\[dsw]|\\p\{[^}]*\})-|-(?=\\[dswp])/gis,
    (token, escaped) => {
      if (token === '-') return hex(token);
      if (escaped === undefined) isInBrackets = token === '[';
      else if (PUNCTUATION.test(escaped)) return hex(escaped);
      const members = JAVA_CLASSES[escaped];
      if (members) return isInBrackets ? members : `[${members}]`;
      return JAVA_ANCHORS[escaped] ?? token;
    },
  );
}

/**
 * Registries check patterns with Java, which lets any punctuation be escaped, as JavaScript does only without its
 * Unicode flag. That flag is kept where possible, since without it `.` takes half an emoji and `\p{L}` means "p{L}".
 */
function compilePattern(pattern: string, unicodeFlag: string): RegExp {
  const [, flags = '', body] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(pattern) as RegExpExecArray;
  const source = respell(body);
  try {
    return new RegExp(source, flags + unicodeFlag);
  } catch (error) {
    if (JAVA_ONLY.test(source)) throw error;
    return new RegExp(source, flags);
  }
}

/** `code` is for ajv's standalone modules, which are not made here. */
export const regExp = Object.assign(compilePattern, { code: 'compilePattern' });
