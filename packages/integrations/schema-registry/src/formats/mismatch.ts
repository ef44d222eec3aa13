import { mismatchError, mustBe, type Path, tagOf } from '../errors';

export type Fields = Record<string, unknown>;

export const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** False for an array, a promise, a Date, a Set and whatever else keeps its contents out of named properties. */
export const hasFields = (value: unknown): value is Fields =>
  isObject(value) && (value.constructor === Object || tagOf(value) === 'Object');

/** A class may keep its fields behind getters. */
export function gettersOf(prototype: object | null): string[] {
  // The last prototype is Object's, of whichever realm.
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(([, { get }]) => get);
  return [...own.map(([name]) => name), ...gettersOf(Object.getPrototypeOf(prototype))];
}

/** For a map or JSON, which take own properties alone: an instance that has only getters would be stored empty. */
export function ownEntries(fields: object): [string, unknown][] {
  const entries = Object.entries(fields);
  if (entries.length === 0 && gettersOf(Object.getPrototypeOf(fields)).length > 0) {
    throw new Mismatch('has only the getters of its class, and would be stored empty. Pass a plain object');
  }
  return entries;
}

/** Thrown where a value does not fit. Each value around it adds its own step to the front of the path. */
export class Mismatch {
  constructor(
    readonly problem: string,
    readonly path: Path = [],
  ) {}
}

/** Thrown where a value is met again within itself. */
export class Cycle {}

export function refuse(expected: string, value: unknown): never {
  throw new Mismatch(mustBe(expected, value));
}

/** Returns `thrown`, which came from the field, item or entry that `step` names. */
export function within(step: string | number, thrown: unknown): unknown {
  if (thrown instanceof Mismatch) thrown.path.unshift(step);
  return thrown;
}

/** Returns the error that the serializer of schema `id` throws for `thrown`. */
export function toError(thrown: unknown, id: number): unknown {
  if (thrown instanceof Mismatch) return mismatchError(id, thrown.path, thrown.problem);
  const isOverflow = thrown instanceof RangeError && thrown.message.includes('call stack');
  return isOverflow || thrown instanceof Cycle
    ? mismatchError(id, [], 'contains itself, or is nested too deeply')
    : thrown;
}
