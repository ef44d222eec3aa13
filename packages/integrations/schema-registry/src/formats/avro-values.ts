// Finds the field of a value that does not fit an Avro type.
import type { Type } from 'avsc';
import { mismatch, mustBe, pathIn } from '../errors';
import type { RegistryError } from '../types';

/** What each kind of type has, of which avsc's declarations say nothing on `Type`. */
type AnyType = Type & {
  fields?: { name: string; type: Type; defaultValue(): unknown }[];
  types?: Type[];
  itemsType?: Type;
  valuesType?: Type;
  symbols?: string[];
};

/** avsc checks a value as it encodes it, except that such a record takes anything, even a string. */
export function hasOnlyDefaults({ fields }: AnyType): boolean {
  return fields?.every((field) => field.defaultValue() !== undefined) ?? false;
}

/** avsc takes a `Map` for an object with no properties, and would write it empty. */
export function refuseMaps(type: Type, data: unknown, id: number): void {
  const steps = stepsToMap(type, data);
  if (steps) throw mismatch(id, pathIn(data, steps), 'must be a plain object, but is a Map');
}

function stepsToMap(type: AnyType, value: unknown): string[] | null {
  if (typeof value !== 'object' || value === null) return null;
  if (type.valuesType && value instanceof Map) return [];
  const within = (step: string, inner: Type) => {
    const rest = stepsToMap(inner, (value as Record<string, unknown>)[step]);
    return rest && [step, ...rest];
  };
  let steps: string[] | null = null;
  for (const field of type.fields ?? []) steps ??= within(field.name, field.type);
  for (const branch of type.types ?? []) {
    steps ??=
      type.typeName === 'union:wrapped' ? within(`${branch.branchName}`, branch) : stepsToMap(branch, value);
  }
  const inner = type.itemsType ?? type.valuesType;
  if (inner) for (const step of Object.keys(value)) steps ??= within(step, inner);
  return steps;
}

export function firstMismatch(type: Type, data: unknown, id: number): RegistryError {
  let first: RegistryError | undefined;
  const errorHook = (steps: string[], value: unknown, expected: Type) => {
    first ??= mismatch(id, pathIn(data, steps), mustBe(nameOf(expected), value));
  };
  try {
    type.isValid(data, { errorHook });
  } catch (error) {
    // avsc's check of an int throws on a bigint, and does not say where.
    const steps = error instanceof TypeError ? stepsToBigint(data) : null;
    if (steps) first ??= mismatch(id, pathIn(data, steps), mustBe('a number', 0n));
    if (!first) throw error;
  }
  return first ?? mismatch(id, [], 'changed while it was read');
}

function stepsToBigint(value: unknown): string[] | null {
  if (typeof value === 'bigint') return [];
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return null;
  for (const [step, item] of Object.entries(value)) {
    const rest = stepsToBigint(item);
    if (rest) return [step, ...rest];
  }
  return null;
}

function nameOf(type: AnyType): string {
  const { types: branches, symbols } = type;
  if (symbols) return `one of ${symbols.join(', ')}`;
  if (!branches) return type.name ?? type.typeName;
  const wrapped = (branch: Type) => (branch.typeName === 'null' ? 'null' : `{ "${branch.branchName}": ... }`);
  return branches.map(type.typeName === 'union:wrapped' ? wrapped : nameOf).join(' or ');
}
