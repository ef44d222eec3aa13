import type { ConnectionOptions, SecureContext } from 'node:tls';
import { refusal } from './errors';
import type { TlsOptions } from './options';

/** The checked `ssl` option, or one answer of its function. It can be cloned. */
export interface TlsSecret {
  kind: 'tls';
  options: TlsOptions;
  /** When the client certificate ends, if a function gave one. */
  expiresAtMs?: number;
}

/** The options of `tls.connect` that are data, and that suit a client with many brokers. */
const DATA_OPTIONS = [
  'ca',
  'cert',
  'key',
  'pfx',
  'passphrase',
  'crl',
  'servername',
  'rejectUnauthorized',
  'verifyHostname',
  'minVersion',
  'maxVersion',
  'ciphers',
  'sigalgs',
  'ecdhCurve',
  'secureOptions',
  'secureProtocol',
  'honorCipherOrder',
  'minDHSize',
  'requestCert',
  'allowPartialTrustChain',
  'ALPNProtocols',
];

const REMEDIES: Record<string, string> = {
  checkServerIdentity:
    'A function cannot reach the thread that connects. Set ssl.servername to the name that the certificates ' +
    'carry, or ssl.verifyHostname to false to check the authority alone.',
  secureContext: 'A context cannot reach the thread that connects. Pass its ca, cert and key instead.',
};

const invalid = (message: string) => refusal('INVALID_OPTION', message);

/** Returns undefined for plaintext. No message quotes a value. */
export function checkSsl(ssl: unknown): TlsSecret | undefined {
  if (ssl === undefined || ssl === null || ssl === false) return undefined;
  if (ssl === true) return { kind: 'tls', options: {} };
  if (typeof ssl !== 'object' || Array.isArray(ssl)) {
    throw invalid(
      `ssl must be true, false or an object such as { ca }, or a function that returns one, but is of type ${typeof ssl}.`,
    );
  }
  const options = checkOptions(ssl);
  load(options);
  return { kind: 'tls', options };
}

/** Checks what `ssl` returned as a function. A function that returns nothing must not turn TLS off. */
export function checkProvidedSsl(ssl: unknown): TlsSecret {
  if (ssl !== true && (typeof ssl !== 'object' || ssl === null || Array.isArray(ssl))) {
    throw invalid('ssl() must return true, or an object such as { ca, cert, key }.');
  }
  const options = checkOptions(ssl === true ? {} : ssl);
  return { kind: 'tls', options, expiresAtMs: expiryOf(load(options)) };
}

/** Only a socket tells which certificate a context holds, whether it came as PEM or as PKCS12. */
function expiryOf(secureContext: SecureContext): number | undefined {
  const { TLSSocket } = process.getBuiltinModule('node:tls');
  const { PassThrough } = process.getBuiltinModule('node:stream');
  const socket = new TLSSocket(new PassThrough(), { secureContext });
  const certificate: { valid_to?: string } | null = socket.getCertificate();
  socket.destroy();
  return certificate?.valid_to ? Date.parse(certificate.valid_to) : undefined;
}

function checkOptions(ssl: object): TlsOptions {
  const given = Object.entries(ssl).filter(([, value]) => value !== undefined && value !== null);
  const options: Record<string, unknown> = Object.fromEntries(given.map(checkOption));
  if ('cert' in options !== 'key' in options) {
    throw invalid('A client certificate needs both ssl.cert and ssl.key. Add the missing one.');
  }
  return options;
}

function checkOption([name, value]: [string, unknown]): [string, unknown] {
  if (!DATA_OPTIONS.includes(name)) {
    const remedy = Object.hasOwn(REMEDIES, name) ? REMEDIES[name] : `ssl takes ${DATA_OPTIONS.join(', ')}.`;
    throw invalid(`ssl.${name} is not supported. ${remedy}`);
  }
  if ((name === 'rejectUnauthorized' || name === 'verifyHostname') && typeof value !== 'boolean') {
    throw invalid(`ssl.${name} must be true or false, but is of type ${typeof value}.`);
  }
  if (name === 'servername' && typeof value !== 'string')
    throw invalid('ssl.servername must be a host name.');
  if (['ca', 'cert', 'key', 'crl'].includes(name)) checkPem(name, value);
  try {
    return [name, structuredClone(value)];
  } catch {
    throw invalid(`ssl.${name} must be plain data, because another thread makes the connections.`);
  }
}

/** Empty if the item is not text. */
function pemOf(item: unknown): string {
  const pem = (item as { pem?: unknown } | null)?.pem ?? item;
  if (pem instanceof Uint8Array) return Buffer.from(pem).toString();
  return typeof pem === 'string' ? pem : '';
}

/** Node ignores a `ca` that is not PEM, and the mistake would surface as an unknown authority. */
function checkPem(name: string, value: unknown): void {
  for (const item of [value].flat()) {
    if (/^\uFEFF?-----BEGIN [A-Z0-9 ]+-----[ \t]*\r?$/m.test(pemOf(item))) continue;
    throw invalid(
      `ssl.${name} must be PEM text, with "-----BEGIN ...-----" on a line of its own. ` +
        'Pass the contents of the file, as readFileSync(path) gives them, and not its path.',
    );
  }
}

function load(options: ConnectionOptions): SecureContext {
  try {
    // Loaded late, so that threads which only append never pay for it.
    return process.getBuiltinModule('node:tls').createSecureContext(options);
  } catch (error) {
    throw invalid(`The ssl options cannot be used: ${loadProblem(error as NodeJS.ErrnoException, options)}`);
  }
}

function loadProblem({ code = '', message }: NodeJS.ErrnoException, { key }: ConnectionOptions): string {
  // Node's own argument errors quote the value. OpenSSL's never do.
  if (code.startsWith('ERR_INVALID_ARG')) {
    return `${/options\.(\w+)/.exec(message)?.[1] ?? 'one of them'} has the wrong type. See tls.connect.`;
  }
  // One wrong passphrase in 256 decrypts to valid padding, and fails only as an unreadable key.
  const isGarbled = /DECODER/.test(message) && [key].flat().some((item) => pemOf(item).includes('ENCRYPTED'));
  if (isGarbled || /bad decrypt|mac verify|bad password|interrupted or cancelled/i.test(message)) {
    return 'the key is encrypted, and its passphrase is missing or wrong.';
  }
  if (/key values mismatch/i.test(message)) return 'the key does not belong to the certificate.';
  if (/unsupported pkcs12/i.test(message)) {
    return 'the PKCS12 file uses an obsolete cipher. Export it again with OpenSSL 3 or a current keytool.';
  }
  return `${message}. Check that the certificates and the key are complete.`;
}
