// What a real registry cannot be made to do on demand.
import { inspect } from 'node:util';
import { createRegistry } from 'millrace/schema-registry';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createAuthority } from '../../../../test/support/certificates';
import { scriptedRegistry } from './scripted-registry';

const FOUND = [200, { id: 7, version: 1, schema: '"int"' }];
const resolve = (options, more) => createRegistry(options).avro({ subject: 's', ...more });
const failure = (options, more) =>
  resolve(options, more).then(
    () => expect.fail('It resolved.'),
    (error) => error,
  );

it('retries 408, 429, 5xx, a reset and a cut answer, with a fresh token each time', async () => {
  const faults = [
    () => [408, ''],
    () => [429, '', { 'retry-after': '0' }],
    () => [503, '<html>'],
    (request) => void request.socket.destroy(),
    (_, response) =>
      void response.writeHead(200, { 'content-length': 99 }).write('{', () => response.destroy()),
    () => FOUND,
  ];
  const { url, requests } = await scriptedRegistry((request, response, count) =>
    faults[count - 1](request, response),
  );
  let tokens = 0;
  const serialize = await resolve({ url: [url, url, url], auth: { token: async () => `t${++tokens}\n` } });
  expect(serialize.id).toBe(7);
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(
    faults.map((_, i) => `Bearer t${i + 1}`),
  );
});

it('turns to the next server when one is gone', async () => {
  const [gone, working] = [await scriptedRegistry(), await scriptedRegistry(() => FOUND)];
  gone.close();
  expect((await resolve({ url: `${gone.url}, ${working.url}/base/` })).id).toBe(7);
  expect(working.requests).toMatchObject([{ path: '/base/subjects/s/versions/latest' }]);
});

it('ends at the deadline or the signal, whatever is stuck', async () => {
  const silent = await scriptedRegistry(() => {});
  const busy = await scriptedRegistry(() => [429, { message: 'slow down' }, { 'retry-after': '3600' }]);
  const stuckToken = { token: () => new Promise(() => {}) };
  for (const options of [{ url: silent.url }, { url: busy.url }, { url: busy.url, auth: stuckToken }]) {
    expect(await failure({ ...options, timeoutMs: 300 })).toMatchObject({ code: 'REGISTRY_UNAVAILABLE' });
  }
  expect(busy.requests.length).toBeLessThanOrEqual(1);

  const controller = new AbortController();
  const seen = silent.requests.length;
  const aborted = failure({ url: silent.url, timeoutMs: Infinity }, { signal: controller.signal });
  await vi.waitUntil(() => silent.requests.length > seen, { timeout: 30_000 });
  controller.abort();
  expect(await aborted).toMatchObject({ code: 'ABORTED' });
});

it('logs in by auth or by the url, and puts no secret in an error', async () => {
  const password = 'p@ss:wörd';
  const encoded = Buffer.from(`me:${password}`).toString('base64');
  const { url, requests } = await scriptedRegistry(({ headers }) => [
    401,
    { error_code: 401, message: `Refused ${headers.authorization} ${password} ${headers['x-api-key']}` },
  ]);
  const headers = { 'x-api-key': 'hidden-key' };
  const errors = [
    await failure({ url, auth: { username: 'me', password }, headers }),
    await failure({ url: url.replace('//', `//me:${encodeURIComponent(password)}@`) }),
    await failure({ url, auth: { token: password } }),
  ];
  expect(requests.slice(0, 2).map(({ headers }) => headers.authorization)).toEqual(
    Array(2).fill(`Basic ${encoded}`),
  );
  expect(errors).toMatchObject(Array(3).fill({ code: 'AUTHENTICATION_FAILED', status: 401 }));
  expect(inspect(errors, { depth: null })).not.toMatch(new RegExp(`ss:w|ss%3A|hidden-key|${encoded}`));
  expect(requests).toHaveLength(3);
});

it('trusts a private authority only when told to, and shows a client certificate', async () => {
  const authority = createAuthority();
  onTestFinished(authority.remove);
  const { ca } = authority;
  const server = authority.issue('registry', { altNames: 'IP:127.0.0.1' });
  const { cert, key } = authority.issue('client');
  const { url } = await scriptedRegistry(() => FOUND, { ...server, ca, requestCert: true });
  expect((await resolve({ url, ssl: { ca, cert, key } })).id).toBe(7);
  expect(await failure({ url })).toMatchObject({ code: 'AUTHENTICATION_FAILED', message: /ssl\.ca/ });
  expect(() => createRegistry({ url, ssl: { ca: authority.caFile } })).toThrow(/not its path/);
});

it('escapes a subject, and follows no redirect', async () => {
  const { url, requests } = await scriptedRegistry(() => [302, '', { location: '/elsewhere' }]);
  for (const subject of ['../config?x#y', '..', '%2F é']) {
    expect(await failure({ url }, { subject })).toMatchObject({ code: 'REGISTRY_ERROR', status: 302 });
  }
  expect(requests.map(({ path }) => path.split('/')[2])).toEqual([
    '..%2Fconfig%3Fx%23y',
    '%2E%2E',
    '%252F%20%C3%A9',
  ]);
});

it('takes no page that merely has status 200 for a schema', async () => {
  const { url } = await scriptedRegistry(() => [200, '<html>Sign in</html>']);
  expect(await failure({ url }, { schema: 'int', register: true })).toMatchObject({ code: 'REGISTRY_ERROR' });
});

it('refuses bad options before it asks anything', async () => {
  const { url, requests } = await scriptedRegistry();
  for (const options of [
    null,
    {},
    { url: undefined },
    { url: 'localhost:8081' },
    { url, auth: { username: 'me', password: undefined } },
    { url, auth: 'me:secret' },
    { url, ssl: {} },
    { url, timeoutMs: 0 },
    { url, headers: { a: 'b\nc' } },
    { url, timeout: 5 },
  ]) {
    expect(() => createRegistry(options), inspect(options)).toThrow(
      expect.objectContaining({ code: 'INVALID_OPTION' }),
    );
  }
  for (const options of [
    undefined,
    {},
    { topic: 't', subject: 's' },
    { topic: 't', schema: 'int', id: 1, register: true },
    { topic: 't', schema: 'int', version: 1 },
    { topic: 't', ignoreRules: 'no' },
    { topic: 't', avsc: { wrapUnions: 'sometimes' } },
    { topic: 't', schema: 'int', references: [{ name: 'a', schema: 'int' }] },
    { topic: 't', register: true },
    { topic: 't', version: '1/..' },
    { topic: 't', subjectStrategy: 'record' },
    { subjectStrategy: 'record', schema: 'int' },
    { topic: 't', schema: 'int', references: [{ name: 'a' }] },
    { topic: 't', isKey: true },
  ]) {
    await expect(createRegistry({ url }).avro(options), inspect(options)).rejects.toMatchObject({
      code: 'INVALID_OPTION',
    });
  }
  expect(requests).toEqual([]);
});
