// ajv's own `unevaluatedProperties` and `unevaluatedItems` count what a failed `if` has looked at, and lose track
// in other places. These ask which members the schemas that apply to a value have left, and let ajv check those.
import type { CodeKeywordDefinition, _ as code, Name } from 'ajv';
import { type Fields, isObject } from '../mismatch';
import type { Linked } from './link';

export interface Tools {
  code: typeof code;
  compile(schema: unknown): (data: unknown) => boolean;
  compilePattern(pattern: string): { test(text: string): boolean };
}

/** ajv's numbers for the two kinds of step in a path. */
const STEP = { index: 0, name: 1 };

function memoized<K, V>(make: (key: K) => V): (key: K) => V {
  const made = new Map<K, V>();
  return (key) => made.get(key) ?? (made.set(key, make(key)).get(key) as V);
}

export function unevaluatedKeywords({ definitions, drafts }: Linked, tools: Tools): CodeKeywordDefinition[] {
  const patternOf = memoized(tools.compilePattern);
  // A branch is checked a second time here. Unless its verdict is kept, each level of nesting doubles the work.
  const checkOf = memoized((schema: unknown) => {
    const [validate, verdicts] = [tools.compile(schema), new WeakMap<object, boolean>()];
    return (data: unknown): boolean => {
      if (!isObject(data)) return validate(data);
      if (!verdicts.has(data)) verdicts.set(data, validate(data));
      return verdicts.get(data) as boolean;
    };
  });

  /** Adds a schema and those that apply to the same value through it. A branch that the value fails is left out. */
  function applying(schema: unknown, data: Fields, found: Set<Fields>): Set<Fields> {
    if (!isObject(schema) || found.has(schema)) return found;
    found.add(schema);
    const { allOf = [], anyOf = [], oneOf = [] } = schema as Record<string, unknown[]>;
    const parts = [definitions.get(schema.$ref as string), ...allOf];
    for (const branch of [...anyOf, ...oneOf]) if (checkOf(branch)(data)) parts.push(branch);
    if (schema.if !== undefined)
      parts.push(...(checkOf(schema.if)(data) ? [schema.if, schema.then] : [schema.else]));
    for (const dependent of [schema.dependentSchemas, schema.dependencies]) {
      if (!isObject(dependent) || Array.isArray(data)) continue;
      for (const name of Object.keys(dependent)) if (Object.hasOwn(data, name)) parts.push(dependent[name]);
    }
    for (const part of parts) applying(part, data, found);
    return found;
  }

  const evaluatesProperty = (schema: Fields, name: string) =>
    schema.additionalProperties !== undefined ||
    Object.hasOwn(schema.properties ?? {}, name) ||
    Object.keys(schema.patternProperties ?? {}).some((pattern) => patternOf(pattern).test(name));

  function evaluatesItem(schema: Fields, index: string, item: unknown): boolean {
    const [tuple, rest] = Array.isArray(schema.items)
      ? [schema.items, schema.additionalItems]
      : [(schema.prefixItems ?? []) as unknown[], schema.items];
    if (rest !== undefined || Number(index) < tuple.length) return true;
    return drafts.get(schema) === 2020 && schema.contains !== undefined && checkOf(schema.contains)(item);
  }

  function define(
    keyword: string,
    type: 'object' | 'array',
    evaluates: typeof evaluatesItem,
  ): CodeKeywordDefinition {
    function leftBy(own: Fields, data: Fields): string[] {
      const schemas = [...applying(own, data, new Set())];
      if (schemas.some((schema) => schema !== own && schema[keyword] !== undefined)) return [];
      return Object.keys(data).filter((key) => !schemas.some((schema) => evaluates(schema, key, data[key])));
    }
    return {
      keyword,
      type,
      schemaType: ['boolean', 'object'],
      code(context) {
        const { gen, data, parentSchema } = context;
        const left = gen.scopeValue('keyword', { ref: (value: Fields) => leftBy(parentSchema, value) });
        const valid = gen.var('valid', true);
        gen.forOf('key', gen.const('keys', tools.code`${left}(${data})`), (key: Name) => {
          context.subschema(
            { keyword, dataProp: key, dataPropType: type === 'array' ? STEP.index : STEP.name },
            valid,
          );
          gen.if(tools.code`!${valid}`, () => gen.break());
        });
        context.ok(valid);
      },
    };
  }

  return [
    define('unevaluatedProperties', 'object', evaluatesProperty),
    define('unevaluatedItems', 'array', evaluatesItem),
  ];
}
