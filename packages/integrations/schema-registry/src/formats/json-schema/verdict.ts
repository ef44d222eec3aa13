// Runs a function of ajv on a value, and words what it finds.
import type { ErrorObject, ValidateFunction } from 'ajv';
import { pathIn } from '../../errors';
import { Mismatch } from '../mismatch';
import { parseJson } from './large-numbers';
import { snapshot } from './values';

/** Returns a copy of what `toJson` has returned, if that copy is valid. */
export function checkedCopy(validate: ValidateFunction, json: unknown): unknown {
  const found = { hasRawJson: false };
  const parent = { json: snapshot(json, found) };
  check(validate, found.hasRawJson ? (parseJson(JSON.stringify(parent)) as typeof parent) : parent);
  return parent.json;
}

/** Returns a copy as `change` leaves it. That may be invalid, so it must be checked again. */
export function changedCopy(change: ValidateFunction, json: unknown): unknown {
  const found = { hasRawJson: false };
  const parent = { json: snapshot(json, found) };
  if (found.hasRawJson) throw new Mismatch("holds raw JSON, which ajv's options cannot change exactly");
  check(change, parent);
  return parent.json;
}

/** ajv changes a value through its parent, and a large number's digits are found there too. */
function check(validate: ValidateFunction, parentData: { json: unknown }): void {
  const { json } = parentData;
  const context = {
    parentData,
    parentDataProperty: 'json',
    rootData: json,
    instancePath: '',
    dynamicAnchors: {},
  };
  if (!validate(json, context as Parameters<ValidateFunction>[1]))
    throw toMismatch(validate.errors, parentData.json);
}

export function toMismatch(errors: ValidateFunction['errors'], json: unknown): Mismatch {
  // A choice such as `oneOf` has an error for each alternative, and the deepest says most.
  const depth = (error: ErrorObject) =>
    error.instancePath.split('/').length + Number(error.keyword === 'required');
  const { instancePath, schemaPath, params, message } = (errors as ErrorObject[]).reduce((best, next) =>
    depth(next) > depth(best) ? next : best,
  );
  const steps = instancePath.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const path = pathIn(json, steps.slice(1));
  if (params.missingProperty !== undefined)
    return new Mismatch('is missing', [...path, params.missingProperty]);
  if (schemaPath.endsWith('/false schema')) return new Mismatch('is not in the schema', path);
  const extra = params.additionalProperty;
  if (extra !== undefined) return new Mismatch('is not in the schema', [...path, extra]);
  return new Mismatch(message ?? 'is not valid', path);
}
