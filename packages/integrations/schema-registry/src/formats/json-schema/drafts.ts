// ajv knows drafts 7, 2019-09 and 2020-12, one at a time, and departs from them here and there. A schema is
// therefore rewritten, for ajv alone, into one that means to ajv what the original means in its own draft.
import { type Fields, isObject } from '../mismatch';

export type Draft = 4 | 6 | 7 | 2019 | 2020;

/** As in Confluent's registry, a schema that names no known draft is of draft 7. */
export function draftOf(schema: unknown, otherwise: Draft = 7): Draft {
  const dialect = isObject(schema) ? `${schema.$schema}` : '';
  const number = /draft[-/]0?(4|6|7|2019|2020)\b/.exec(dialect)?.[1];
  return number ? (Number(number) as Draft) : otherwise;
}

/** The first draft that has each keyword. In an earlier one it means nothing. */
const SINCE: [Draft, string[]][] = [
  [6, ['const', 'contains', 'propertyNames']],
  [7, ['if', 'then', 'else']],
  [2019, ['dependentRequired', 'dependentSchemas', 'minContains', 'maxContains']],
  [2019, ['unevaluatedItems', 'unevaluatedProperties', '$recursiveRef', '$dynamicRef']],
  [2020, ['prefixItems']],
];
export const HOLD_SCHEMAS = [
  ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'],
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames'],
];
export const HOLD_VALUES = ['const', 'enum', 'default', 'examples', 'required', 'dependentRequired'];
export const HOLD_SCHEMAS_BY_NAME = [
  'properties',
  'patternProperties',
  'dependencies',
  'dependentSchemas',
  'definitions',
  '$defs',
];
/** The keywords that check a value, which a `$ref` beside them hides before draft 2019-09. */
const CHECKS =
  /^(type|enum|const|required|not|if|then|else|(all|any|one)Of|multipleOf|format|pattern|uniqueItems|contains|items|dependencies|propertyNames|properties|(pattern|additional)(Properties|Items)|(min|max|exclusiveM)\w+)$/;

/** Returns a copy of one schema, for the `target` draft that ajv will apply. The schemas within it are not copied. */
export function translate(original: Fields, draft: Draft, target: Draft): Fields {
  if (draft > target)
    throw new Error(`a part of it is of draft ${draft}, so its own $schema must name that draft too`);
  const schema = { ...original };
  for (const [since, keywords] of SINCE)
    if (draft < since) for (const keyword of keywords) delete schema[keyword];
  if (draft < 2019 && typeof schema.$ref === 'string')
    for (const keyword of Object.keys(schema)) if (CHECKS.test(keyword)) delete schema[keyword];
  // No draft has these. With them ajv would refuse the schema, let a null pass, or answer with a promise.
  for (const keyword of ['id', 'nullable', '$async']) delete schema[keyword];

  for (const [flag, limit] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ]) {
    if (typeof schema[flag] === 'boolean') schema[flag] = schema[flag] ? schema[limit] : undefined;
  }
  if (target === 2020 && Array.isArray(schema.items)) {
    Object.assign(schema, {
      prefixItems: schema.items,
      items: schema.additionalItems,
      additionalItems: undefined,
    });
  }
  if (Array.isArray(schema.enum) && schema.enum.length === 0)
    Object.assign(schema, { enum: undefined, not: {} });
  // ajv lets an empty array pass `contains` after a tuple, or after another array that had a match.
  if (schema.contains !== undefined && schema.minContains !== 0) schema.minItems ||= 1;
  // ajv skips a property of this name.
  const declared =
    isObject(schema.properties) && Object.getOwnPropertyDescriptor(schema.properties, '__proto__');
  if (declared)
    schema.patternProperties = { ...(schema.patternProperties as Fields), '^__proto__$': declared.value };
  return schema;
}
