import type { Credentials, SaslMechanism, SaslOptions } from '@millrace/contract';
import type { TokenProvider } from '../tokens/token-provider';
import { malformedJaas, parseJaas } from './jaas';
import { OAUTH_PROPERTIES, TOKEN_REMEDY, tokenProviderFrom } from './oauth';
import { badProperty, choose, type Property, type Warn } from './property';

export const SASL_PROPERTIES = [
  'sasl.mechanism',
  'sasl.mechanisms',
  'sasl.username',
  'sasl.password',
  'sasl.jaas.config',
  ...OAUTH_PROPERTIES,
];

const MECHANISMS: Record<string, SaslMechanism> = {
  PLAIN: 'plain',
  'SCRAM-SHA-256': 'scram-sha-256',
  'SCRAM-SHA-512': 'scram-sha-512',
  OAUTHBEARER: 'oauthbearer',
};
const MECHANISM_NAMES = Object.keys(MECHANISMS).join(', ');

export const KERBEROS_REMEDY = `There is no Kerberos. Use a listener with one of ${MECHANISM_NAMES}, or with client certificates.`;

/** `properties` are in order, and a later one wins. `protocol` is the one that asked for SASL. */
export function saslFrom(
  properties: Property[],
  protocol: Property,
  tokenProvider: TokenProvider | undefined,
  warn: Warn,
): SaslOptions {
  const named = properties.findLast(({ name }) => name.startsWith('sasl.mechanism'));
  if (!named && !tokenProvider)
    throw badProperty(protocol, `needs sasl.mechanism: one of ${MECHANISM_NAMES}.`);
  const mechanism = named ? mechanismOf(named) : 'oauthbearer';
  if (mechanism === 'oauthbearer') {
    const oauthBearerProvider = tokenProviderFrom(properties, named ?? protocol, tokenProvider, warn);
    return { mechanism, oauthBearerProvider };
  }
  if (tokenProvider) throw badProperty(named ?? protocol, 'must be OAUTHBEARER to go with --token-provider.');
  const login: Partial<Credentials> = {};
  for (const property of properties) {
    const { name, value, origin } = property;
    if (name === 'sasl.jaas.config') Object.assign(login, jaasCredentials(property));
    else if (name === 'sasl.username') login.username = value;
    else if (name === 'sasl.password') login.password = value;
    else if (OAUTH_PROPERTIES.includes(name)) warn(`${origin}: ${name} has no effect without OAUTHBEARER.`);
  }
  const { username, password } = login;
  if (!username || !password) {
    throw badProperty(protocol, 'needs a login: set sasl.username and sasl.password, or sasl.jaas.config.');
  }
  return { mechanism, username, password };
}

function mechanismOf(property: Property): SaslMechanism {
  refuseOtherLogins(property, property.value);
  return choose(property, MECHANISMS);
}

function refuseOtherLogins(property: Property, kind: string): void {
  if (/gssapi|krb5/i.test(kind)) throw badProperty(property, `is not supported as set. ${KERBEROS_REMEDY}`);
  if (/iam/i.test(kind)) throw badProperty(property, `is not supported as set. ${TOKEN_REMEDY}`);
}

function jaasCredentials(property: Property): Credentials {
  const { loginModule, options: written } = parseJaas(property);
  if (!/(Plain|Scram)LoginModule$/.test(loginModule)) {
    refuseOtherLogins(property, loginModule);
    throw badProperty(
      property,
      `names ${loginModule}. A password needs PlainLoginModule or ScramLoginModule.`,
    );
  }
  const options = new Map([...written].map(([name, value]) => [name.toLowerCase(), value]));
  if (options.get('tokenauth') === 'true') {
    throw badProperty(
      property,
      "asks for a delegation token, which is not supported. Use a SCRAM user's password.",
    );
  }
  const [username, password] = [options.get('username'), options.get('password')];
  if (!username || !password) throw malformedJaas(property);
  return { username, password };
}
