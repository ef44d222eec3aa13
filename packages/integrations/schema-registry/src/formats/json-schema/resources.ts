// Finds what a reference means. A resource is a document, or a part of one that has an id of its own.
import { type Fields, isObject } from '../mismatch';
import { type Draft, draftOf, HOLD_SCHEMAS_BY_NAME, HOLD_VALUES } from './drafts';

export interface Resource {
  uri: string;
  root: unknown;
  draft: Draft;
  anchors: Map<string, Fields>;
  /** `$recursiveAnchor` counts as a dynamic anchor with an empty name. */
  dynamicAnchors: Map<string, Fields>;
}

/** A schema, and the resource in which it stands. */
export interface Located {
  schema: unknown;
  resource: Resource;
}

/** The address of a schema that has no id. */
export const NO_ID = 'registry:/';

/** Nothing is relative to a URN, so beside one a name stands by itself. */
export function resolveUri(base: string, name: string): string {
  const usable = [base, NO_ID].find((one) => URL.canParse(name, one));
  return usable ? new URL(name, usable).href : name;
}

function splitFragment(reference: string): [name: string, fragment: string] {
  const [name, ...rest] = reference.split('#');
  return [name, rest.join('#')];
}

function idOf(schema: unknown, draft: Draft): string {
  const id = isObject(schema) && (schema.$id ?? (draft === 4 && schema.id));
  return typeof id === 'string' ? id : '';
}

export class Resources {
  /** By address, and a registry's reference also by its name, which means the same in every document. */
  readonly #known = new Map<string, Resource>();
  readonly #resourceOf = new Map<unknown, Resource>();
  readonly #otherDocument: (uri: string) => unknown;

  /** `otherDocument` supplies what the registry does not, such as a metaschema. */
  constructor(otherDocument: (uri: string) => unknown) {
    this.#otherDocument = otherDocument;
  }

  add(document: unknown, names: string[], otherwise: Draft): Resource {
    const draft = draftOf(document, otherwise);
    const [id] = splitFragment(idOf(document, draft));
    const resource = this.#open(resolveUri(names[0], id), document, draft);
    for (const name of names) this.#known.set(name, resource);
    this.#index(document, resource);
    return resource;
  }

  #open(uri: string, root: unknown, draft: Draft): Resource {
    const resource = { uri, root, draft, anchors: new Map(), dynamicAnchors: new Map() };
    if (!this.#known.has(uri)) this.#known.set(uri, resource);
    return resource;
  }

  #index(schema: unknown, outer: Resource): void {
    if (!isObject(schema)) return;
    const draft = outer.draft >= 2019 ? draftOf(schema, outer.draft) : outer.draft;
    const [id, fragment] = splitFragment(idOf(schema, draft));
    const uri = id && resolveUri(outer.uri, id);
    const isHidden = outer.draft < 2019 && typeof schema.$ref === 'string';
    // Some generators give many parts the same id, which then belongs to the first.
    const opens = uri && schema !== outer.root && !isHidden && !this.#known.has(uri);
    const resource = opens ? this.#open(uri, schema, draft) : outer;
    this.#resourceOf.set(schema, resource);

    const { $anchor, $dynamicAnchor, $recursiveAnchor } = schema;
    for (const name of [fragment, $anchor, $dynamicAnchor])
      if (typeof name === 'string' && !resource.anchors.has(name)) resource.anchors.set(name, schema);
    if (typeof $dynamicAnchor === 'string') resource.dynamicAnchors.set($dynamicAnchor, schema);
    if ($recursiveAnchor === true && schema === resource.root) resource.dynamicAnchors.set('', schema);

    // A `$ref` may point into a keyword that no draft has, such as `components`, so those are indexed too.
    for (const [keyword, value] of Object.entries(schema)) {
      if (HOLD_VALUES.includes(keyword) || !isObject(value)) continue;
      for (const inner of HOLD_SCHEMAS_BY_NAME.includes(keyword) ? Object.values(value) : [value])
        this.#index(inner, resource);
    }
  }

  locate(schema: unknown, around: Resource): Located {
    return { schema, resource: this.#resourceOf.get(schema) ?? around };
  }

  #named(name: string, from: Resource): Resource | undefined {
    const uri = resolveUri(from.uri, name);
    const known = this.#known.get(name) ?? this.#known.get(uri);
    if (known) return known;
    const document = this.#otherDocument(uri) ?? this.#otherDocument(name);
    return document === undefined ? undefined : this.add(document, [uri], from.draft);
  }

  find(reference: string, from: Resource): Located {
    const [name, fragment] = splitFragment(reference);
    const resource = name === '' ? from : this.#named(name, from);
    if (!resource) throw new Error(`no reference supplies ${reference}`);
    const [anchor, ...steps] = fragment.split('/');
    let found = this.locate(anchor === '' ? resource.root : resource.anchors.get(anchor), resource);
    for (const step of steps) {
      const key = decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~');
      const { schema } = found;
      found = this.locate(
        isObject(schema) && Object.hasOwn(schema, key) ? schema[key] : undefined,
        found.resource,
      );
    }
    if (isObject(found.schema) || typeof found.schema === 'boolean') return found;
    // Generators write `#/` for the root, and ids that only look like pointers.
    const meant = fragment === '/' ? resource.root : resource.anchors.get(fragment);
    if (meant === undefined) throw new Error(`there is no schema at ${reference}`);
    return this.locate(meant, resource);
  }
}
