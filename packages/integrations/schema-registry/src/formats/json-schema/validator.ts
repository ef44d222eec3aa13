import type { Ajv, KeywordDefinition, Options, ValidateFunction } from 'ajv';
import { type Imported, missingPackage } from '../format';
import { type Fields, isObject } from '../mismatch';
import { type Draft, draftOf } from './drafts';
import { EXACT_KEYWORDS, multipleOf, uniqueItems } from './keywords';
import { parseJson } from './large-numbers';
import { LINKED, link } from './link';
import { oldMetaschema } from './metaschemas';
import { regExp } from './patterns';
import { NO_ID, Resources, resolveUri } from './resources';
import { unevaluatedKeywords } from './unevaluated';
import type { JsonType } from './values';

/** A linked schema, and ajv set up to check any part of it. */
export interface Validator {
  root: unknown;
  /** A keyword may look beyond the value that it checks, so no part can be checked by itself. */
  needsWholeValue: boolean;
  /** The schema that a `$ref` in this one means, if it has one. */
  referredBy(schema: Fields): unknown;
  /** The keywords of a schema, other than `type`, that could refuse a value of this type. */
  checksOf(schema: unknown, type: JsonType): string[];
  /** Each schema is compiled only once. */
  compile(schema: unknown): ValidateFunction;
}

/** Registered schemas carry keywords of other tools, and the standard lets `format` go unchecked. */
const DEFAULTS = { strict: false, validateSchema: false, logger: false } as const;
/** Turns off the options with which ajv changes the data that it checks. */
export const UNCHANGING = { removeAdditional: false, coerceTypes: false, useDefaults: false } as const;
/** Matches where a schema names something that every object inherits, such as `constructor`. */
const INHERITED_NAME = new RegExp(`"(${Object.getOwnPropertyNames(Object.prototype).join('|')})"`);

async function loadAjv(draft: Draft) {
  const { Ajv, _: code } = await import('ajv').catch((cause) => missingPackage('ajv', cause));
  let Class: new (options: Options) => Pick<Ajv, keyof Ajv> = Ajv;
  if (draft === 2020)
    Class = (await import('ajv/dist/2020.js').catch((cause) => missingPackage('ajv', cause))).Ajv2020;
  if (draft === 2019)
    Class = (await import('ajv/dist/2019.js').catch((cause) => missingPackage('ajv', cause))).Ajv2019;
  return { Ajv, Class, code };
}

export async function validatorFor(text: string, imports: Imported[], options: Options): Promise<Validator> {
  const texts = [text, ...imports.map((imported) => imported.text)];
  const documents = texts.map(parseJson);
  if (documents.some((one) => typeof one !== 'boolean' && (!isObject(one) || Array.isArray(one)))) {
    throw new Error('a schema must be an object');
  }
  const drafts = documents.map((document) => draftOf(document, draftOf(documents[0])));
  const draft = Math.max(7, ...drafts) as Draft;
  const { Ajv, Class, code } = await loadAjv(draft);
  const ajv = new Class({
    ...DEFAULTS,
    // This check is slow, and only needed for such names.
    ownProperties: texts.some((json) => INHERITED_NAME.test(json)),
    ...options,
    code: { regExp, ...options.code },
  });

  const resources = new Resources((uri) => {
    const alias = ajv.refs[uri];
    return ajv.schemas[typeof alias === 'string' ? alias : uri]?.schema ?? oldMetaschema(uri, Ajv);
  });
  const main = resources.add(documents[0], [NO_ID], drafts[0]);
  for (const [at, { name }] of imports.entries()) {
    const bare = name.replace(/#$/, '');
    resources.add(documents[at + 1], [resolveUri(main.uri, bare), bare], drafts[0]);
  }
  const linked = link(resources, main, draft, options);

  const replaced: KeywordDefinition[] = unevaluatedKeywords(linked, {
    code,
    compile: (schema) => ajv.compile(schema as object),
    compilePattern: (pattern) => ajv.opts.code.regExp(pattern, ajv.opts.unicodeRegExp ? 'u' : ''),
  });
  // Nothing needs ajv's own record of what it has evaluated.
  ajv.opts.unevaluated = false;
  // With `$data`, these keywords may take their values from the record, which ours cannot.
  if (!options.$data)
    replaced.push(uniqueItems, ...(options.multipleOfPrecision === undefined ? [multipleOf] : []));
  for (const definition of replaced) ajv.removeKeyword(definition.keyword as string).addKeyword(definition);
  ajv.addVocabulary(EXACT_KEYWORDS);
  ajv.addSchema({ definitions: { ...[...linked.definitions.values()] } }, LINKED);
  const validate = ajv.getSchema(linked.root) as ValidateFunction;
  // All that is compiled from here on is a part by itself, which lacks its parent's `type` and must change nothing.
  Object.assign(ajv.opts, UNCHANGING, {
    strictSchema: false,
    strictTypes: false,
    strictTuples: false,
    strictRequired: false,
  });

  function isCheck(keyword: string, type: JsonType): boolean {
    const definition = ajv.getKeyword(keyword);
    if (typeof definition !== 'object' || keyword === 'type' || keyword === '$comment') return false;
    return definition.type.length === 0 || definition.type.includes(type === 'integer' ? 'number' : type);
  }
  const root = linked.definitions.get(linked.root);
  return {
    root,
    needsWholeValue: linked.hasOwnKeyword || Boolean(options.$data || options.$comment),
    referredBy: (schema) => linked.definitions.get(schema.$ref as string),
    checksOf: (schema, type) =>
      Object.entries(isObject(schema) ? schema : {})
        .filter(([keyword, value]) => value !== undefined && isCheck(keyword, type))
        .map(([keyword]) => keyword),
    compile: (schema) => (schema === root ? validate : ajv.compile(schema as object)),
  };
}
