// ajv resolves some references wrongly, above all dynamic ones. So it gets one list of definitions that refer to
// each other by number. A schema that is reached with different dynamic anchors in scope is listed once for each.
import type { KeywordDefinition, Options } from 'ajv';
import { type Fields, isObject } from '../mismatch';
import { type Draft, HOLD_SCHEMAS, HOLD_SCHEMAS_BY_NAME, HOLD_VALUES, translate } from './drafts';
import { replaceInexact } from './keywords';
import type { Located, Resource, Resources } from './resources';

/** The address under which ajv knows the definitions. */
export const LINKED = 'linked:/schema';
/** Dynamic anchors could multiply the definitions without a practical end. */
const MOST_COPIES = 1000;
const IDENTIFIERS = ['$id', '$anchor', '$dynamicAnchor', '$recursiveAnchor'];

/** For each dynamic anchor, the outermost resource that has it on the way from the root to a schema. */
type Scope = Map<string, Resource>;

export interface Linked {
  root: string;
  /** By the `$ref` that means each. Their order is that of their numbers. */
  definitions: Map<string, unknown>;
  /** The draft in which each schema was written. */
  drafts: Map<Fields, Draft>;
  /** Whether any schema uses a keyword of the program's. */
  hasOwnKeyword: boolean;
}

function enter(scope: Scope, resource: Resource): Scope {
  const added = [...resource.dynamicAnchors.keys()].filter((name) => !scope.has(name));
  return added.length === 0 ? scope : new Map([...scope, ...added.map((name) => [name, resource] as const)]);
}

const isSameScope = (a: Scope, b: Scope) =>
  a.size === b.size && [...a].every(([name, resource]) => b.get(name) === resource);

/** `target` is the draft that ajv will apply. */
export function link(resources: Resources, main: Resource, target: Draft, options: Options): Linked {
  const ownKeywords = (options.keywords ?? []).flatMap((one) => (one as KeywordDefinition).keyword ?? one);
  let hasOwnKeyword = false;
  const [definitions, drafts] = [new Map<string, unknown>(), new Map<Fields, Draft>()];
  const listed = new Map<unknown, { scope: Scope; $ref: string }[]>();
  const pending: [string, Located, Scope][] = [];

  function refTo(located: Located, outer: Scope): string {
    const scope = enter(outer, located.resource);
    const copies = listed.get(located.schema) ?? [];
    const earlier = copies.find((copy) => isSameScope(copy.scope, scope));
    if (earlier) return earlier.$ref;
    if (copies.length === MOST_COPIES)
      throw new Error('its $dynamicAnchor keywords combine in too many ways');
    const $ref = `${LINKED}#/definitions/${pending.length}`;
    listed.set(located.schema, [...copies, { scope, $ref }]);
    pending.push([$ref, located, scope]);
    return $ref;
  }

  /** A dynamic reference is a plain one, unless what it finds as such is a dynamic anchor. */
  function findDynamic(reference: string, from: Resource, scope: Scope): Located {
    const found = resources.find(reference, from);
    const name = reference.split('#')[1] ?? '';
    const resource = found.resource.dynamicAnchors.has(name) && scope.get(name);
    return resource ? { schema: resource.dynamicAnchors.get(name), resource } : found;
  }

  function copy({ schema: original, resource }: Located, outer: Scope): unknown {
    if (!isObject(original)) return original;
    const scope = enter(outer, resource);
    const inner = (part: unknown): unknown =>
      Array.isArray(part) ? part.map(inner) : copy(resources.locate(part, resource), scope);
    const plain = (reference: string) => refTo(resources.find(reference, resource), scope);

    const { $schema, definitions, $defs, $dynamicRef, $recursiveRef, ...schema } = translate(
      original,
      resource.draft,
      target,
    );
    for (const [keyword, value] of Object.entries(schema)) {
      if (IDENTIFIERS.includes(keyword)) delete schema[keyword];
      else if (keyword === '$ref' && typeof value === 'string') schema.$ref = plain(value);
      else if (!isObject(value) || HOLD_VALUES.includes(keyword)) continue;
      else if (HOLD_SCHEMAS.includes(keyword)) schema[keyword] = inner(value);
      else if (HOLD_SCHEMAS_BY_NAME.includes(keyword))
        schema[keyword] = Object.fromEntries(
          Object.entries(value).map(([name, part]) => [name, inner(part)]),
        );
      else schema[keyword] = copyUnknown(value, ownKeywords.includes(keyword) ? plain : String);
    }
    for (const reference of [$dynamicRef, $recursiveRef]) {
      if (typeof reference !== 'string') continue;
      const $ref = refTo(findDynamic(reference, resource, scope), scope);
      schema.allOf = [...((schema.allOf ?? []) as unknown[]), { $ref }];
    }
    replaceInexact(schema, original, options);
    hasOwnKeyword ||= ownKeywords.some((keyword) => schema[keyword] !== undefined);
    drafts.set(schema, resource.draft);
    return schema;
  }

  const root = refTo({ schema: main.root, resource: main }, new Map());
  // This loop also meets the definitions that it adds.
  for (const [$ref, located, scope] of pending) definitions.set($ref, copy(located, scope));
  return { root, definitions, drafts, hasOwnKeyword };
}

/** The value of a keyword that no draft has may hold schemas, and ajv would take note of their ids. */
const copyUnknown = (value: object, relink: (reference: string) => string): unknown =>
  JSON.parse(JSON.stringify(value), (key, part) => {
    if (typeof part !== 'string') return part;
    if (key === '$ref') return relink(part);
    return IDENTIFIERS.includes(key) ? undefined : part;
  });
