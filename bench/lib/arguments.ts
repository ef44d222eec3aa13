/** The names in a comma-separated flag, or all that are known if the flag is absent. */
export function chosen<Name extends string>(flag: string, value: string | undefined, known: Name[]): Name[] {
  const names = (value?.split(',') ?? known) as Name[];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new Error(`--${flag} has no "${unknown}". Choose from: ${known.join(', ')}.`);
  return names;
}

export function positiveInteger(flag: string, value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new Error(`--${flag} takes a whole number above 0, not "${value}".`);
  return Number(value);
}
