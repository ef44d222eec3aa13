import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { badProperty, type Property } from './property';
import { decodeText, readWhole } from './read';

// A store is known by its contents. Its declared type is no guide: Java reads PKCS12 files as "JKS" too.

const PEM_BLOCK = /-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----/gs;
const JAVA_STORE_MAGIC = ['feedfeed', 'cececece'];
const DER_SEQUENCE = 0x30;

const read = ({ name, value, origin }: Property, path = value) => readWhole(path, `${origin}: ${name}`);
const isJavaStore = (bytes: Buffer) => JAVA_STORE_MAGIC.includes(bytes.toString('hex', 0, 4));

/** The PEM blocks in `text`, with the line breaks that a properties file takes out. Empty if there are none. */
function tidyPem(text: string): string {
  const blocks = [...text.replaceAll('\\n', '\n').matchAll(PEM_BLOCK)].map(([block, label, body]) => {
    const hasHeaders = body.includes(':');
    if (hasHeaders) return `${block}\n`;
    const lines = body.replace(/\s/g, '').replace(/.{1,64}/g, '$&\n');
    return `-----BEGIN ${label}-----\n${lines}-----END ${label}-----\n`;
  });
  return blocks.join('');
}

export function inlinePem(property: Property): string {
  const pem = tidyPem(property.value);
  if (pem) return pem;
  throw badProperty(
    property,
    'must be PEM text from BEGIN to END. In a file, end each line but its last with \\.',
  );
}

/** A PEM file, or one certificate in DER. */
export function pemFile(property: Property): string {
  const bytes = read(property);
  const pem = tidyPem(decodeText(bytes)) || derCertificate(bytes);
  if (pem) return pem;
  if (!isJavaStore(bytes) && bytes[0] !== DER_SEQUENCE) throw badProperty(property, 'must name a PEM file.');
  throw badProperty(
    property,
    `must name a PEM file, not a ${isJavaStore(bytes) ? 'JKS' : 'PKCS12 or DER'} one. To convert a trust store, ` +
      `run keytool -list -rfc -keystore "${property.value}" > ca.pem`,
  );
}

function derCertificate(bytes: Buffer): string {
  try {
    const { X509Certificate } = process.getBuiltinModule('node:crypto');
    return new X509Certificate(bytes).toString();
  } catch {
    return '';
  }
}

/** librdkafka also takes a directory of certificates. */
export function authorities(property: Property): string {
  if (!existsSync(property.value) || !statSync(property.value).isDirectory()) return pemFile(property);
  const pem = readdirSync(property.value)
    .map((name) => join(property.value, name))
    .filter((path) => existsSync(path) && statSync(path).isFile())
    .map((path) => tidyPem(decodeText(read(property, path))))
    .join('');
  if (pem) return pem;
  throw badProperty(property, 'names a directory with no PEM file in it.');
}

/** A PKCS12 file, or a PEM file with both the key and its chain. */
export function keyStore(property: Property): { pfx: Buffer } | { key: string; cert: string } {
  const bytes = read(property);
  if (isJavaStore(bytes)) {
    throw badProperty(
      property,
      'names a JKS store, which only Java can read. To convert it, run keytool -importkeystore ' +
        `-srckeystore "${property.value}" -destkeystore client.p12 -deststoretype PKCS12`,
    );
  }
  const pem = tidyPem(decodeText(bytes));
  if (pem) return { key: pem, cert: pem };
  if (bytes[0] === DER_SEQUENCE) return { pfx: bytes };
  throw badProperty(property, 'must name a PKCS12 or PEM file.');
}
