import type { RegistryError } from './types';

export type Path = (string | number)[];

export function registryError(
  code: RegistryError['code'],
  message: string,
  details: Pick<RegistryError, 'status' | 'path' | 'cause'> = {},
): RegistryError {
  return Object.assign(new Error(message), { name: 'RegistryError', code }, details);
}

export const invalidOption = (message: string) => registryError('INVALID_OPTION', message);

/** `problem` completes a sentence about the field. It never quotes the value, which may be private. */
export function mismatchError(schemaId: number, path: Path, problem: string): RegistryError {
  const field = path.length === 0 ? 'it' : `its field ${showPath(path)}`;
  const message = `The value does not fit schema ${schemaId}: ${field} ${problem}.`;
  return registryError('SCHEMA_MISMATCH', message, { path });
}

/** Turns the steps that index an array of `root` into numbers. */
export function pathIn(root: unknown, steps: string[]): Path {
  let parent = root;
  return steps.map((step) => {
    const isIndex = Array.isArray(parent);
    parent = (parent as Record<string, unknown> | undefined)?.[step];
    return isIndex ? Number(step) : step;
  });
}

function showPath(path: Path): string {
  const steps = path.map((step) =>
    typeof step === 'string' && /^[A-Za-z_$][\w$]*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return steps.join('').replace(/^\./, '');
}

export function mustBe(expected: string, value: unknown): string {
  return `must be ${expected}, but is ${kindOf(value)}`;
}

function kindOf(value: unknown): string {
  if (value === undefined) return 'missing';
  if (value === null) return 'null';
  return `of type ${typeof value === 'object' ? tagOf(value) : typeof value}`;
}

/** `Object`, `Array`, `Date`, `Map` and so on. */
export const tagOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);
