import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export const isCi = !['', '0', 'false'].includes(process.env.CI ?? '');

export function missingPrograms(programs) {
  const directories = (process.env.PATH ?? '').split(delimiter);
  return programs.filter((program) => !directories.some((directory) => existsSync(join(directory, program))));
}
