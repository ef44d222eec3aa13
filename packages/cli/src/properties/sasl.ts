import type { Credentials, PasswordMechanism, SaslOptions } from '@millrace/contract';
import { badProperty, choose, type Property } from './property';
import { unescapeJava } from './read';

export const SASL_PROPERTIES = [
  'sasl.mechanism',
  'sasl.mechanisms',
  'sasl.username',
  'sasl.password',
  'sasl.jaas.config',
];

const MECHANISMS: Record<string, PasswordMechanism> = {
  PLAIN: 'plain',
  'SCRAM-SHA-256': 'scram-sha-256',
  'SCRAM-SHA-512': 'scram-sha-512',
};
const USE_A_PASSWORD = `Use a listener with one of ${Object.keys(MECHANISMS).join(', ')}`;

export const KERBEROS_REMEDY = `There is no Kerberos. ${USE_A_PASSWORD}, or with client certificates.`;
export const TOKEN_REMEDY =
  `The command line fetches no tokens. ${USE_A_PASSWORD}, or call the library with ` +
  'sasl.oauthBearerProvider, which also serves Amazon MSK with IAM.';

const JAAS_EXAMPLE = '...PlainLoginModule required username="NAME" password="SECRET";';
const JAAS_ENTRY = /^([\w.$]+)\s+(?:required|requisite|sufficient|optional)(.*?)[\s;]*$/is;
const JAAS_OPTION = /\s*([\w.]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([!#-&(-:<-~]+))/gsy;

/** `properties` are in order, and a later one wins. `protocol` is the one that asked for SASL. */
export function saslFrom(properties: Property[], protocol: Property): SaslOptions {
  let mechanism: PasswordMechanism | undefined;
  const login: Partial<Credentials> = {};
  for (const property of properties) {
    const { name, value } = property;
    if (name.startsWith('sasl.mechanism')) mechanism = mechanismOf(property);
    else if (name === 'sasl.jaas.config') Object.assign(login, parseJaas(property));
    else login[name === 'sasl.username' ? 'username' : 'password'] = value;
  }
  const { username, password } = login;
  if (!mechanism) {
    throw badProperty(protocol, `needs sasl.mechanism: one of ${Object.keys(MECHANISMS).join(', ')}.`);
  }
  if (!username || !password) {
    throw badProperty(protocol, 'needs a login: set sasl.username and sasl.password, or sasl.jaas.config.');
  }
  return { mechanism, username, password };
}

function mechanismOf(property: Property): PasswordMechanism {
  refuseOtherLogins(property, property.value);
  return choose(property, MECHANISMS);
}

function refuseOtherLogins(property: Property, kind: string): void {
  if (/gssapi|krb5/i.test(kind)) throw badProperty(property, `is not supported as set. ${KERBEROS_REMEDY}`);
  if (/oauth|iam/i.test(kind)) throw badProperty(property, `is not supported as set. ${TOKEN_REMEDY}`);
}

function parseJaas(property: Property): Credentials {
  const malformed = () => badProperty(property, `must look like this, with straight quotes: ${JAAS_EXAMPLE}`);
  const [, loginModule, text] = JAAS_ENTRY.exec(property.value) ?? [];
  if (loginModule === undefined) throw malformed();
  if (!/(Plain|Scram)LoginModule$/.test(loginModule)) {
    refuseOtherLogins(property, loginModule);
    throw badProperty(
      property,
      `names ${loginModule}. Only PlainLoginModule and ScramLoginModule are supported.`,
    );
  }
  if (text.replace(JAAS_OPTION, '') !== '') throw malformed();
  const options = new Map(
    [...text.matchAll(JAAS_OPTION)].map(([, name, doubly, singly, bare]) => [
      name.toLowerCase(),
      bare ?? unescapeJava(doubly ?? singly),
    ]),
  );
  if (options.get('tokenauth') === 'true') {
    throw badProperty(
      property,
      "asks for a delegation token, which is not supported. Use a SCRAM user's password.",
    );
  }
  const [username, password] = [options.get('username'), options.get('password')];
  if (!username || !password) throw malformed();
  return { username, password };
}
