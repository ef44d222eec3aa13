import { connect, createServer } from 'node:net';
import { afterAll } from 'vitest';
import { createAuthority } from '../support/certificates';
import { listen } from '../support/mock-peer';

export const USERNAME = 'ann';
/** With what SCRAM, JAAS and UTF-8 could each get wrong. */
export const PASSWORD = 'pässword=;# 4711';

const jaas = (module, options = '') => `org.apache.kafka.common.security.${module} required ${options};`;
const LOGINS = {
  plain: jaas('plain.PlainLoginModule', `user_${USERNAME}="${PASSWORD}"`),
  'scram-sha-256': jaas('scram.ScramLoginModule'),
  'scram-sha-512': jaas('scram.ScramLoginModule'),
  oauthbearer: jaas('oauthbearer.OAuthBearerLoginModule', 'unsecuredLoginStringClaim_sub="broker"'),
};
export const MECHANISMS = Object.keys(LOGINS);
export const SESSION_MS = 2000;

function saslListener(name, mechanisms) {
  const prefix = `listener.name.${name}`;
  return {
    [`${prefix}.sasl.enabled.mechanisms`]: mechanisms.join(',').toUpperCase(),
    ...Object.fromEntries(mechanisms.map((one) => [`${prefix}.${one}.sasl.jaas.config`, LOGINS[one]])),
  };
}

/** Certificates, and the options of one broker with a listener for each case. It advertises `localhost`. */
export function secureCluster() {
  const authority = createAuthority();
  const stranger = createAuthority('other-ca');
  afterAll(authority.remove);
  afterAll(stranger.remove);
  const options = {
    advertisedHost: 'localhost',
    acls: true,
    listeners: {
      TLS: 'SSL',
      MUTUAL: 'SSL',
      MISNAMED: 'SSL',
      LOGIN: 'SASL_SSL',
      BRIEF: 'SASL_SSL',
      OPEN: 'SASL_PLAINTEXT',
    },
    scramUsers: MECHANISMS.filter((name) => name.startsWith('scram')).map((mechanism) => ({
      mechanism,
      username: USERNAME,
      password: PASSWORD,
    })),
    properties: {
      'allow.everyone.if.no.acl.found': true,
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': authority.issue('broker').pemFile,
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': authority.caFile,
      'listener.name.mutual.ssl.client.auth': 'required',
      'listener.name.misnamed.ssl.keystore.location': authority.issue('misnamed', {
        altNames: 'IP:127.0.0.1',
      }).pemFile,
      ...saslListener('login', MECHANISMS),
      ...saslListener('brief', MECHANISMS),
      ...saslListener('open', ['scram-sha-512']),
      ...Object.fromEntries(
        MECHANISMS.map((one) => [`listener.name.brief.${one}.connections.max.reauth.ms`, SESSION_MS]),
      ),
    },
  };
  return { options, authority, stranger, client: authority.issue('client') };
}

/** An unsigned JWT, which Kafka's default validator takes. */
export function token(lifeMs = 600_000) {
  const part = (data) => Buffer.from(JSON.stringify(data)).toString('base64url');
  return `${part({ alg: 'none' })}.${part({ sub: USERNAME, exp: (Date.now() + lifeMs) / 1000 })}.`;
}

export const withTokens = (oauthBearerProvider) => ({
  sasl: { mechanism: 'oauthbearer', oauthBearerProvider },
});

export function loginBy(mechanism) {
  if (mechanism === 'oauthbearer')
    return { mechanism, oauthBearerProvider: async () => ({ value: token() }) };
  return { mechanism, username: USERNAME, password: PASSWORD };
}

export const portOf = (address) => Number(address.split(':').at(-1));

/** Another address for `address`, whose `sockets` counts the connections made to it. */
export function countingRelay(address) {
  return listen(
    createServer((client) => {
      const broker = connect(portOf(address), '127.0.0.1').on('error', () => client.destroy());
      client.on('close', () => broker.destroy());
      client.pipe(broker).pipe(client);
    }),
  );
}
