import type { ProvidedSecret } from '@millrace/contract';
import {
  AddOffsetsToTxn,
  AddPartitionsToTxn,
  type Api,
  ApiVersions,
  EndTxn,
  FindCoordinator,
  InitProducerId,
  KafkaError,
  kafkaErrorName,
  Metadata,
  OffsetFetch,
  Produce,
  type RequestOf,
  type ResponseOf,
  SaslAuthenticate,
  SaslHandshake,
  TxnOffsetCommit,
} from '@millrace/protocol';
import { version as clientSoftwareVersion } from '../../../package.json';
import { distrust, mismatch, Problem, passing, tame } from './problem';
import { LoginRefused } from './sasl/exchange';
import { converse, type Login } from './sasl/mechanisms';
import type { SaslSource } from './sasl/source';

/** One round trip. All the handshake's I/O goes through it. */
export type Call = <A extends Api>(api: A, version: number, body: RequestOf<A>) => Promise<ResponseOf<A>>;

export interface Capabilities {
  versions: ReadonlyMap<number, number>;
  finalizedFeatures: ReadonlyMap<string, number>;
}

const ESSENTIAL_APIS: readonly Api[] = [Produce, Metadata];
const SPOKEN_APIS: readonly Api[] = [
  ...ESSENTIAL_APIS,
  ApiVersions,
  SaslHandshake,
  SaslAuthenticate,
  FindCoordinator,
  InitProducerId,
  AddPartitionsToTxn,
  AddOffsetsToTxn,
  TxnOffsetCommit,
  EndTxn,
  OffsetFetch,
];

const kafkaErrorOf = (kafkaCode: number) => ({ kafkaError: kafkaErrorName(kafkaCode), kafkaCode });

/**
 * Kafka answers an ApiVersions request that is too new with an error, but some hosted services hang up.
 * Version 3 is the oldest whose reply has the cluster's features, and every broker takes version 0.
 */
export const OPENING_VERSIONS = [ApiVersions.maxVersion, 3, 0];

export async function negotiate(call: Call, openingVersion: number): Promise<Capabilities> {
  const request = { clientSoftwareName: 'millrace', clientSoftwareVersion };
  let reply = await call(ApiVersions, openingVersion, request);
  if (reply.errorCode === KafkaError.UNSUPPORTED_VERSION) {
    // Brokers before 2.4 do not say which version they would take.
    reply = await call(ApiVersions, highestCommonVersion(ApiVersions, reply) ?? 0, request);
  }
  if (reply.errorCode !== KafkaError.NONE) {
    throw passing(`it answered ApiVersions with ${kafkaErrorName(reply.errorCode)}. Its log says why.`);
  }
  const versions = new Map<number, number>();
  for (const api of SPOKEN_APIS) {
    const version = highestCommonVersion(api, reply);
    if (version !== undefined) versions.set(api.key, version);
    else if (ESSENTIAL_APIS.includes(api)) throw lacking(api, reply);
  }
  const features = reply.finalizedFeatures.map(
    ({ name, maxVersionLevel }) => [name, maxVersionLevel] as const,
  );
  return { versions, finalizedFeatures: new Map(features) };
}

function highestCommonVersion(api: Api, { apiKeys }: ResponseOf<typeof ApiVersions>): number | undefined {
  const offer = apiKeys.find(({ apiKey }) => apiKey === api.key);
  if (!offer) return undefined;
  const version = Math.min(offer.maxVersion, api.maxVersion);
  return version >= Math.max(offer.minVersion, api.minVersion) ? version : undefined;
}

function lacking(api: Api, { apiKeys }: ResponseOf<typeof ApiVersions>): Problem {
  const offer = apiKeys.find(({ apiKey }) => apiKey === api.key);
  if (!offer) return mismatch(`it has no ${api.name} API. If this is a controller's port, use a broker's.`);
  const remedy =
    offer.maxVersion < api.minVersion ? 'It is too old: Kafka 2.1 or later is needed.' : 'Upgrade millrace.';
  return mismatch(
    `it speaks ${api.name} ${offer.minVersion} to ${offer.maxVersion}, ` +
      `and we speak ${api.minVersion} to ${api.maxVersion}. ${remedy}`,
  );
}

/** Logs in, or in again. Resolves to the session's lifetime, where 0 is for ever. */
export async function authenticate(
  call: Call,
  { versions }: Capabilities,
  source: SaslSource,
  secret: ProvidedSecret,
): Promise<number> {
  const version = versions.get(SaslAuthenticate.key);
  if (version === undefined || !versions.has(SaslHandshake.key)) {
    throw distrust('it does not offer SASL. Remove sasl, or use a listener that has it.');
  }
  await proposeMechanism(call, source.mechanism.toUpperCase());
  let lifetimeMs = 0;
  const exchange = async (message: string) => {
    const reply = await call(SaslAuthenticate, version, { authBytes: Buffer.from(message) });
    const kafka = kafkaErrorOf(reply.errorCode);
    if (reply.errorCode !== KafkaError.NONE)
      throw new LoginRefused(reply.errorMessage ?? kafka.kafkaError, kafka);
    lifetimeMs = Math.max(0, reply.sessionLifetimeMs);
    return Buffer.from(reply.authBytes).toString();
  };
  try {
    await converse(exchange, source, secret);
  } catch (error) {
    if (!(error instanceof LoginRefused)) throw error;
    const message = describeRefusal(error.message, source, secret);
    if (source.refused(secret)) throw passing(`${message} Asking the provider again.`);
    throw distrust(message, error.kafka);
  }
  source.accepted(secret, lifetimeMs);
  return lifetimeMs;
}

async function proposeMechanism(call: Call, mechanism: string): Promise<void> {
  const { errorCode, mechanisms } = await call(SaslHandshake, SaslHandshake.maxVersion, { mechanism });
  if (errorCode === KafkaError.NONE) return;
  const kafka = kafkaErrorOf(errorCode);
  if (errorCode === KafkaError.UNSUPPORTED_SASL_MECHANISM) {
    const offered = tame(mechanisms.join(', ')) || 'none';
    throw distrust(
      `it does not offer SASL ${mechanism}. Set sasl.mechanism to one it has: ${offered}.`,
      kafka,
    );
  }
  if (errorCode === KafkaError.ILLEGAL_SASL_STATE) {
    throw distrust(
      "this listener takes no SASL login. Remove sasl (security.protocol=SSL or PLAINTEXT), or use the broker's " +
        'SASL port.',
      kafka,
    );
  }
  throw new Problem('CONNECTION_FAILED', false, `it answered SaslHandshake with ${kafka.kafkaError}.`, kafka);
}

function describeRefusal(brokerText: string, { mechanism }: Login, secret: ProvidedSecret): string {
  const hidden = secret.kind === 'token' ? secret.value : secret.password;
  const refusal = `it refused the ${mechanism.toUpperCase()} login (${tame(brokerText.replaceAll(hidden, '***'))}).`;
  if (secret.kind === 'token') return `${refusal} Check the token's expiry, audience, issuer and scope.`;
  const forMechanism = mechanism === 'plain' ? '' : ', and that the user was created for this mechanism';
  return `${refusal} Check the user name and password${forMechanism}.`;
}
