import { registryError } from './errors';
import type { Answer, Requests } from './http';
import type { RuleSet } from './rules';
import type { RegistryError } from './types';

export type SchemaType = 'AVRO' | 'PROTOBUF' | 'JSON';

/** A schema as the registry's API carries it. */
export interface Schema {
  schema: string;
  /** Absent for Avro, and in all answers of some registries. */
  schemaType?: SchemaType;
  references?: { name: string; subject: string; version: number }[];
  /** In answers only. The subject has its context, if it lies in one. */
  subject?: string;
  ruleSet?: RuleSet | null;
}

export type SchemaVersion = Schema & { id: number; version: number };

/** Confluent's `error_code` for a subject that does not exist. */
const NO_SUCH_SUBJECT = 40401;

/** Servers resolve a segment of dots alone as a folder, unless the dots are escaped too. */
const escaped = (subject: string) =>
  encodeURIComponent(subject.toWellFormed()).replace(/^\.\.?$/, (dots) => '%2E'.repeat(dots.length));

const hasId = ({ id }: Partial<SchemaVersion>) => Number.isInteger(id) && (id as number) >>> 0 === id;
const hasSchema = ({ schema }: Partial<SchemaVersion>) => typeof schema === 'string';

/** The calls of Confluent's REST API that a producer needs. */
export class Client {
  readonly #requests: Requests;

  constructor(requests: Requests) {
    this.#requests = requests;
  }

  /** Older registries answer with the id alone. */
  async register(subject: string, schema: Schema): Promise<Partial<Schema> & { id: number }> {
    const answer = await this.#requests.send(`/subjects/${escaped(subject)}/versions`, schema);
    return read(answer, `register the schema under subject ${JSON.stringify(subject)}`, hasId);
  }

  async lookUp(subject: string, schema: Schema): Promise<Partial<Schema> & { id: number }> {
    const answer = await this.#requests.send(`/subjects/${escaped(subject)}`, schema);
    const action = `find this schema under subject ${JSON.stringify(subject)}`;
    return read(answer, action, hasId, 'Register it first, or pass register: true.');
  }

  async version(subject: string, version: number | 'latest'): Promise<SchemaVersion> {
    const answer = await this.#requests.send(
      `/subjects/${escaped(subject)}/versions/${escaped(`${version}`)}`,
    );
    const action = `get version ${version} of subject ${JSON.stringify(subject)}`;
    return read(answer, action, (json) => hasId(json) && hasSchema(json));
  }

  /** The subject tells a registry with several contexts which of them the id belongs to. */
  async byId(id: number, subject: string | undefined): Promise<Schema> {
    return read(await this.#getById(id, subject), `get schema ${id}`, hasSchema);
  }

  async rulesOf(id: number, subject: string): Promise<Schema['ruleSet']> {
    const action = `get the rules of schema ${id}, which ignoreRules: true would skip`;
    return read(await this.#getById(id, subject), action, (json) => hasId(json) || hasSchema(json)).ruleSet;
  }

  #getById(id: number, subject: string | undefined): Promise<Answer> {
    const query = subject === undefined ? '' : `?subject=${escaped(subject)}`;
    return this.#requests.send(`/schemas/ids/${id}${query}`);
  }
}

function read(
  answer: Answer,
  action: string,
  isComplete: (json: Partial<SchemaVersion>) => boolean,
  remedyIfMissing = 'Check the subject, version and id, or register the schema first.',
): SchemaVersion {
  const { status, summary } = answer;
  const json = (answer.json ?? {}) as SchemaVersion & { error_code?: number };
  if (status < 300 && isComplete(json)) return json;
  const refused = (code: RegistryError['code'], remedy: string) =>
    registryError(code, `Could not ${action}: ${summary} ${remedy}`, { status });

  if (status === 401) throw refused('AUTHENTICATION_FAILED', 'Check auth.');
  if (status === 403) throw refused('AUTHENTICATION_FAILED', 'Check auth, and what that account may do.');
  if (status === 409) {
    throw refused('INCOMPATIBLE_SCHEMA', "Change the schema, or the subject's compatibility level.");
  }
  // The other codes of status 422 concern the subject's name and the registry's mode.
  if (status === 422 && [42201, 422].includes(json.error_code ?? 422)) {
    throw refused('INVALID_SCHEMA', 'Correct the schema or its references.');
  }
  // A 404 with no code of the API comes from a server that has no such route.
  if (status === 404 && Math.floor((json.error_code ?? 0) / 100) === 404) {
    throw refused(
      json.error_code === NO_SUCH_SUBJECT ? 'SUBJECT_NOT_FOUND' : 'SCHEMA_NOT_FOUND',
      remedyIfMissing,
    );
  }
  if (status >= 400 && status !== 404 && json.error_code !== undefined) {
    throw refused('REGISTRY_ERROR', "See the registry's own log and settings.");
  }
  throw refused(
    'REGISTRY_ERROR',
    "That is not an answer of Confluent's API. Check url, which for Apicurio ends in /apis/ccompat/v6 or v7.",
  );
}
