import { suggestion } from '@millrace/contract';
import { distance } from 'fastest-levenshtein';
import type { ProducerOptions } from 'millrace';
import { UsageError } from '../command';
import { loadTokenProvider, type TokenProvider } from '../tokens/token-provider';
import { TOKEN_REMEDY } from './oauth';
import { badProperty, choose, type Property, tidy, type Warn } from './property';
import { parseArgument, readPropertyFile } from './read';
import { KERBEROS_REMEDY, SASL_PROPERTIES, saslFrom } from './sasl';
import { sslFrom, TLS_PROPERTIES } from './tls';
import { type CommandOptions, compressionLevelFrom, TUNING } from './tuning';

export type { CommandOptions };

const SECURITY_PROPERTIES = ['security.protocol', ...TLS_PROPERTIES, ...SASL_PROPERTIES];
const KNOWN_PROPERTIES = [...Object.keys(TUNING), ...SECURITY_PROPERTIES];

const PROTOCOLS = {
  PLAINTEXT: { tls: false, sasl: false },
  SSL: { tls: true, sasl: false },
  SASL_PLAINTEXT: { tls: false, sasl: true },
  SASL_SSL: { tls: true, sasl: true },
};

const ABOUT_SECURITY = /(^|[._-])(ssl|tls|sasl|security|username|password|config\.providers)([._-]|$)/;
/** Confluent's files also set up a schema registry's client, which we are not. */
const ABOUT_REGISTRY = /^(schema\.registry|basic\.auth|bearer\.auth)\./;
/** Java's timing of its requests for tokens, which weakens nothing if it is ignored. */
const ABOUT_TOKEN_TIMING = /^sasl\.login\.(connect\.timeout|read\.timeout|retry\.backoff|refresh)\./;
/** For these, an empty value means something. For the rest it means "not set". */
const MAY_BE_EMPTY = ['ssl.endpoint.identification.algorithm', 'security.protocol'];

/** A token is as good as a password, so it travels over TLS unless the user says otherwise. */
const PROTOCOL_FOR_TOKENS = { name: 'security.protocol', value: 'SASL_SSL', origin: '--token-provider' };

/** The values of `connectionFlags`, and of `-z` if the command has it. */
export interface ConnectionFlagValues {
  brokers?: string;
  property: readonly string[];
  config: readonly string[];
  'token-provider'?: string;
  compression?: ProducerOptions['compression'];
}

/** The options may hold functions, which must stay on this thread. */
export async function connectionOptionsFrom(
  flags: ConnectionFlagValues,
  warn: Warn,
): Promise<CommandOptions> {
  const { brokers, property: properties, config: files, 'token-provider': path, compression } = flags;
  const tokenProvider = path === undefined ? undefined : await loadTokenProvider(path);
  return producerOptionsFrom({ brokers, properties, files, tokenProvider, compression }, warn);
}

/** Files apply in order, then `-X`, then flags. Throws `UsageError`, and never quotes a secret. */
export function producerOptionsFrom(
  given: {
    brokers?: string;
    properties: readonly string[];
    files: readonly string[];
    tokenProvider?: TokenProvider;
    compression?: ProducerOptions['compression'];
  },
  warn: Warn,
): CommandOptions {
  const written = [...given.files.flatMap(readPropertyFile), ...given.properties.map(parseArgument)];
  const properties = lastOfEach(written.map((property) => tidy(property, warn)));
  const options: Partial<CommandOptions> = {};
  for (const property of properties) {
    if (Object.hasOwn(TUNING, property.name)) Object.assign(options, TUNING[property.name](property, warn));
  }
  if (given.compression) options.compression = given.compression;
  Object.assign(options, compressionLevelFrom(properties, options.compression, warn));
  // Before the unknown names, because a mechanism that we lack explains those that come with it.
  const security = securityFrom(properties, given.tokenProvider, warn);
  for (const property of properties)
    if (!KNOWN_PROPERTIES.includes(property.name)) judgeUnknown(property, warn);
  const brokers = given.brokers ?? options.brokers;
  if (!brokers)
    throw new UsageError('No brokers: pass -b HOST:PORT, or set bootstrap.servers with -X or -F.');
  return { ...options, ...security, brokers };
}

function lastOfEach(properties: Property[]): Property[] {
  const byName = new Map<string, Property>();
  for (const property of properties) {
    // librdkafka takes its topic properties with this prefix too.
    const unprefixed = property.name.replace(/^topic\./, '');
    const name = Object.hasOwn(TUNING, unprefixed) ? unprefixed : property.name;
    // For librdkafka, a topic's codec may defer to the producer's.
    if (name.startsWith('compression.') && property.value === 'inherit') continue;
    byName.delete(name);
    if (property.value !== '' || MAY_BE_EMPTY.includes(name)) byName.set(name, { ...property, name });
  }
  return [...byName.values()];
}

function securityFrom(
  properties: Property[],
  tokenProvider: TokenProvider | undefined,
  warn: Warn,
): Pick<ProducerOptions, 'ssl' | 'sasl'> {
  const among = (names: string[]) => properties.filter(({ name }) => names.includes(name));
  const [protocol = tokenProvider && PROTOCOL_FOR_TOKENS] = among(['security.protocol']);
  const tlsProperties = among(TLS_PROPERTIES);
  const saslProperties = among(SASL_PROPERTIES);
  if (!protocol) {
    // Other clients would go on in plaintext, which the user hardly meant.
    const stray = saslProperties[0] ?? tlsProperties[0];
    if (stray)
      throw badProperty(stray, `needs security.protocol: one of ${Object.keys(PROTOCOLS).join(', ')}.`);
    return {};
  }
  const { tls, sasl } = choose(protocol, PROTOCOLS);
  if (tokenProvider && !sasl)
    throw badProperty(protocol, 'must be SASL_SSL or SASL_PLAINTEXT to go with --token-provider.');
  for (const { origin, name } of [...(tls ? [] : tlsProperties), ...(sasl ? [] : saslProperties)]) {
    warn(`${origin}: ${name} has no effect with security.protocol=${protocol.value}.`);
  }
  return {
    ...(tls && { ssl: sslFrom(tlsProperties, warn) }),
    ...(sasl && { sasl: saslFrom(saslProperties, protocol, tokenProvider, warn) }),
  };
}

function judgeUnknown(property: Property, warn: Warn): void {
  const { name, origin } = property;
  const guess = suggestion(name, KNOWN_PROPERTIES);
  const isMisspeltSecurity = SECURITY_PROPERTIES.some((known) => distance(name, known) <= 2);
  if (
    ABOUT_REGISTRY.test(name) ||
    ABOUT_TOKEN_TIMING.test(name) ||
    !(isMisspeltSecurity || ABOUT_SECURITY.test(name))
  ) {
    warn(`${origin}: ${name} is not supported, and is ignored.${guess}`);
    return;
  }
  throw badProperty(
    property,
    `is a security property that is not supported.${guess || ` ${remedyFor(name)}`}`,
  );
}

function remedyFor(name: string): string {
  const unprefixed = SECURITY_PROPERTIES.find((known) => name.replaceAll('_', '.').endsWith(known));
  if (unprefixed) return `Write it as ${unprefixed}.`;
  if (name.includes('kerberos')) return `Remove it. ${KERBEROS_REMEDY}`;
  if (/oauth|callback|sasl\.login/.test(name)) return `Remove it. ${TOKEN_REMEDY}`;
  if (name.startsWith('config.providers'))
    return 'Remove it, and write the values in the file or pass them with -X.';
  if (/^(username|password)$/.test(name))
    return 'If it belongs to sasl.jaas.config, end the line before with \\.';
  return 'Remove it if the connection is safe without it. docs/cli.md lists the supported ones.';
}
