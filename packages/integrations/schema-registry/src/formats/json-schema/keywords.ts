import type { FuncKeywordDefinition } from 'ajv';
import { type Decimal, parseDecimal, rescaled } from '../decimal';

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

const JAVA_ANCHORS: Record<string, string> = { A: '^', Z: '$', z: '$' };

/**
 * Registries check patterns with Java, which lets any punctuation be escaped, as JavaScript does only without its
 * Unicode flag. That flag is kept where possible, since without it `.` takes half an emoji and `\p{L}` means "p{L}".
 */
function compilePattern(pattern: string, unicodeFlag: string): RegExp {
  const [, flags = '', body] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(pattern) as RegExpExecArray;
  const source = body.replace(/\\(.)/gs, (sequence, character: string) => {
    if (/[\0-/:-@[-`{-~]/.test(character))
      return `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`;
    return JAVA_ANCHORS[character] ?? sequence;
  });
  try {
    // A hyphen beside a class such as `\w` makes no range, and the flag wants it escaped.
    return new RegExp(
      source.replace(/(?<=\\[dsw]|\\p\{[^}]*\})-|-(?=\\[dswp])/gi, '\\x2d'),
      flags + unicodeFlag,
    );
  } catch (error) {
    if (/\\p\{/i.test(source)) throw error;
    return new RegExp(source, flags);
  }
}

/** `code` is for ajv's standalone modules, which are not made here. */
export const regExp = Object.assign(compilePattern, { code: 'compilePattern' });
