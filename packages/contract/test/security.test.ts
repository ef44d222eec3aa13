import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { checkSecurity } from '@millrace/contract';
import { afterAll, expect, it } from 'vitest';
import { createAuthority } from '../../../test/support/certificates';

const authority = createAuthority();
afterAll(authority.remove);
const client = authority.issue('client');
const { cert, key } = client;
const SECRET = 'hunter2';
const login = { mechanism: 'plain', username: 'ann', password: SECRET };

it("takes KafkaJS's shapes, and returns data that can cross threads", () => {
  const ssl = { ca: [Buffer.from(authority.ca)], cert, key: [{ pem: key }], rejectUnauthorized: true };
  const checked = checkSecurity({ ssl, sasl: { ...login, mechanism: 'SCRAM-SHA-512' } });
  expect(structuredClone(checked)).toEqual(checked);
  expect(checked.sasl).toEqual({
    mechanism: 'scram-sha-512',
    secret: { kind: 'password', username: 'ann', password: SECRET },
  });
  expect(checkSecurity({ ssl: false })).toEqual({});
});

it('checks each answer of an ssl function, and knows when its certificate ends', async () => {
  const answerOf = (result) => checkSecurity({ ssl: () => result }).sslProvider();
  const expiresAtMs = Date.parse(new X509Certificate(cert).validTo);
  expect(answerOf({ cert, key })).toEqual({ kind: 'tls', options: { cert, key }, expiresAtMs });
  const pfx = readFileSync(client.pkcs12File('pw'));
  expect(await answerOf(Promise.resolve({ pfx, passphrase: 'pw' }))).toMatchObject({ expiresAtMs });
  expect(answerOf(true)).toEqual({ kind: 'tls', options: {} });
  for (const plaintext of [undefined, false, null])
    expect(() => answerOf(plaintext)).toThrow(/must return true/);
  expect(() => answerOf({ cert })).toThrow(/both ssl.cert and ssl.key/);
});

it.each([
  [{ ssl: 'true' }, /ssl must be true, false or an object/],
  [{ ssl: { ca: authority.caFile } }, /not its path/],
  [{ ssl: { ca: authority.ca.replaceAll('\n', '\\n') } }, /line of its own/],
  [{ ssl: { cert, key: SECRET } }, /ssl.key must be PEM/],
  [{ ssl: { cert } }, /both ssl.cert and ssl.key/],
  [{ ssl: { cert, key: authority.issue('other').key } }, /does not belong/],
  [
    { ssl: { cert, key: client.encryptedKey('right'), passphrase: SECRET } },
    /passphrase is missing or wrong/,
  ],
  [{ ssl: { cert, key: client.encryptedKey(SECRET) } }, /passphrase is missing or wrong/],
  [{ ssl: { pfx: readFileSync(client.pkcs12File('right')), passphrase: SECRET } }, /missing or wrong/],
  [{ ssl: { cert, key, passphrase: [SECRET] } }, /passphrase has the wrong type/],
  [{ ssl: { rejectUnauthorized: 'false' } }, /true or false/],
  [{ ssl: { checkServerIdentity() {} } }, /verifyHostname/],
  [{ ssl: { CA: authority.ca } }, /ssl.CA is not supported. ssl takes ca,/],
  [{ sasl: SECRET }, /sasl must be an object/],
  [{ sasl: { ...login, mechanism: SECRET } }, /must be one of 'plain'/],
  [{ sasl: { mechanism: 'aws' } }, /MSK/],
  [{ sasl: { ...login, username: undefined } }, /sasl.username .* is missing/],
  [{ sasl: { ...login, password: `${SECRET}\0` } }, /NUL/],
  [{ sasl: { ...login, pasword: SECRET } }, /sasl.pasword is not an option/],
  [{ sasl: { ...login, credentialsProvider() {} } }, /either/],
  [{ sasl: { mechanism: 'oauthbearer', oauthBearerProvider: SECRET } }, /must be a function/],
])('refuses bad options and quotes no secret (%#)', async (options, pattern) => {
  const error = await (async () => checkSecurity(options))().catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'INVALID_OPTION', message: expect.stringMatching(pattern) });
  expect(inspect(error)).not.toContain(SECRET);
});

const provide = async (result) =>
  checkSecurity({ sasl: { mechanism: 'oauthbearer', oauthBearerProvider: () => result } }).provider();

it('names a wrong passphrase, also one that happens to decrypt to valid padding', () => {
  // The same effect, for certain: the first of the key's nine cipher blocks is garbled, and the padding is not.
  const lines = client.encryptedKey('right').trim().split('\n');
  const der = Buffer.from(lines.slice(1, -1).join(''), 'base64');
  der[der.length - 9 * 16] ^= 1;
  const garbled = [lines[0], der.toString('base64'), lines.at(-1)].join('\n');
  expect(() => checkSecurity({ ssl: { cert, key: garbled, passphrase: 'right' } })).toThrow(
    /missing or wrong/,
  );
});

it("reads a token's expiry from a JWT, unless the provider gives one", async () => {
  const value = `e30.${Buffer.from('{"exp":1700000000.5}').toString('base64url')}.`;
  expect(await provide({ value })).toMatchObject({ expiresAtMs: 1_700_000_000_500 });
  expect(await provide({ value, expiresAtMs: 5 })).toMatchObject({ expiresAtMs: 5 });
  expect(await provide({ value: 'opaque\n' })).toEqual({ kind: 'token', value: 'opaque', extensions: {} });
});

it.each([
  [SECRET, /must return an object/],
  [{ token: SECRET }, /value .* is missing/],
  [{ value: `Bearer ${SECRET}` }, /token alone/],
  [{ value: SECRET, expiresAtMs: new Date() }, /must be a number/],
  [{ value: 'a', extensions: { auth: SECRET } }, /extensions/],
  [{ value: 'a', extensions: { pool: `\x01auth=${SECRET}` } }, /extensions/],
])('refuses a bad token and does not quote it (%#)', async (result, pattern) => {
  const error = await provide(result).catch((thrown) => thrown);
  expect(error.message).toMatch(pattern);
  expect(inspect(error)).not.toContain(SECRET);
});
