import { parseArgs } from 'node:util';
import { suggestion, UsageError } from '@millrace/contract';

export interface Flag {
  help: string;
  short?: string;
  /** The value's name in the help. A flag without one is a switch. */
  value?: string;
  integer?: { min: number; max?: number };
  choices?: readonly string[];
  repeatable?: boolean;
  required?: boolean;
  default?: string | number;
}

/** By long name. */
export type Flags = Record<string, Flag>;

type Single<F> = F extends { integer: object }
  ? number
  : F extends { choices: readonly (infer Choice)[] }
    ? Choice
    : string;

type Value<F> = F extends { value: string }
  ? F extends { repeatable: true }
    ? Single<F>[]
    : F extends { required: true } | { default: string | number }
      ? Single<F>
      : Single<F> | undefined
  : boolean;

export type FlagValues<F extends Flags> = string extends keyof F
  ? Record<string, unknown>
  : { [Name in keyof F]: Value<F[Name]> };

export function parseFlags<F extends Flags>(flags: F, args: string[], hints: Record<string, string> = {}) {
  const options = Object.fromEntries(
    Object.entries(flags).map(([name, { short, value }]) => [
      name,
      { type: value ? ('string' as const) : ('boolean' as const), ...(short && { short }) },
    ]),
  );
  // Not strict, so that the errors are ours and a value may begin with a dash, as in `-K -`.
  const { tokens, positionals } = parseArgs({ args, options, strict: false, tokens: true });
  const given = new Map<string, string[]>();
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const { name, rawName, value } = token;
    if (!Object.hasOwn(flags, name)) {
      if (hints[rawName]) throw new UsageError(`Unknown flag ${rawName}. ${hints[rawName]}`);
      const hint = name.length > 1 ? suggestion(name, Object.keys(flags), '--') : '';
      throw new UsageError(`Unknown flag ${rawName}.${hint}`);
    }
    const flag = flags[name];
    const swallowedFlag = !token.inlineValue && isFlag(value, flags);
    if (flag.value && (value === undefined || swallowedFlag)) {
      throw new UsageError(`${rawName} needs a value: ${rawName} ${flag.value}.`);
    }
    if (!flag.value && value !== undefined) throw new UsageError(`${rawName} takes no value.`);
    if (flag.value && !flag.repeatable && given.has(name)) {
      throw new UsageError(`${rawName} was given twice, but takes one value.`);
    }
    given.set(name, [...(given.get(name) ?? []), value ?? '']);
  }
  const values = Object.entries(flags).map(([name, flag]) => [name, valueFor(name, flag, given.get(name))]);
  return { values: Object.fromEntries(values) as FlagValues<F>, operands: positionals };
}

function isFlag(word: string | undefined, flags: Flags): boolean {
  return Object.entries(flags).some(
    ([name, { short }]) => word === `--${name}` || (short && word === `-${short}`),
  );
}

function valueFor(name: string, flag: Flag, texts: string[] = []) {
  if (!flag.value) return texts.length > 0;
  const label = flag.short ? `-${flag.short} (--${name})` : `--${name}`;
  if (flag.required && texts.length === 0) throw new UsageError(`${label} ${flag.value} is required.`);
  const values = texts.map((text) => convert(label, flag, text));
  return flag.repeatable ? values : (values[0] ?? flag.default);
}

/** One value of a flag, checked. `label` is how an error names the flag. */
export function convert(label: string, { integer, choices }: Flag, text: string): string | number {
  if (choices && !choices.includes(text)) {
    throw new UsageError(`${label} must be one of ${choices.join(', ')}, not "${text}".`);
  }
  if (!integer) return text;
  const { min, max = Number.MAX_SAFE_INTEGER } = integer;
  if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  const range = integer.max === undefined ? `of at least ${min}` : `from ${min} to ${max}`;
  throw new UsageError(`${label} must be a whole number ${range}, not "${text}".`);
}
