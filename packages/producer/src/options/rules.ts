import { refusal, suggestion } from '@millrace/contract';

export const MAX_INT32 = 2 ** 31 - 1;

/** Says what a value must be, or nothing if it is fine. */
export type Rule = (value: unknown) => string | undefined;

export const rule =
  (expected: string, accepts: (value: unknown) => boolean): Rule =>
  (value) =>
    accepts(value) ? undefined : expected;

export const aFunction = rule('a function', (value) => typeof value === 'function');
export const aBoolean = rule('true or false', (value) => typeof value === 'boolean');
/** For an option that has a check of its own. */
export const checkedElsewhere: Rule = () => undefined;

export const oneOf = (...choices: unknown[]): Rule =>
  rule(`one of ${choices.map(show).join(', ')}`, (value) => choices.includes(value));

export const isWhole = (value: unknown, least: number, most: number): value is number =>
  Number.isInteger(value) && (value as number) >= least && (value as number) <= most;

export const whole = (least: number, most: number): Rule =>
  rule(`a whole number from ${least} to ${most}`, (value) => isWhole(value, least, most));

export const orInfinity =
  (finite: Rule): Rule =>
  (value) => {
    const expected = value === Infinity ? undefined : finite(value);
    return expected && `${expected}, or Infinity`;
  };

export const text = (leastBytes: number, mostBytes: number): Rule =>
  rule(
    `a string of ${leastBytes} to ${mostBytes} bytes`,
    (value) => typeof value === 'string' && isWhole(Buffer.byteLength(value), leastBytes, mostBytes),
  );

/** Never shows what is inside an object: it may be a secret. */
export function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  if (typeof value === 'function') return 'a function';
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (value instanceof Promise) return 'a promise';
  return Array.isArray(value) ? 'an array' : 'an object';
}

/** Returns the options that are set. Undefined counts as absent. */
export function checkOptions<T extends object>(
  owner: string,
  given: T,
  rules: Record<keyof T, Rule>,
  remedies: Record<string, string> = {},
): T {
  if (typeof given !== 'object' || given === null || Array.isArray(given)) {
    throw refusal('INVALID_OPTION', `${owner} takes an object of options, but got ${show(given)}.`);
  }
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) {
    if (!Object.hasOwn(rules, name)) {
      const known = Object.keys(rules);
      const remedy = Object.hasOwn(remedies, name)
        ? ` ${remedies[name]}`
        : suggestion(name, known) || ` It takes ${known.join(', ')}.`;
      throw refusal('INVALID_OPTION', `${name} is not an option of ${owner}.${remedy}`);
    }
    const expected = rules[name as keyof T](value);
    if (expected) throw refusal('INVALID_OPTION', `${name} must be ${expected}, but is ${show(value)}.`);
  }
  return Object.fromEntries(entries) as T;
}
