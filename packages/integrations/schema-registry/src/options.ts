import { validateHeaderName, validateHeaderValue } from 'node:http';
import { createSecureContext } from 'node:tls';
import { invalidOption } from './errors';
import type { RegistryOptions, SchemaOptions, SchemaReference } from './types';

// No message in this file quotes a value, because a misplaced value may be a secret.

/** `RegistryOptions`, checked. */
export interface Settings {
  /** Without their credentials, which have moved to `auth`. */
  urls: URL[];
  auth: RegistryOptions['auth'];
  ssl: RegistryOptions['ssl'];
  headers: Record<string, string>;
  timeoutMs: number;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const SCHEMA_OPTIONS =
  'topic key subjectStrategy subject schema version id references register ignoreRules signal';

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
const isId = (value: unknown) =>
  Number.isInteger(value) && (value as number) > 0 && (value as number) < 2 ** 31;

function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw invalidOption(message);
}

function checkNames(options: unknown, owner: string, known: string[]): void {
  const takes = `${owner} takes an object with: ${known.join(', ')}.`;
  demand(typeof options === 'object' && options !== null, takes);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  demand(unknown === undefined, `Unknown option ${JSON.stringify(unknown)}. ${takes}`);
}

export function toSettings(options: RegistryOptions): Settings {
  checkNames(options, 'createRegistry', ['url', 'auth', 'ssl', 'headers', 'timeoutMs']);
  const { ssl, headers = {}, timeoutMs = 30_000 } = options;
  const urls = parseUrls(options.url);
  const auth = options.auth ?? loginIn(urls);
  for (const url of urls) url.username = url.password = '';
  if (auth) checkAuth(auth);
  if (ssl) checkSsl(ssl, urls);
  for (const [name, value] of Object.entries(headers)) checkHeader(name, value);
  demand(typeof timeoutMs === 'number' && timeoutMs > 0, 'timeoutMs must be a number above 0.');
  return { urls, auth, ssl, headers, timeoutMs: Math.min(Math.ceil(timeoutMs), LONGEST_TIMER_MS) };
}

function parseUrls(given: unknown): URL[] {
  const texts = (typeof given === 'string' ? given.split(',') : [given].flat()).map((url) => `${url}`.trim());
  const urls = texts.filter((text) => text !== '');
  demand(
    urls.length > 0 && urls.every((text) => /^https?:\/\/[^?#]+$/i.test(text) && URL.canParse(text)),
    'url must be an address such as "https://registry.example:8081", with no query. Put a login in auth.',
  );
  return urls.map((text) => new URL(text));
}

function loginIn(urls: URL[]): RegistryOptions['auth'] {
  const url = urls.find(({ username }) => username !== '');
  try {
    return url && { username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) };
  } catch {
    throw invalidOption('The login in url is not percent-encoded. Put it in auth instead.');
  }
}

function checkAuth(auth: object): void {
  checkNames(auth, 'auth', ['username', 'password', 'token']);
  const { username, password, token } = auth as Record<string, unknown>;
  demand(
    'token' in auth
      ? username === undefined && (isText(token) || typeof token === 'function')
      : isText(username) && typeof password === 'string',
    'auth must be { username, password } or { token }. Check that none of them is undefined.',
  );
}

function checkSsl(ssl: NonNullable<RegistryOptions['ssl']>, urls: URL[]): void {
  checkNames(ssl, 'ssl', ['ca', 'cert', 'key', 'pfx', 'passphrase']);
  demand(
    urls.every(({ protocol }) => protocol === 'https:'),
    'ssl is set, but url begins with http://, so nothing would be encrypted. Use https://.',
  );
  // Node ignores a `ca` that is not PEM, and the mistake would surface as an unknown authority.
  demand(
    [ssl.ca ?? []].flat().every((ca) => `${ca}`.includes('-----BEGIN')),
    'ssl.ca must be PEM text. Pass the contents of the file, and not its path.',
  );
  try {
    createSecureContext(ssl);
  } catch (error) {
    const { code = 'unreadable' } = error as NodeJS.ErrnoException;
    throw invalidOption(
      `The ssl options cannot be used (${code}). Check the key, certificate and passphrase.`,
    );
  }
}

export function checkHeader(name: string, value: string): void {
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  } catch {
    throw invalidOption(
      `The header ${JSON.stringify(name)} is undefined, or has a character that HTTP forbids.`,
    );
  }
}

export function checkSchemaOptions(options: SchemaOptions, method: string, formatOption: string): void {
  checkNames(options, `registry.${method}`, [...SCHEMA_OPTIONS.split(' '), formatOption]);
  const { schema, version, id, references, register, ignoreRules, signal } = options;
  demand(
    version === undefined || (schema === undefined && id === undefined),
    'Give version without schema and id.',
  );
  demand(!register || id === undefined, 'Give either register or id, since the registry chooses the id.');
  demand(ignoreRules === undefined || typeof ignoreRules === 'boolean', 'ignoreRules must be true or false.');
  const ownOptions = (options as Record<string, unknown>)[formatOption];
  const ownType = formatOption === 'message' ? 'string' : 'object';
  demand(
    ownOptions === undefined || typeof ownOptions === ownType,
    `${formatOption} must be of type ${ownType}.`,
  );
  demand(id === undefined || isId(id), 'id must be a whole number above 0.');
  demand(
    version === undefined || version === 'latest' || isId(version),
    'version must be a whole number above 0, or "latest".',
  );
  demand(register === undefined || typeof register === 'boolean', 'register must be true or false.');
  demand(schema !== undefined || !(register || references), 'register and references need a schema.');
  demand(signal === undefined || signal instanceof AbortSignal, 'signal must be an AbortSignal.');
  demand(
    references === undefined ||
      (Array.isArray(references) && references.every((one) => isReference(one, id))),
    'references must be a list of { name, subject, version }, where version is a whole number or absent. ' +
      'Beside id, one may be { name, schema }.',
  );
  checkSubjectOptions(options);
}

function isReference(one: SchemaReference | undefined, id: number | undefined): boolean {
  if (!isText(one?.name)) return false;
  return one.schema === undefined ? isText(one.subject) && isId(one.version ?? 1) : id !== undefined;
}

function checkSubjectOptions({ topic, key, subject, subjectStrategy, schema, id }: SchemaOptions): void {
  demand(key === undefined || typeof key === 'boolean', 'key must be true or false.');
  if (subject !== undefined) {
    demand(isText(subject), 'subject must be a string that is not empty.');
    demand(topic === undefined && !subjectStrategy, 'Give either subject, or topic and subjectStrategy.');
    return;
  }
  const strategy = subjectStrategy ?? 'topic';
  demand(
    ['topic', 'record', 'topic-record'].includes(strategy),
    'subjectStrategy must be "topic", "record" or "topic-record".',
  );
  demand(
    strategy === 'topic' || schema !== undefined,
    'This subjectStrategy takes the name of the record from schema. Without a schema, give subject.',
  );
  const needsTopic = strategy !== 'record' && id === undefined;
  demand(isText(topic) || (topic === undefined && !needsTopic), 'Give topic or subject, as a string.');
}
