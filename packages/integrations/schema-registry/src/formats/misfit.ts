import { mismatch, mustBe, type Path, tagOf } from '../errors';

export type Fields = Record<string, unknown>;

export const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** False for an array, a promise, a Date, a Set and whatever else keeps its contents out of named properties. */
export const hasFields = (value: unknown): value is Fields =>
  isObject(value) && (value.constructor === Object || tagOf(value) === 'Object');

/** Thrown where a value does not fit. Each value around it adds its own step to the front of the path. */
export class Misfit {
  constructor(
    readonly problem: string,
    readonly path: Path = [],
  ) {}
}

export function refuse(expected: string, value: unknown): never {
  throw new Misfit(mustBe(expected, value));
}

/** Returns `thrown`, which came from the field, item or entry that `step` names. */
export function within(step: string | number, thrown: unknown): unknown {
  if (thrown instanceof Misfit) thrown.path.unshift(step);
  return thrown;
}

/** Returns the error that the serializer of schema `id` throws for `thrown`. */
export function toError(thrown: unknown, id: number): unknown {
  if (thrown instanceof Misfit) return mismatch(id, thrown.path, thrown.problem);
  const isOverflow = thrown instanceof RangeError && thrown.message.includes('call stack');
  return isOverflow ? mismatch(id, [], 'contains itself, or is nested too deeply') : thrown;
}
