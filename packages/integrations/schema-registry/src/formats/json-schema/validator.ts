import type { Ajv, KeywordDefinition, Options, ValidateFunction } from 'ajv';
import { type Imported, missingPackage } from '../format';
import { isObject } from '../misfit';
import { type Draft, draftOf, plainUri, translate } from './drafts';
import { multipleOf, regExp } from './keywords';

type AjvClass = new (options: Options) => Pick<Ajv, keyof Ajv>;

/** Registered schemas carry keywords of other tools, and the standard lets `format` go unchecked. */
const DEFAULTS = { strict: false, validateSchema: false, logger: false } as const;
/** Matches where a schema names something that every object inherits, such as `constructor`. */
const INHERITED_NAME = new RegExp(`"(${Object.getOwnPropertyNames(Object.prototype).join('|')})"`);
/** The address of a schema that has no `$id`. */
const BASE = 'registry:/';

async function ajvClassFor(draft: Draft): Promise<AjvClass> {
  if (draft === 2020)
    return (await import('ajv/dist/2020.js').catch((cause) => missingPackage('ajv', cause))).Ajv2020;
  if (draft === 2019)
    return (await import('ajv/dist/2019.js').catch((cause) => missingPackage('ajv', cause))).Ajv2019;
  return (await import('ajv').catch((cause) => missingPackage('ajv', cause))).Ajv;
}

export async function validatorFor(
  text: string,
  imports: Imported[],
  options: Options,
): Promise<ValidateFunction> {
  const texts = [text, ...imports.map((imported) => imported.text)];
  const documents = texts.map((json) => JSON.parse(json));
  if (documents.some((one) => typeof one !== 'boolean' && (!isObject(one) || Array.isArray(one)))) {
    throw new Error('a schema must be an object');
  }
  const drafts = documents.map((document) => draftOf(document, draftOf(documents[0])));
  const draft = Math.max(7, ...drafts) as Draft;
  const ajv = new (await ajvClassFor(draft))({
    ...DEFAULTS,
    // This check is slow, and only needed for such names.
    ownProperties: texts.some((json) => INHERITED_NAME.test(json)),
    ...options,
    code: { regExp, ...options.code },
  });
  if (options.multipleOfPrecision === undefined && !options.$data)
    ajv.removeKeyword('multipleOf').addKeyword(multipleOf);

  const [schema, ...referenced] = documents;
  const { resolve } = ajv.opts.uriResolver;
  const ownId = schema.$id ?? (drafts[0] === 4 ? schema.id : undefined);
  const base = resolve(BASE, plainUri(ownId ?? ''));
  const addresses = new Map(
    imports.map(({ name }) => [name, resolve(base, plainUri(name)).replace(/#.*/, '')]),
  );
  const ownKeywords = (options.keywords ?? []).flatMap((one) => (one as KeywordDefinition).keyword ?? one);
  for (const [at, document] of documents.entries())
    translate(document, drafts[at], { draft, addresses, ownKeywords });

  const ids = new Set([base, ...addresses.values()]);
  for (const [at, document] of referenced.entries()) {
    // A reference is found by its name, so it can do without an id that another schema has too.
    if (ids.has(document.$id)) delete document.$id;
    if (document.$id) ids.add(document.$id);
    ajv.addSchema(document, addresses.get(imports[at].name));
  }
  return ajv.compile(isObject(schema) && imports.length > 0 ? { ...schema, $id: base } : schema);
}
