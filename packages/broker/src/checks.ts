import { inspect } from 'node:util';

/** The code matches the producer's, so that callers treat both alike. */
export function invalid(message: string): Error {
  return Object.assign(new Error(message), { code: 'INVALID_OPTION' });
}

export function checkInteger(
  name: string,
  value: number,
  min: number,
  max = Number.MAX_SAFE_INTEGER,
): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
  throw invalid(`${name} must be a whole number ${range}, not ${inspect(value)}.`);
}

export function checkBoolean(name: string, value: boolean): boolean {
  if (typeof value === 'boolean') return value;
  throw invalid(`${name} must be true or false, not ${inspect(value)}.`);
}

export function checkOptionNames(caller: string, options: object, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null) {
    throw invalid(`${caller} takes an object of options, not ${inspect(options)}.`);
  }
  for (const name of Object.keys(options)) {
    if (known.includes(name)) continue;
    throw invalid(`${caller} has no option ${inspect(name)}. Its options are ${known.join(', ')}.`);
  }
}

export function isTopicName(name: unknown): name is string {
  return typeof name === 'string' && /^[\w.-]{1,249}$/.test(name) && name !== '.' && name !== '..';
}

export function checkTopicName(name: string): string {
  if (isTopicName(name)) return name;
  throw invalid(`${inspect(name)} is not a topic name. Use 1 to 249 letters, digits, ".", "_" and "-".`);
}
