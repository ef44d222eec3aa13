import { refusal } from './errors';
import type { Credentials, PasswordMechanism } from './options';
import { checkProvidedSsl, checkSsl, type TlsSecret } from './ssl';

// No message in this file may quote a value: a secret in the wrong field is still a secret.

export type SaslMechanism = PasswordMechanism | 'oauthbearer';

export interface PasswordSecret extends Credentials {
  kind: 'password';
}

export interface TokenSecret {
  kind: 'token';
  value: string;
  extensions: Record<string, string>;
  expiresAtMs?: number;
}

export type ProvidedSecret = PasswordSecret | TokenSecret;

export type Secret = ProvidedSecret | TlsSecret;

/** The options whose secret may come from a function. */
export type SecretOption = 'ssl' | 'sasl';

/** The cloneable part of the `sasl` option. It goes to the sender alone, never into the handle. */
export interface SaslConfig {
  mechanism: SaslMechanism;
  authorizationIdentity?: string;
  /** Absent if a provider gives it. */
  secret?: ProvidedSecret;
}

export interface Security {
  /** Undefined for plaintext, and if `sslProvider` gives it. */
  ssl: TlsSecret | undefined;
  sslProvider: SecretProvider<TlsSecret> | undefined;
  sasl: SaslConfig | undefined;
  provider: SecretProvider | undefined;
}

/** Calls the user's provider and checks its result. Returns a promise only if the provider does. */
export type SecretProvider<S extends Secret = ProvidedSecret> = () => S | Promise<S>;

export const providerOption = (mechanism: SaslMechanism): string =>
  mechanism === 'oauthbearer' ? 'sasl.oauthBearerProvider' : 'sasl.credentialsProvider';

type Fields = Record<string, unknown>;

const MECHANISMS: readonly SaslMechanism[] = ['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer'];
const PASSWORD_FIELDS = ['mechanism', 'username', 'password', 'authorizationIdentity', 'credentialsProvider'];
const TOKEN_FIELDS = ['mechanism', 'oauthBearerProvider'];

const invalid = (message: string) => refusal('INVALID_OPTION', message);
const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Checks the user's `ssl` and `sasl`, and splits them into data for the sender and the providers that stay. */
export function checkSecurity(options: { ssl?: unknown; sasl?: unknown }): Security {
  const { ssl } = options;
  const isProvided = typeof ssl === 'function';
  return {
    ssl: isProvided ? undefined : checkSsl(ssl),
    sslProvider: isProvided ? checking(() => ssl(), checkProvidedSsl) : undefined,
    ...checkSasl(options.sasl),
  };
}

function checkSasl(sasl: unknown): Pick<Security, 'sasl' | 'provider'> {
  if (sasl === undefined || sasl === null || sasl === false) return { sasl: undefined, provider: undefined };
  if (!isFields(sasl)) {
    throw invalid("sasl must be an object, such as { mechanism: 'scram-sha-512', username, password }.");
  }
  const mechanism = checkMechanism(sasl.mechanism);
  const known = mechanism === 'oauthbearer' ? TOKEN_FIELDS : PASSWORD_FIELDS;
  const stray = Object.keys(sasl).find((name) => !known.includes(name) && sasl[name] !== undefined);
  if (stray !== undefined) {
    throw invalid(`sasl.${stray} is not an option of ${mechanism}, which takes ${known.join(', ')}.`);
  }
  if (mechanism === 'oauthbearer') {
    return { sasl: { mechanism }, provider: checkedProvider(sasl, 'oauthBearerProvider', checkToken) };
  }
  const config: SaslConfig = { mechanism };
  if (sasl.authorizationIdentity !== undefined && sasl.authorizationIdentity !== '') {
    config.authorizationIdentity = checkText(sasl.authorizationIdentity, 'sasl.authorizationIdentity');
  }
  if (sasl.credentialsProvider === undefined) {
    return { sasl: { ...config, secret: checkCredentials(sasl, 'sasl') }, provider: undefined };
  }
  if (sasl.username !== undefined || sasl.password !== undefined) {
    throw invalid('sasl takes either username and password, or credentialsProvider. Remove one of them.');
  }
  const check = (result: unknown) => checkCredentials(result, 'sasl.credentialsProvider()');
  return { sasl: config, provider: checkedProvider(sasl, 'credentialsProvider', check) };
}

function checkMechanism(given: unknown): SaslMechanism {
  const name = typeof given === 'string' ? given.trim().toLowerCase() : '';
  const mechanism = MECHANISMS.find((candidate) => candidate === name);
  if (mechanism) return mechanism;
  const advice = /^aws/.test(name)
    ? " For Amazon MSK with IAM, use 'oauthbearer' with aws-msk-iam-sasl-signer-js."
    : '';
  throw invalid(`sasl.mechanism must be one of ${MECHANISMS.map((m) => `'${m}'`).join(', ')}.${advice}`);
}

function checkedProvider(
  sasl: Fields,
  name: string,
  check: (result: unknown) => ProvidedSecret,
): SecretProvider {
  const provide = sasl[name];
  if (typeof provide !== 'function') {
    const result = name === 'oauthBearerProvider' ? '{ value: token }' : '{ username, password }';
    throw invalid(`sasl.${name} must be a function, such as async () => (${result}).`);
  }
  return checking(() => provide.call(sasl), check);
}

function checking<S extends Secret>(
  provide: () => unknown,
  check: (result: unknown) => S,
): SecretProvider<S> {
  return () => {
    const result = provide() as PromiseLike<unknown> | undefined;
    return typeof result?.then === 'function' ? Promise.resolve(result).then(check) : check(result);
  };
}

function checkText(value: unknown, name: string): string {
  if (typeof value !== 'string' || value === '') {
    const found = value === '' ? 'empty' : value === undefined ? 'missing' : `of type ${typeof value}`;
    throw invalid(`${name} must be a non-empty string, but is ${found}. Check where it is read from.`);
  }
  if (value.includes('\0')) throw invalid(`${name} holds a NUL character, which SASL cannot carry.`);
  return value;
}

function checkCredentials(given: unknown, name: string): PasswordSecret {
  if (!isFields(given)) throw invalid(`${name} must return { username, password }.`);
  return {
    kind: 'password',
    username: checkText(given.username, `${name}.username`),
    password: checkText(given.password, `${name}.password`),
  };
}

function checkToken(given: unknown): TokenSecret {
  const name = 'sasl.oauthBearerProvider()';
  if (!isFields(given)) throw invalid(`${name} must return an object: { value: token }.`);
  const value = checkText(given.value, `${name}.value`).trim();
  if (!/^[!-~]+$/.test(value)) {
    throw invalid(`${name}.value must be the token alone: printable ASCII, with no "Bearer " in front.`);
  }
  const expiresAtMs = given.expiresAtMs ?? jwtExpiryMs(value);
  if (expiresAtMs !== undefined && (typeof expiresAtMs !== 'number' || Number.isNaN(expiresAtMs))) {
    throw invalid(`${name}.expiresAtMs must be a number: milliseconds since 1970.`);
  }
  return { kind: 'token', value, extensions: checkExtensions(given.extensions ?? {}, name), expiresAtMs };
}

function checkExtensions(given: unknown, name: string): Record<string, string> {
  const isLegal = ([key, value]: [string, unknown]) =>
    /^[A-Za-z]+$/.test(key) && key !== 'auth' && typeof value === 'string' && /^[ -~\t\r\n]+$/.test(value);
  if (!isFields(given) || !Object.entries(given).every(isLegal)) {
    throw invalid(`${name}.extensions must map names of letters only, other than "auth", to ASCII strings.`);
  }
  return { ...given } as Record<string, string>;
}

function jwtExpiryMs(token: string): number | undefined {
  try {
    const { exp } = JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString());
    return typeof exp === 'number' ? exp * 1000 : undefined;
  } catch {
    return undefined; // An opaque token.
  }
}
