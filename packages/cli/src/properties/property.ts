import { UsageError } from '../command';

export interface Property {
  /** In lower case. */
  name: string;
  value: string;
  /** `-X`, or a file and a line. */
  origin: string;
}

export type Warn = (text: string) => void;

/** Callers quote a value only if its property can hold no secret. */
export function badProperty({ name, origin }: Property, complaint: string): UsageError {
  return new UsageError(`${origin}: ${name} ${complaint}`);
}

/** What `choices` gives for the property's value, whatever its case. */
export function choose<T>(property: Property, choices: Record<string, T>): T {
  const names = Object.keys(choices);
  const chosen = names.find((name) => name.toLowerCase() === property.value.toLowerCase());
  if (chosen !== undefined) return choices[chosen];
  throw badValue(property, `one of ${names.filter(Boolean).join(', ')}`);
}

/** librdkafka also takes these. */
const SHORT_BOOLEAN = /^[tf01]$/i;

export function toBoolean(property: Property): boolean {
  if (SHORT_BOOLEAN.test(property.value)) return /[t1]/i.test(property.value);
  return choose(property, { true: true, false: false });
}

export function toNumber(property: Property): number {
  // No fractions: in some countries 1.000 is a thousand. librdkafka's linger alone may have one.
  const pattern = /linger|buffering\.max\.ms/.test(property.name) ? /^(\d+(\.\d{1,2})?|0?\.\d+)$/ : /^\d+$/;
  if (pattern.test(property.value)) return Number(property.value);
  throw badValue(property, 'a number in plain digits');
}

function badValue(property: Property, expected: string): UsageError {
  // Only the first word: if a line break was lost, the next property's secret follows it.
  const [word] = property.value.split(/[\s=]/);
  const shown = word === property.value ? word : `${word}...`;
  return badProperty(property, `must be ${expected}, not "${shown}".`);
}

const FREE_TEXT =
  /^(client\.id|transactional\.id|sasl\.username|sasl\.oauthbearer\..*client\.(id|secret)|(sasl|ssl\.\w+)\.password)$/;
const STRUCTURED = /\.(config|location|pem|key|chain|certificates)$/;
const TRAILING_COMMENT = /\s+[#;].*$/;
const QUOTED = /^(["'])(.*)\1$/;

/**
 * Neither Java nor kcat has quotes, or comments after a value, but people write both. They are dropped from
 * numbers and keywords. They may be part of a name or a password, so there they stay, with a warning.
 */
export function tidy(property: Property, warn: Warn): Property {
  const { name, value, origin } = property;
  if (STRUCTURED.test(name)) return property;
  const bare = value.replace(TRAILING_COMMENT, '').replace(QUOTED, '$2');
  if (!FREE_TEXT.test(name)) return { ...property, value: bare };
  if (bare !== value) warn(`${origin}: what looks like quotes or a comment is part of the value of ${name}.`);
  return property;
}
