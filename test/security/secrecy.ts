import { inspect } from 'node:util';
import { attach, createProducer } from 'millrace';
import { describe, expect, it } from 'vitest';
import { saslReply, startMockPeer } from '../support/mock-peer';
import { loginBy, PASSWORD, token, withTokens } from './cluster';
import { failureOf, openProducer } from './support';

const UNLIMITED = { showHidden: true, getters: true, depth: null, maxStringLength: null };

function sharedMemoryOf(value): Buffer[] {
  if (value instanceof SharedArrayBuffer) return [Buffer.from(value)];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(sharedMemoryOf) : [];
}

export function describeSecrecy(kafka, { ca, client }) {
  const [good, expired] = [token(), token(-60_000)];
  const key = client.encryptedKey('key-passphrase');
  const ssl = { ca, cert: client.cert, key, passphrase: 'key-passphrase' };
  const claimsOf = (jwt) => jwt.split('.')[1];
  const secrets = [
    PASSWORD,
    'wrong-password',
    ssl.passphrase,
    key.split('\n')[2],
    claimsOf(good),
    claimsOf(expired),
  ];
  const among = (texts, view) =>
    texts.filter((text) => ['utf8', 'utf16le', 'latin1'].some((as) => view.includes(text, 0, as)));

  /** Everything that the user can see of a producer after one send. */
  async function viewOf(name, options) {
    const log = [];
    const logger = (entry) => log.push(entry);
    const producer = openProducer({
      brokers: kafka.listeners.LOGIN,
      ssl,
      bufferBytes: 1 << 20,
      logger,
      ...options,
    });
    const topic = producer.topic(name);
    const outcome = await topic.send({ value: 'a visible record' }).catch((error) => error);
    const shown = [
      producer,
      await attach(producer.handle),
      producer.handle,
      topic,
      producer.stats(),
      outcome,
      log,
    ];
    expect(log).not.toEqual([]);
    return Buffer.concat([Buffer.from(inspect(shown, UNLIMITED)), ...sharedMemoryOf(producer.handle)]);
  }

  describe('no password, key or token appears', () => {
    it('in the producer, its handle, the arena, stats(), an error or the log', async () => {
      const echo = await startMockPeer({
        SaslAuthenticate: ({ body }) =>
          saslReply('', { errorCode: 58, errorMessage: `echo ${Buffer.from(body.authBytes)}` }),
      });
      const credentialsProvider = () => ({ username: 'ann', password: 'wrong-password' });
      const name = await kafka.createTopic();
      const ways = [
        { sasl: loginBy('scram-sha-256') },
        { sasl: loginBy('plain') },
        { sasl: { mechanism: 'scram-sha-512', credentialsProvider } },
        withTokens(() => ({ value: good })),
        withTokens(() => ({ value: expired })),
        { brokers: echo.address, ssl: false, sasl: loginBy('plain') },
        { brokers: echo.address, ssl: false, ...withTokens(() => ({ value: good })) },
      ];
      const view = Buffer.concat(await Promise.all(ways.map((way) => viewOf(name, way))));
      const visible = ['a visible record', 'AUTHENTICATION_FAILED', 'Connected to broker', 'echo'];
      expect(among(visible, view)).toEqual(visible);
      expect(among(secrets, view)).toEqual([]);
    });

    it.each([
      ['a URL with a login', () => ({ brokers: `kafka://ann:wrong-password@${kafka.brokers}` })],
      [
        'a connection string',
        () => ({ brokers: `Endpoint=sb://${kafka.brokers}/;SharedAccessKey=wrong-password` }),
      ],
      ['a password outside sasl', () => ({ password: PASSWORD })],
      ['a key for ssl', () => ({ ssl: key })],
      ['a wrong passphrase', () => ({ ssl: { ...ssl, passphrase: 'wrong-password' } })],
      ['a token for a provider', () => withTokens(good)],
    ])('in the refusal of %s', async (_, mistake) => {
      const error = await failureOf((async () => createProducer({ brokers: kafka.brokers, ...mistake() }))());
      expect(error.code).toBe('INVALID_OPTION');
      expect(among(secrets, Buffer.from(inspect(error, UNLIMITED)))).toEqual([]);
    });
  });
}
