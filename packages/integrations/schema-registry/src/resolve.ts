import type { Client, Schema } from './client';
import { invalidOption, registryError } from './errors';
import type { Compiled, Format, Imported } from './formats/format';
import { checkRules } from './rules';
import type { SchemaOptions, SchemaReference } from './types';

/** Gives the client, or throws if there is no registry. */
type Connect = () => Client;

/** Finds the schema that the options name, and its id. */
export async function resolve(
  connect: Connect,
  format: Format,
  options: SchemaOptions,
): Promise<{ id: number; compiled: Compiled }> {
  if (options.schema !== undefined) return resolveGiven(connect, format, options);
  const subject = subjectOf(options, undefined);
  const stored =
    options.id === undefined
      ? await connect().version(subject as string, options.version ?? 'latest')
      : { ...(await connect().byId(options.id, subject)), id: options.id };
  if (stored.schemaType && stored.schemaType !== format.type) {
    const message = `Schema ${stored.id} is of type ${stored.schemaType}, not ${format.type}. Call the method for that type.`;
    throw registryError('INVALID_SCHEMA', message);
  }
  if (!options.ignoreRules) checkRules(stored.id, stored.ruleSet);
  const context = contextOf(stored.subject) || contextOf(subject);
  const { imports } = await fetchReferences(connect, format, stored.references ?? [], context);
  return { id: stored.id, compiled: await asSchema(format, () => format.compile(stored.schema, imports)) };
}

/** Compiles before it registers, so that a schema which cannot be used leaves no version behind. */
async function resolveGiven(connect: Connect, format: Format, options: SchemaOptions) {
  const text = await textOf(options.schema, format);
  const context = contextOf(
    options.subjectStrategy === 'record' ? undefined : (options.subject ?? options.topic),
  );
  const { references, imports } = await fetchReferences(connect, format, options.references ?? [], context);
  const compiled = await asSchema(format, () => format.compile(text, imports));
  if (options.id !== undefined) return { id: options.id, compiled };

  const client = connect();
  const subject = subjectOf(options, compiled.recordName) as string;
  const schema: Schema = { schema: text };
  // Registries older than the other formats refuse these two fields.
  if (format.type !== 'AVRO') schema.schemaType = format.type;
  if (references.length > 0) schema.references = references;
  const stored = await (options.register ? client.register(subject, schema) : client.lookUp(subject, schema));
  if (!options.ignoreRules) {
    // A new version inherits rules from the last one and from the subject's settings.
    const isIdAlone = options.register && stored.schema === undefined;
    checkRules(stored.id, isIdAlone ? await client.rulesOf(stored.id, subject) : stored.ruleSet);
  }
  return { id: stored.id, compiled };
}

function textOf(schema: unknown, format: Format): Promise<string> {
  const text = schema instanceof Uint8Array ? Buffer.from(schema).toString() : schema;
  // Editors on Windows begin a file with a byte order mark, which no schema parser takes.
  return asSchema(format, () => format.toText(typeof text === 'string' ? text.replace(/^\uFEFF/, '') : text));
}

/** Reports whatever a parser throws as `INVALID_SCHEMA`. */
async function asSchema<T>(format: Format, read: () => T | Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (cause) {
    const { name, message } = cause as Error;
    if (name === 'RegistryError') throw cause;
    throw registryError(
      'INVALID_SCHEMA',
      `The schema cannot be used as ${format.type}: ${message}. Check its text, its format and its references.`,
      { cause },
    );
  }
}

/** Undefined only beside an id, which needs no subject. */
function subjectOf(options: SchemaOptions, recordName: string | undefined): string | undefined {
  const { subject, topic, key, subjectStrategy = 'topic' } = options;
  if (subject !== undefined) return subject;
  if (subjectStrategy === 'topic') return topic && `${topic}-${key ? 'key' : 'value'}`;
  if (!recordName) {
    throw invalidOption('This subjectStrategy needs a named Avro type, or a JSON Schema with a title.');
  }
  return subjectStrategy === 'record' ? recordName : `${topic}-${recordName}`;
}

/** The prefix that puts a subject in one of the registry's contexts, such as `:.prod:`. Empty if it has none. */
const contextOf = (subject: string | undefined): string => /^:\.[^:]*:/.exec(subject ?? '')?.[0] ?? '';

/**
 * Returns the references with their versions, and every schema that they reach, each after those that it needs.
 * A subject that names no context lies in that of the schema which refers to it.
 */
async function fetchReferences(
  connect: Connect,
  format: Format,
  direct: readonly SchemaReference[],
  context: string,
) {
  const imports: Imported[] = [];
  const versionByName = new Map<string, number>();

  async function visit(
    { name, subject = '', version, schema }: SchemaReference,
    context: string,
  ): Promise<void> {
    if (schema !== undefined) return void imports.push({ name, text: await textOf(schema, format) });
    if (versionByName.has(name)) return;
    const qualified = contextOf(subject) ? subject : context + subject;
    // The API writes the latest version as -1.
    const stored = await connect().version(
      qualified,
      version === undefined || version < 0 ? 'latest' : version,
    );
    versionByName.set(name, stored.version);
    for (const reference of stored.references ?? []) {
      await visit(reference, contextOf(stored.subject) || contextOf(qualified));
    }
    imports.push({ name, text: stored.schema });
  }

  for (const reference of direct) await visit(reference, context);
  const references = direct.map(({ name, subject = '', version }) => ({
    name,
    subject,
    version: version ?? (versionByName.get(name) as number),
  }));
  return { references, imports };
}
