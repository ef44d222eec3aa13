import tls from 'node:tls';
import { expect, it } from 'vitest';
import { toSasl, toTlsOptions } from '../src/security';

it('reads TLS options as Node does, and never checks less than it was asked to', () => {
  expect(toTlsOptions({ ca: '', cert: undefined, key: null, timeout: 5, enabled: true })).toEqual({});
  for (const rejectUnauthorized of ['false', 0, null]) {
    expect(toTlsOptions({ rejectUnauthorized })).toEqual({ rejectUnauthorized: true });
  }
  expect(toTlsOptions({ checkServerIdentity: tls.checkServerIdentity })).toEqual({});
  const compile = (source) => new Function(`return { ${source} }`)();
  for (const source of [
    ': () => undefined',
    ': (host, cert) => {}',
    ': _ => null',
    '() { return; }',
    ': function () {}',
  ]) {
    expect(toTlsOptions(compile(`checkServerIdentity${source}`)), source).toEqual({ verifyHostname: false });
  }
  // These stay, for createProducer to refuse.
  for (const source of [
    ': (h, c) => pin(c)',
    ': () => new Error()',
    '(h) { if (h) return; }',
    ': (() => {}).bind()',
  ]) {
    expect(toTlsOptions(compile(`checkServerIdentity${source}`)), source).toHaveProperty(
      'checkServerIdentity',
    );
  }
  expect(toTlsOptions({ secureContext: {} })).toHaveProperty('secureContext');
});

it("leaves out the fields of other mechanisms, and KafkaJS's own provider", () => {
  const all = { username: 'u', password: 'p', authorizationIdentity: null, oauthBearerProvider() {} };
  expect(toSasl({ ...all, mechanism: 'PLAIN', authenticationProvider() {} })).toEqual({
    mechanism: 'plain',
    username: 'u',
    password: 'p',
  });
  expect(toSasl({ ...all, mechanism: 'oauthbearer' })).toEqual({
    mechanism: 'oauthbearer',
    oauthBearerProvider: all.oauthBearerProvider,
  });
});
