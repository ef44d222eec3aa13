import { statSync } from 'node:fs';
import type { SecureVersion } from 'node:tls';
import { checkSecurity, type SslOptions, type SslProvider, type TlsOptions } from '@millrace/contract';
import { badProperty, choose, type Property, toBoolean, type Warn } from './property';
import { authorities, inlinePem, keyStore, pemFile } from './stores';

type Translate = (property: Property) => TlsOptions & { storePassword?: string };

const storeType: Translate = (property) => choose(property, { PEM: {}, PKCS12: {}, JKS: {} });

/** By Java's name and then librdkafka's. */
const TLS: Record<string, Translate> = {
  'ssl.truststore.location': (property) => ({ ca: pemFile(property) }),
  'ssl.truststore.certificates': (property) => ({ ca: inlinePem(property) }),
  'ssl.truststore.type': storeType,
  'ssl.truststore.password': () => ({}), // PEM has none, and other trust stores are refused.
  'ssl.ca.location': (property) => ({ ca: property.value === 'probe' ? undefined : authorities(property) }),
  'ssl.ca.pem': (property) => ({ ca: inlinePem(property) }),
  'ssl.crl.location': (property) => ({ crl: pemFile(property) }),

  'ssl.keystore.location': keyStore,
  'ssl.keystore.type': storeType,
  'ssl.keystore.password': ({ value }) => ({ storePassword: value }),
  'ssl.keystore.certificate.chain': (property) => ({ cert: inlinePem(property) }),
  'ssl.keystore.key': (property) => ({ key: inlinePem(property) }),
  'ssl.key.password': ({ value }) => ({ passphrase: value }),
  'ssl.certificate.location': (property) => ({ cert: pemFile(property) }),
  'ssl.certificate.pem': (property) => ({ cert: inlinePem(property) }),
  'ssl.key.location': (property) => ({ key: pemFile(property) }),
  'ssl.key.pem': (property) => ({ key: inlinePem(property) }),

  'ssl.endpoint.identification.algorithm': (property) => ({
    verifyHostname: choose(property, { https: true, none: false, '': false }),
  }),
  'enable.ssl.certificate.verification': (property) => ({ rejectUnauthorized: toBoolean(property) }),
  'ssl.protocol': (property) =>
    choose<TlsOptions>(property, { 'TLSv1.3': {}, 'TLSv1.2': { maxVersion: 'TLSv1.2' }, TLS: {}, SSL: {} }),
  'ssl.enabled.protocols': (property) => {
    const listed = property.value.split(',').map((version) => version.trim());
    const versions = (['TLSv1.2', 'TLSv1.3'] satisfies SecureVersion[]).filter((v) => listed.includes(v));
    if (versions.length === 0) throw badProperty(property, 'must list TLSv1.2 or TLSv1.3.');
    return { minVersion: versions[0], maxVersion: versions.at(-1) };
  },
  'ssl.curves.list': ({ value }) => ({ ecdhCurve: value }),
  'ssl.sigalgs.list': ({ value }) => ({ sigalgs: value }),
  'ssl.cipher.suites': (property) => {
    if (!property.value.includes('_WITH_')) return { ciphers: property.value.replace(/\s*,\s*/g, ':') };
    throw badProperty(
      property,
      "needs OpenSSL's names, such as ECDHE-RSA-AES256-GCM-SHA384. Rename or remove them.",
    );
  },
};

export const TLS_PROPERTIES = Object.keys(TLS);

/**
 * `properties` are in order, and a later one wins. If they name files, the result is a function that reads them
 * again, so that a command which runs for months uses renewed certificates.
 */
export function sslFrom(properties: Property[], warn: Warn): SslOptions | SslProvider {
  let options = readSsl(properties);
  const paths = properties.filter(({ name, value }) => name.endsWith('.location') && value !== 'probe');
  if (paths.length === 0 || !paths.every(({ value }) => canBeReadAgain(value))) return options;
  checkSecurity({ ssl: options });
  let lastProblem: string | undefined;
  return () => {
    try {
      const renewed = readSsl(properties);
      checkSecurity({ ssl: renewed });
      options = renewed;
      lastProblem = undefined;
    } catch (error) {
      // The files may be half renewed, or have been deleted on purpose once they were read.
      const { message } = error as Error;
      if (message !== lastProblem) warn(`${message} The certificates that were read before stay in use.`);
      lastProblem = message;
    }
    return options;
  };
}

/** A pipe, such as a shell's `<(...)`, gives its contents once. */
function canBeReadAgain(path: string): boolean {
  const stats = statSync(path);
  return stats.isFile() || stats.isDirectory();
}

function readSsl(properties: Property[]): TlsOptions | true {
  const translated = properties.map((property) => TLS[property.name](property));
  const { storePassword, ...options }: ReturnType<Translate> = Object.assign({}, ...translated);
  // One password opens a PKCS12 file and its key.
  if (options.pfx && storePassword !== undefined) options.passphrase = storePassword;
  return Object.keys(options).length > 0 ? options : true;
}
