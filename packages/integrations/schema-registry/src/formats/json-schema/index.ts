import type { ErrorObject, Options, ValidateFunction } from 'ajv';
import { pathIn } from '../../errors';
import type { Format } from '../format';
import { framed } from '../framing';
import { Misfit, refuse, toError } from '../misfit';
import { writeUtf8 } from '../scalars';
import { snapshot } from './snapshot';
import { UNCHANGING, validatorFor } from './validator';

export function jsonSchema(given: Options = {}): Format {
  // ajv also takes keywords as an object, by their names.
  const byName = (keywords: object) =>
    Object.entries(keywords).map(([keyword, rest]) => ({ keyword, ...rest }));
  const options = {
    ...given,
    keywords: Array.isArray(given.keywords) ? given.keywords : byName(given.keywords ?? {}),
  };
  return {
    type: 'JSON',
    toText: (schema) => (typeof schema === 'string' ? schema : JSON.stringify(schema)),
    async compile(text, imports) {
      const keywords = options.keywords.filter((keyword) => !(keyword as { modifying?: boolean }).modifying);
      const changesData =
        keywords.length < options.keywords.length ||
        Object.keys(UNCHANGING).some((name) => options[name as keyof Options]);
      const validate = await validatorFor(text, imports, { ...options, ...UNCHANGING, keywords });
      const change = changesData ? await validatorFor(text, imports, options) : undefined;
      return { recordName: JSON.parse(text).title, serializer: (id) => serializer(validate, change, id) };
    },
  };
}

function serializer(validate: ValidateFunction, change: ValidateFunction | undefined, id: number) {
  const frame = framed(id, writeUtf8);

  function toText(data: unknown): string {
    const found = { rawText: false };
    let json = snapshot(data, '', found);
    if (json === undefined) refuse('JSON', data);
    if (change) {
      if (found.rawText) throw new Misfit("holds raw JSON, which ajv's options cannot change exactly");
      // ajv changes a value through its parent. What it leaves may be invalid, so that is checked again.
      const parentData = { json };
      const context = {
        parentData,
        parentDataProperty: 'json',
        rootData: json,
        instancePath: '',
        dynamicAnchors: {},
      };
      if (!change(json, context as Parameters<ValidateFunction>[1]))
        throw toMisfit(change.errors, parentData.json);
      json = snapshot(parentData.json, '', found);
    }
    const checked = found.rawText ? JSON.parse(JSON.stringify(json)) : json;
    if (!validate(checked)) throw toMisfit(validate.errors, checked);
    return JSON.stringify(json);
  }

  return (data: unknown): Buffer => {
    try {
      return frame(toText(data));
    } catch (thrown) {
      throw toError(thrown, id);
    }
  };
}

function toMisfit(errors: ValidateFunction['errors'], json: unknown): Misfit {
  // A choice such as `oneOf` has an error for each alternative, and the deepest says most.
  const depth = (error: ErrorObject) =>
    error.instancePath.split('/').length + Number(error.keyword === 'required');
  const { instancePath, schemaPath, params, message } = (errors as ErrorObject[]).reduce((best, next) =>
    depth(next) > depth(best) ? next : best,
  );
  const steps = instancePath.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const path = pathIn(json, steps.slice(1));
  if (params.missingProperty !== undefined)
    return new Misfit('is missing', [...path, params.missingProperty]);
  if (schemaPath.endsWith('/false schema')) return new Misfit('is not in the schema', path);
  const extra = params.additionalProperty;
  if (extra !== undefined) return new Misfit('is not in the schema', [...path, extra]);
  return new Misfit(message ?? 'is not valid', path);
}
