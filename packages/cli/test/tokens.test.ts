import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, describe, expect, it } from 'vitest';
import { createAuthority } from '../../../test/support/certificates';
import { listen } from '../../../test/support/mock-peer';
import { UsageError } from '../src/command';
import { connectionOptionsFrom } from '../src/properties';

const authority = createAuthority();
afterAll(authority.remove);
const { cert, key } = authority.issue('issuer');
const SECRET = 'hunter 2+';
const OAUTH = ['security.protocol=SASL_SSL', 'sasl.mechanism=OAUTHBEARER'];
const JAAS = 'sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required';

const optionsFrom = (property, more = {}) =>
  connectionOptionsFrom({ brokers: 'b:1', property, config: [], ...more }, expect.fail);

describe('client credentials', () => {
  async function startIssuer(status, body, headers = {}) {
    const requests = [];
    const server = createServer({ cert, key }, async (request, response) => {
      const login = atob(request.headers.authorization.replace('Basic ', ''));
      requests.push({ method: request.method, url: request.url, login, form: await text(request) });
      response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
    });
    const { address } = await listen(server);
    return { requests, url: `sasl.oauthbearer.token.endpoint.url=https://${address}/token` };
  }
  const kcat = [
    'sasl.oauthbearer.method=oidc',
    'sasl.oauthbearer.client.id=orders',
    `sasl.oauthbearer.client.secret=${SECRET}`,
    'sasl.oauthbearer.scope=kafka\u00a0write',
    'sasl.oauthbearer.extensions=logicalCluster=lkc-1, identityPoolId=pool-2',
    `https.ca.location=${authority.caFile}`,
  ];
  const java = [
    'sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler',
    `${JAAS} clientId="orders" clientSecret="${SECRET}" scope="kafka write" extension_logicalCluster="lkc-1"
      extension_identityPoolId="pool-2" ssl.truststore.location="${authority.caFile}" ssl.truststore.type=PEM;`,
  ];

  it.each([
    ["kcat's names", kcat, SECRET],
    ["Java's names", java, SECRET],
    ['an encoded header', [...java, 'sasl.oauthbearer.header.urlencode=true'], 'hunter%202%2B'],
  ])('buy a token, with %s', async (_, properties, sent) => {
    const { url, requests } = await startIssuer(200, { access_token: 'abc', expires_in: 600 });
    const { sasl } = await optionsFrom([...OAUTH, url, ...properties]);
    const beforeMs = Date.now();
    const { expiresAtMs, ...token } = await sasl.oauthBearerProvider();
    expect(token).toEqual({
      value: 'abc',
      extensions: { logicalCluster: 'lkc-1', identityPoolId: 'pool-2' },
    });
    expect(expiresAtMs).toBeGreaterThanOrEqual(beforeMs + 600_000);
    expect(expiresAtMs).toBeLessThanOrEqual(Date.now() + 600_000);
    const form = 'grant_type=client_credentials&scope=kafka+write';
    expect(requests).toEqual([{ method: 'POST', url: '/token', login: `orders:${sent}`, form }]);
  });

  it.each([
    [
      401,
      { error: 'invalid_client', error_description: `not ${SECRET}` },
      /401 invalid_client not \*\*\*. Check/,
    ],
    [503, '<html>', /answered 503$/],
    [307, '', /answered 307$/],
    [200, { token: SECRET }, /no access_token/],
    [200, 'x'.repeat(2 ** 21), /over 1 MiB/],
  ])('name the fault of a reply (%#), and quote no secret', async (status, body, pattern) => {
    const { url, requests } = await startIssuer(status, body, { location: '/elsewhere' });
    const { sasl } = await optionsFrom([...OAUTH, url, ...kcat]);
    const { message } = await sasl.oauthBearerProvider().catch((error) => error);
    expect(message).toMatch(pattern);
    expect(message).not.toContain(SECRET);
    expect(requests).toHaveLength(1);
  });

  it('go to no issuer that is not trusted', async () => {
    const { url, requests } = await startIssuer(200, {});
    const { sasl } = await optionsFrom([...OAUTH, url, ...kcat.slice(0, -1)]);
    await expect(sasl.oauthBearerProvider()).rejects.toThrow('https.ca.location');
    expect(requests).toEqual([]);
  });

  it.each([
    [[], /needs sasl.oauthbearer.token.endpoint.url, or --token-provider/],
    [['sasl.oauthbearer.token.endpoint.url=https://localhost'], /needs sasl.oauthbearer.client.id/],
    [['sasl.oauthbearer.token.endpoint.url=localhost/token'], /starts with https/],
    [['sasl.oauthbearer.scope=“kafka”'], /not ASCII/],
    [['sasl.oauthbearer.extensions=a'], /must look like/],
    [['sasl.login.callback.handler.class=io.example.Handler'], /Java code.*--token-provider/],
    [[`${JAAS} unsecuredLoginStringClaim_sub="ann";`], /Java code.*--token-provider/],
  ])('are refused if incomplete (%#)', async (properties, pattern) => {
    await expect(optionsFrom([...OAUTH, ...properties])).rejects.toThrow(pattern);
  });
});

describe('--token-provider', () => {
  function flagFor(name, source) {
    const path = join(authority.directory, name);
    writeFileSync(path, source);
    return { 'token-provider': path };
  }
  const good = flagFor('good.mjs', "export default async () => ({ value: 'abc' });");

  it('means OAUTHBEARER over TLS by itself', async () => {
    const { ssl, sasl } = await optionsFrom([], good);
    expect([ssl, sasl.mechanism]).toEqual([true, 'oauthbearer']);
    expect(await sasl.oauthBearerProvider()).toEqual({ value: 'abc' });
  });

  it("stands in for the classes in a Java client's file, and adds its extensions", async () => {
    const handler = 'callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler';
    const properties = [
      ...OAUTH,
      `${JAAS} extension_a="b";`,
      `sasl.login.${handler}`,
      `sasl.client.${handler}`,
    ];
    const { sasl } = await optionsFrom(properties, good);
    expect(await sasl.oauthBearerProvider()).toEqual({ value: 'abc', extensions: { a: 'b' } });
  });

  it.each([
    [[], { 'token-provider': 'missing.mjs' }, /no file "missing.mjs"/],
    [[], flagFor('broken.mjs', 'throw new Error("no region");'), /did not load: no region/],
    [[], flagFor('named.mjs', 'export const token = 1;'), /must export a function by default/],
    [['security.protocol=SSL'], good, /must be SASL_SSL or SASL_PLAINTEXT/],
    [['sasl.mechanism=PLAIN'], good, /must be OAUTHBEARER/],
  ])('is refused with the cause (%#)', async (properties, flag, pattern) => {
    const error = await optionsFrom(properties, flag).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(pattern);
  });
});
