// Finds what a schema asks of one type of value. A choice between null and an object, say, is then no choice at all.
import { isObject } from '../mismatch';
import type { Validator } from './validator';
import type { JsonType } from './values';

/** False if the `type` of the schema, or of one that it refers to, rules out every value of a type. */
export function admits(validator: Validator, schema: unknown, type: JsonType, seen = new Set()): boolean {
  if (!isObject(schema) || seen.has(schema)) return schema !== false;
  const types = [schema.type ?? []].flat();
  const isListed =
    types.length === 0 || types.includes(type) || (type === 'integer' && types.includes('number'));
  return isListed && admits(validator, validator.referredBy(schema), type, seen.add(schema));
}

/**
 * For a type that the schema admits, follows references, and choices of which one branch alone admits it. Returns
 * `true` if nothing is left to check.
 */
export function decidingSchema(
  validator: Validator,
  schema: unknown,
  type: JsonType,
  seen = new Set(),
): unknown {
  const checks = validator.checksOf(schema, type);
  if (checks.length === 0) return true;
  if (!isObject(schema) || checks.length > 1 || seen.has(schema)) return schema;
  const [keyword] = checks;
  let branches: unknown[] = [];
  if (keyword === '$ref') branches = [validator.referredBy(schema)];
  if (keyword === 'anyOf' || keyword === 'oneOf') branches = schema[keyword] as unknown[];
  const open = branches.filter((branch) => admits(validator, branch, type));
  return open.length === 1 ? decidingSchema(validator, open[0], type, seen.add(schema)) : schema;
}
