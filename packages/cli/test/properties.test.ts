import { X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkSecurity } from '@millrace/contract';
import { createProducer } from 'millrace';
import { afterAll, describe, expect, it } from 'vitest';
import { createAuthority } from '../../../test/support/certificates';
import { UsageError } from '../src/command';
import { producerOptionsFrom } from '../src/properties';

const authority = createAuthority();
afterAll(authority.remove);
const client = authority.issue('client');
const SECRET = 'hunter2';

let fileCount = 0;
function file(contents) {
  const path = join(authority.directory, `file-${fileCount++}`);
  writeFileSync(path, contents);
  return path;
}

function read(contents, properties = []) {
  const warnings = [];
  const given = { properties: ['bootstrap.servers=b:1', ...properties], files: [file(contents)] };
  const { brokers: _, ...options } = producerOptionsFrom(given, (text) => warnings.push(text));
  return { ...options, ...(warnings.length > 0 && { warnings }) };
}

const JAAS = 'sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required';
const PLAIN = 'security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n';
const TLS = 'security.protocol=SSL\n';

describe('a file', () => {
  const java = String.raw`# Café cluster
! another comment, which does not continue \
security.protocol = SASL_SSL
  sasl.mechanism : SCRAM-SHA-512${'  '}

sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username='ann' \
    password="é\u20ac =;#\\"\\\\";
linger.ms 20
`;
  const utf16 = Buffer.from(`\uFEFF${java}`, 'utf16le');

  it.each([
    ['UTF-8', java],
    ['a BOM and CRLF', `\uFEFF${java.replaceAll('\n', '\r\n')}`],
    ['CR', java.replaceAll('\n', '\r')],
    ['spaces after a continuation', java.replaceAll('\\\n', '\\ \n')],
    ['Latin-1', Buffer.from(java, 'latin1')],
    ['UTF-16LE', utf16],
    ['UTF-16BE', Buffer.from(utf16).swap16()],
  ])("of Java's is read with %s", (_, contents) => {
    const sasl = { mechanism: 'scram-sha-512', username: 'ann', password: 'é€ =;#"\\' };
    expect(read(contents)).toEqual({ ssl: true, sasl, lingerMs: 20 });
  });

  it("of kcat's keeps its backslashes", () => {
    const options = read(`${PLAIN}sasl.username=DOMAIN\\tom\nsasl.password=a=b#c\\\nacks=1`);
    expect(options).toEqual({
      sasl: { mechanism: 'plain', username: 'DOMAIN\\tom', password: 'a=b#c\\' },
      acks: 1,
    });
  });

  it('gives way to a later file, to -X and to -b, under any alias', () => {
    const files = [
      file('metadata.broker.list=a\nlinger.ms=1\nacks=0'),
      file('queue.buffering.max.ms=2\nacks=1'),
    ];
    const given = { files, properties: ['topic.request.required.acks=all'] };
    expect(producerOptionsFrom(given, expect.fail)).toEqual({ brokers: 'a', lingerMs: 2, acks: 'all' });
    expect(producerOptionsFrom({ ...given, brokers: 'b' }, expect.fail).brokers).toBe('b');
    expect(() => producerOptionsFrom({ files: [], properties: [] }, expect.fail)).toThrow(/No brokers/);
  });
});

it.each([
  ['queue.buffering.max.kbytes=2048', { bufferBytes: 2 ** 21 }],
  ['queue.buffering.max.kbytes=2', { bufferBytes: 2 ** 16, warnings: [expect.stringMatching(/as 64\./)] }],
  [
    'queue.buffering.max.kbytes=2097151',
    { bufferBytes: 2 ** 30, warnings: [expect.stringMatching(/as 1048576/)] },
  ],
  ['message.max.bytes=1000', { maxRequestBytes: 1024, warnings: [expect.stringMatching(/as 1024/)] }],
  ['topic.metadata.refresh.interval.ms=-1', { metadataMaxAgeMs: 2 ** 31 - 1 }],
  ['topic.metadata.refresh.interval.ms=0', { metadataMaxAgeMs: 2 ** 31 - 1 }],
  ['enable.idempotence=1', { idempotent: true }],
  ['topic.compression.codec=inherit', {}],
  ['queue.buffering.max.ms=0.001', { lingerMs: 1 }],
  ['message.timeout.ms=0', { deliveryTimeoutMs: Infinity }],
  ['linger.ms=0.5', { lingerMs: 1 }],
  ['enable.idempotence=False', { idempotent: false }],
  ['compression.codec=ZSTD', { compression: 'zstd' }],
  ['partitioner=consistent_random', { partitioner: 'crc32' }],
  ['client.id=a\\b', { clientId: 'a\\b' }],
  ['addresses=a:1=b:2,c=d', { addresses: { 'a:1': 'b:2', c: 'd' } }],
  ['transactional.id=', {}],
  ['security.protocol="ssl"  # production', { ssl: true }],
])('-X %s', async (property, expected) => {
  const { warnings: _, ...options } = expected;
  expect(read('', [property])).toEqual(expected);
  // The library must take what the properties become.
  await createProducer({ ...options, brokers: '127.0.0.1:1' }).close();
});

it.each([
  ['session.timeout.ms=45000', /line 1: session.timeout.ms is not supported, and is ignored/],
  ['lingr.ms=5', /Did you mean linger.ms/],
  ['compression.codec=lz4\ncompression.level=9', /no effect with compression lz4/],
  ['constructor=1', /ignored/],
  [`schema.registry.ssl.key.password=${SECRET}`, /ignored/],
  [`security.protocol=PLAINTEXT\nsasl.password=${SECRET}`, /no effect/],
  [`${PLAIN}sasl.username=a\nsasl.password="${SECRET}"`, /part of the value of sasl.password/],
  ['client.id=shop # mine', /part of the value of client.id/],
])('warns about %j', (contents, pattern) => {
  const { warnings } = read(contents);
  expect(warnings).toEqual([expect.stringMatching(pattern)]);
  expect(warnings[0]).not.toContain(SECRET);
});

describe('stores', () => {
  const continued = (pem) => pem.trim().replaceAll('\n', '\\\n  ');
  const { ca, caFile } = authority;
  const { cert, key } = client;
  const pkcs12 = client.pkcs12File(SECRET);
  const encrypted = client.encryptedKey(SECRET);

  it.each([
    [
      `ssl.ca.location=${caFile}\nssl.certificate.location=${client.certFile}\nssl.key.location=${file(encrypted)}\nssl.key.password=${SECRET}`,
      { ca, cert, key: encrypted, passphrase: SECRET },
    ],
    [
      `ssl.truststore.type=PEM\nssl.truststore.location=${caFile}\nssl.keystore.type=PEM\nssl.keystore.location=${client.pemFile}`,
      { ca, cert: key + cert, key: key + cert },
    ],
    [
      `ssl.truststore.certificates=${continued(ca)}\nssl.keystore.certificate.chain=${continued(cert)}\nssl.keystore.key=${continued(key)}`,
      { ca, cert, key },
    ],
    [
      `ssl.keystore.location=${pkcs12}\nssl.keystore.password=${SECRET}\nssl.key.password=other`,
      { pfx: readFileSync(pkcs12), passphrase: SECRET },
    ],
    [`ssl.ca.pem=${ca.replaceAll('\n', '\\n')}`, { ca }],
    [`ssl.ca.location=${file(new X509Certificate(ca).raw)}`, { ca }],
    [`ssl.ca.location=${file(Buffer.from(`\uFEFF${ca.replaceAll('\n', '\r\n')}`, 'utf16le'))}`, { ca }],
    [`ssl.ca.location=${authority.directory}`, { ca: expect.stringContaining(ca) }],
    ['ssl.endpoint.identification.algorithm=', { verifyHostname: false }],
    ['enable.ssl.certificate.verification=false', { rejectUnauthorized: false }],
    ['ssl.enabled.protocols=TLSv1.2, TLSv1.1', { minVersion: 'TLSv1.2', maxVersion: 'TLSv1.2' }],
  ])('become options that load (%#)', (contents, ssl) => {
    const options = read(TLS + contents);
    expect({ ...options, ssl: options.ssl.call?.() ?? options.ssl }).toEqual({ ssl });
    expect(() => checkSecurity(options)).not.toThrow();
  });

  it('are read again, and the last good ones stay while a renewal is half done', () => {
    const [certFile, keyFile] = [file(cert), file(key)];
    const warnings = [];
    const properties = [
      'security.protocol=SSL',
      `ssl.certificate.location=${certFile}`,
      `ssl.key.location=${keyFile}`,
    ];
    const { ssl } = producerOptionsFrom({ brokers: 'b', properties, files: [] }, (text) =>
      warnings.push(text),
    );
    const renewed = authority.issue('renewed');
    writeFileSync(certFile, renewed.cert);
    expect([ssl(), ssl()]).toEqual([
      { cert, key },
      { cert, key },
    ]);
    expect(warnings).toEqual([expect.stringMatching(/does not belong.*stay in use/)]);
    writeFileSync(keyFile, renewed.key);
    expect(ssl()).toEqual({ cert: renewed.cert, key: renewed.key });
  });
});

it.each([
  ['compression.codec=gzip\ncompression.level=12', 9],
  ['compression.codec=gzip\ncompression.level=-1', undefined],
  ['compression.zstd.level=-1\ncompression.gzip.level=4\ncompression.type=zstd', -1],
])('takes the level of its codec from %j', (contents, level) => {
  expect(read(contents).compressionLevel).toBe(level);
  expect(read(contents)).not.toHaveProperty('warnings');
});

const jks = file(Buffer.from('feedfeed00000002', 'hex'));

it.each([
  [`${TLS}ssl.keystore.location=${jks}`, /line 2: .* JKS store.*keytool -importkeystore/],
  [`${TLS}ssl.truststore.location=${jks}`, /not a JKS one.*keytool -list -rfc/],
  [`${TLS}ssl.truststore.location=${client.pkcs12File(SECRET)}`, /not a PKCS12.*keytool -list -rfc/],
  [`${TLS}ssl.ca.location=missing.pem`, /cannot read "missing.pem" \(ENOENT\)/],
  [`${TLS}ssl.ca.location=${client.certFile}/x`, /cannot read .*ENOTDIR/],
  [`${TLS}ssl.key.location=-----BEGIN PRIVATE KEY-----${SECRET}`, /PEM text as a path/],
  [`${TLS}ssl.engine.location=x`, /security property that is not supported/],
  ['secuirty.protocol=SSL', /Did you mean security.protocol/],
  ['producer.security.protocol=SSL', /Write it as security.protocol/],
  ['SECURITY_PROTOCOL=SSL', /security.protocol/],
  ['security.protocol=', /must be one of/],
  [`security.protocol=SSL,sasl.password=${SECRET}`, /must be one of/],
  [`sasl.password=${SECRET}`, /needs security.protocol/],
  ['security.protocol=SASL_SSL', /needs sasl.mechanism/],
  [PLAIN, /needs a login/],
  [`${PLAIN}sasl.mechanism=GSSAPI\nsasl.kerberos.service.name=kafka`, /no Kerberos/],
  [`${PLAIN}sasl.mechanism=AWS_MSK_IAM`, /oauthBearerProvider/],
  [`sasl.oauthbearer.client.secret=${SECRET}`, /needs security.protocol/],
  [`${PLAIN}${JAAS} username="a" password=“${SECRET}”;`, /straight quotes/],
  [`${PLAIN}${JAAS} username="a" password="${SECRET}"x";`, /must look like this/],
  [`${PLAIN}${JAAS}\n username="a"\n password="${SECRET}";`, /line 3: sasl.jaas.config must look/],
  [`${PLAIN}${JAAS} username="a" password="${SECRET}" tokenauth=true;`, /delegation token/],
  [`acks=1\n${SECRET}==`, /line 2: expected PROPERTY=VALUE/],
  ['batch.size=16.384', /plain digits/],
  ['partitioner=fnv1a', /must be one of murmur2/],
  ['partitioner.class=com.example.ByRegion', /Java code/],
])('refuses what it cannot honour, and quotes no secret (%#)', (contents, pattern) => {
  expect(() => read(contents)).toThrow(UsageError);
  expect(() => read(contents)).toThrow(pattern);
  expect(() => read(contents)).not.toThrow(SECRET);
});
