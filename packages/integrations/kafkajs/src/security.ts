import type { ProducerOptions } from 'millrace';
import { KafkaJSNotImplemented } from './errors';
import type { KafkaConfig } from './types';

type Fields = Record<string, unknown>;

/**
 * The options of `tls.connect` that set the trusted authorities and the client's certificate. millrace either applies
 * or refuses each. KafkaJS programs also pass others, such as `timeout` and their own settings, and those are left out.
 */
const TLS_OPTIONS = [
  ...[
    'ca',
    'cert',
    'key',
    'pfx',
    'passphrase',
    'crl',
    'servername',
    'verifyHostname',
    'allowPartialTrustChain',
  ],
  ...['minVersion', 'maxVersion', 'ciphers', 'sigalgs', 'ecdhCurve', 'secureOptions', 'secureProtocol'],
  ...['minDHSize', 'ALPNProtocols', 'secureContext', 'pskCallback', 'checkServerIdentity'],
];

/** The source, without white space, of a function that does nothing: `() => undefined` and its spellings. */
const EMPTY_FUNCTION = /^\w*(\([\w,]*\))?(=>)?(undefined|null|void0|\{(return(undefined|null|void0)?;?)?\})$/;

/** Returns a function, because KafkaJS rereads the object for each connection, and programs renew certificates in it. */
export function toSsl(ssl: KafkaConfig['ssl']): ProducerOptions['ssl'] {
  if (!ssl) return undefined;
  if (typeof ssl === 'function') return ssl;
  return typeof ssl === 'object' ? () => toTlsOptions(ssl as Fields) : true;
}

export function toTlsOptions(ssl: Fields): Fields {
  // Node takes an empty value, as from an unset variable, for an absent one.
  const options = Object.fromEntries(
    TLS_OPTIONS.filter((name) => ssl[name]).map((name) => [name, ssl[name]]),
  );
  // Node skips the check for `false` alone, and not for "false" or 0.
  if (ssl.rejectUnauthorized !== undefined) options.rejectUnauthorized = ssl.rejectUnauthorized !== false;

  // No function can run on the thread that connects, but the two usual ones have an equivalent. Any other is refused.
  const { checkServerIdentity: check, ...withoutCheck } = options;
  if (!check || options.rejectUnauthorized === false) return withoutCheck;
  if (check === process.getBuiltinModule('node:tls').checkServerIdentity) return withoutCheck;
  return EMPTY_FUNCTION.test(`${check}`.replace(/\s/g, ''))
    ? { ...withoutCheck, verifyHostname: false }
    : options;
}

export function toSasl(sasl: KafkaConfig['sasl']): ProducerOptions['sasl'] {
  if (!sasl) return undefined;
  const login = sasl as Fields;
  const mechanism = String(sasl.mechanism).toLowerCase();
  // KafkaJS writes an `authenticationProvider` of its own into this object, which a consumer may share with us.
  const hasCredentials =
    'username' in login || 'oauthBearerProvider' in login || 'credentialsProvider' in login;
  if (mechanism === 'aws' || (login.authenticationProvider && !hasCredentials)) {
    throw new KafkaJSNotImplemented(
      `The SASL mechanism ${JSON.stringify(sasl.mechanism)} is not supported in this form. Use plain, ` +
        'scram-sha-256, scram-sha-512 or oauthbearer (which Amazon MSK accepts for IAM), ' +
        'without an authenticationProvider.',
    );
  }
  // KafkaJS ignores the fields of other mechanisms, which millrace would refuse.
  const names =
    mechanism === 'oauthbearer'
      ? ['oauthBearerProvider']
      : ['username', 'password', 'authorizationIdentity', 'credentialsProvider'];
  const fields = Object.fromEntries(names.map((name) => [name, login[name] ?? undefined]));
  return { ...fields, mechanism } as ProducerOptions['sasl'];
}
