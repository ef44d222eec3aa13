import type { Client, Schema } from './client';
import { invalidOption, registryError } from './errors';
import type { Compiled, Format, Imported } from './formats/format';
import type { SchemaOptions, SchemaReference } from './types';

/** Finds the schema that the options name, and its id. */
export async function resolve(
  client: Client,
  format: Format,
  options: SchemaOptions,
): Promise<{ id: number; compiled: Compiled }> {
  if (options.schema !== undefined) return resolveGiven(client, format, options);
  const subject = subjectOf(options, undefined);
  const stored =
    options.id === undefined
      ? await client.version(subject as string, options.version ?? 'latest')
      : { ...(await client.byId(options.id, subject)), id: options.id };
  if (stored.schemaType && stored.schemaType !== format.type) {
    const message = `Schema ${stored.id} is of type ${stored.schemaType}, not ${format.type}. Call the method for that type.`;
    throw registryError('INVALID_SCHEMA', message);
  }
  const { imports } = await fetchReferences(client, stored.references ?? []);
  return { id: stored.id, compiled: compile(format, stored.schema, imports) };
}

/** Compiles before it registers, so that a schema which cannot be used leaves no version behind. */
async function resolveGiven(client: Client, format: Format, options: SchemaOptions) {
  const text = textOf(options.schema, format);
  const { references, imports } = await fetchReferences(client, options.references ?? []);
  const compiled = compile(format, text, imports);
  const subject = subjectOf(options, compiled.recordName) as string;
  const schema: Schema = { schema: text };
  // Registries older than the other formats refuse these two fields.
  if (format.type !== 'AVRO') schema.schemaType = format.type;
  if (references.length > 0) schema.references = references;
  return {
    id: await (options.register ? client.register(subject, schema) : client.lookUp(subject, schema)),
    compiled,
  };
}

function textOf(schema: unknown, format: Format): string {
  const text = schema instanceof Uint8Array ? Buffer.from(schema).toString() : schema;
  // Editors on Windows begin a file with a byte order mark, which no schema parser takes.
  return format.toText(typeof text === 'string' ? text.replace(/^\uFEFF/, '') : text);
}

function compile(format: Format, text: string, imports: Imported[]): Compiled {
  try {
    return format.compile(text, imports);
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

/** Returns the references with their versions, and every schema that they reach, each after those that it needs. */
async function fetchReferences(client: Client, direct: readonly SchemaReference[]) {
  const imports: Imported[] = [];
  const versionByName = new Map<string, number>();

  async function visit({ name, subject, version }: SchemaReference): Promise<void> {
    if (versionByName.has(name)) return;
    // The API writes the latest version as -1.
    const stored = await client.version(subject, version === undefined || version < 0 ? 'latest' : version);
    versionByName.set(name, stored.version);
    for (const reference of stored.references ?? []) await visit(reference);
    imports.push({ name, text: stored.schema });
  }

  for (const reference of direct) await visit(reference);
  const references = direct.map(({ name, subject, version }) => ({
    name,
    subject,
    version: version ?? (versionByName.get(name) as number),
  }));
  return { references, imports };
}
