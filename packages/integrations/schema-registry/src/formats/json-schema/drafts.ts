// ajv knows drafts 7, 2019-09 and 2020-12, one at a time, and departs from them here and there. A schema is
// therefore rewritten, for ajv alone, into one that means to ajv what the original means in its own draft.
import { type Fields, isObject } from '../misfit';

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
  [2019, ['unevaluatedItems', 'unevaluatedProperties']],
  [2020, ['prefixItems']],
];
const HOLD_VALUES = ['const', 'enum', 'default', 'examples', 'required', 'dependentRequired'];
const HOLD_SCHEMAS_BY_NAME = [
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

/** ajv refuses some URNs, such as `urn:order`, and cannot resolve a name against any. */
export const plainUri = (uri: string): string => uri.replace(/^urn:/i, 'x-urn:');

export interface Target {
  /** The draft that ajv will apply. */
  draft: Draft;
  /** The address under which ajv knows each reference, by the reference's name. */
  addresses: Map<string, string>;
  /** The program's own keywords, whose values are not schemas. */
  ownKeywords: string[];
}

/** Rewrites a parsed schema in place. */
export function translate(document: unknown, draft: Draft, target: Target): void {
  const ids = new Set<unknown>();

  function visit(schema: unknown): void {
    if (!isObject(schema)) return;
    if (Array.isArray(schema)) {
      for (const item of schema) visit(item);
      return;
    }
    // A `$ref` may point into a keyword that no draft has, such as `components`, so those are visited too.
    for (const [keyword, value] of Object.entries(schema)) {
      if (HOLD_VALUES.includes(keyword) || target.ownKeywords.includes(keyword)) continue;
      visit(HOLD_SCHEMAS_BY_NAME.includes(keyword) && isObject(value) ? Object.values(value) : value);
    }
    translateKeywords(schema, draft, target);
    if (typeof schema.$ref === 'string') translateRef(schema, draft, target, schema === document);
    // Some generators give many parts the same id, which ajv refuses.
    if (ids.has(schema.$id) && schema !== document) delete schema.$id;
    ids.add(schema.$id);
  }

  if (isObject(document)) ids.add(plainUri(`${document.$id ?? document.id}`));
  visit(document);
}

function translateKeywords(schema: Fields, draft: Draft, target: Target): void {
  for (const [since, keywords] of SINCE)
    if (draft < since) for (const keyword of keywords) delete schema[keyword];
  if (draft === 4 && typeof schema.id === 'string') schema.$id ??= schema.id;
  if (typeof schema.$id === 'string') schema.$id = plainUri(schema.$id);
  // No draft has these. With them ajv would refuse the schema, let a null pass, or answer with a promise.
  for (const keyword of ['id', 'nullable', '$async']) if (!isObject(schema[keyword])) delete schema[keyword];

  for (const [flag, limit] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ]) {
    if (typeof schema[flag] === 'boolean') schema[flag] = schema[flag] ? schema[limit] : undefined;
  }
  if (target.draft === 2020 && Array.isArray(schema.items)) {
    Object.assign(schema, { prefixItems: schema.items, items: schema.additionalItems });
  }
  if (Array.isArray(schema.enum) && schema.enum.length === 0)
    Object.assign(schema, { enum: undefined, not: {} });
  // ajv lets an empty array pass `contains` after a tuple, or after another array that had a match.
  if (schema.contains !== undefined && schema.minContains !== 0) schema.minItems ||= 1;
  // ajv skips a property of this name.
  const odd = isObject(schema.properties) && Object.getOwnPropertyDescriptor(schema.properties, '__proto__');
  if (odd) schema.patternProperties = { ...(schema.patternProperties as Fields), '^__proto__$': odd.value };
}

function translateRef(schema: Fields, draft: Draft, target: Target, isRoot: boolean): void {
  const $ref = (schema.$ref as string).replace(
    /^[^#]+/,
    (name) => target.addresses.get(name) ?? plainUri(name),
  );
  schema.$ref = $ref;
  if (draft < 2019) {
    for (const keyword of Object.keys(schema)) if (CHECKS.test(keyword)) delete schema[keyword];
    if (!isRoot && !`${schema.$id}`.startsWith('#')) delete schema.$id;
  } else if (!isRoot && schema.$id !== undefined) {
    // ajv would follow this `$ref` for ever while it looks for the id.
    delete schema.$ref;
    schema.allOf = [...((schema.allOf ?? []) as unknown[]), { $ref }];
  }
}
