import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from 'vitest';
import { connect } from '../../packages/connection/test/support';
import { describeKafkaJSLogins } from '../kafkajs/logins';
import { spoolDirectory, upTo } from '../spool/support';
import { eventually } from '../support/eventually';
import { describeKafka } from '../support/kafka/describe.js';
import { scramImpostor, startMockPeer } from '../support/mock-peer';
import {
  countingRelay,
  loginBy,
  MECHANISMS,
  PASSWORD,
  portOf,
  SESSION_MS,
  secureCluster,
  token,
  USERNAME,
  withTokens,
} from './cluster';
import { describeDiagnosis } from './diagnosis';
import { describeProviders } from './providers';
import { describeRenewal } from './renewal';
import { describeSecrecy } from './secrecy';
import { failureOf, openProducer } from './support';

const { options, authority, stranger, client } = secureCluster();
const ssl = { ca: authority.ca };
const producerFor = (brokers, more = {}) => openProducer({ brokers, ssl, ...more });

describeKafka('a secured cluster', options, (kafka) => {
  const values = async (topic) => (await kafka.read(topic)).map(({ value }) => `${value}`);
  let open: string;
  let hidden: string;
  let readOnly: string;

  beforeAll(async () => {
    [open, hidden, readOnly] = await Promise.all([1, 2, 3].map(() => kafka.createTopic()));
    const principal = `User:${USERNAME}`;
    await kafka.createAcl({ principal, name: hidden, permission: 'deny' });
    await kafka.createAcl({ principal, name: readOnly, operation: 'describe' });
  });

  it('takes records over TLS, mutual TLS and each mechanism', async () => {
    const { TLS, MUTUAL, LOGIN, OPEN } = kafka.listeners;
    const credentialsProvider = async () => ({ username: USERNAME, password: PASSWORD });
    const ways = {
      tls: [TLS],
      pem: [MUTUAL, { ssl: { ...ssl, cert: client.cert, key: client.encryptedKey('pw'), passphrase: 'pw' } }],
      pkcs12: [MUTUAL, { ssl: { ...ssl, pfx: readFileSync(client.pkcs12File('pw')), passphrase: 'pw' } }],
      provider: [OPEN, { ssl: false, sasl: { mechanism: 'scram-sha-512', credentialsProvider } }],
      ...Object.fromEntries(
        MECHANISMS.map((mechanism) => [mechanism, [LOGIN, { sasl: loginBy(mechanism) }]]),
      ),
    };
    const topic = await kafka.createTopic();
    for (const [value, way] of Object.entries(ways)) await producerFor(...way).send({ topic, value });
    expect(await values(topic)).toEqual(Object.keys(ways));
  });

  it.each(['write', 'all'])('keeps spooled records while the right "%s" is withdrawn', async (operation) => {
    const topic = await kafka.createTopic();
    const denial = { principal: `User:${USERNAME}`, name: topic, operation, permission: 'deny' };
    await kafka.createAcl({ principal: 'User:*', name: topic });
    const spool = { directory: spoolDirectory() };
    const open = () => producerFor(kafka.listeners.LOGIN, { sasl: loginBy('plain'), spool });
    const sent = upTo(20_000);
    const persist = (producer, from, to) =>
      producer.persistBatch(sent.slice(from, to).map((value) => ({ topic, partition: 0, value })));
    const isDenied = (producer) => () =>
      expect(producer.stats().lastError?.message).toContain('TOPIC_AUTHORIZATION_FAILED');

    const first = open();
    await persist(first, 0, 5000);
    await first.flush();
    await kafka.createAcl(denial);
    await persist(first, 5000, 15_000);
    await eventually(isDenied(first));
    expect(await first.close({ timeoutMs: 0 })).toMatchObject({ failed: 0, unknown: 0, spooled: 10_000 });
    const second = open();
    await persist(second, 15_000, 20_000);
    await eventually(isDenied(second));
    await kafka.deleteAcl(denial);
    await second.flush();
    expect(await values(topic)).toEqual(sent);
  });

  it('renews sessions of two seconds under load, with no failed send', async () => {
    let tokens = 0;
    async function load(mechanism) {
      const name = await kafka.createTopic();
      const provider = async () => {
        tokens++;
        return { value: token(2 * SESSION_MS) };
      };
      const login = mechanism === 'oauthbearer' ? withTokens(provider) : { sasl: loginBy(mechanism) };
      const producer = producerFor(kafka.listeners.BRIEF, login);
      await producer.connect();
      const topic = producer.topic(name);
      const sent = [];
      for (const endMs = Date.now() + 3 * SESSION_MS; Date.now() < endMs; await sleep(5)) {
        for (let i = 0; i < 10; i++) sent.push(topic.send({ value: `${sent.length}` }));
      }
      await Promise.all(sent);
      expect(await values(name)).toEqual(sent.map((_, index) => `${index}`));
    }
    await Promise.all([...MECHANISMS.map(load), ...MECHANISMS.map(outliveSession)]);
    expect(tokens).toBeGreaterThan(1);
  });

  /** Under load a cut and a retry would also lose nothing. This shows that the connection itself survives. */
  async function outliveSession(mechanism) {
    const address = { host: 'localhost', port: portOf(kafka.listeners.BRIEF) };
    const { ready, closed, metadata } = connect(address, { ssl, sasl: loginBy(mechanism) });
    await ready;
    for (let session = 0; session < 2; session++) {
      await sleep(SESSION_MS + 100);
      expect(await Promise.race([metadata(open), closed])).toHaveProperty('topics');
    }
  }

  it('denies a topic and harms no other', async () => {
    const topic = await kafka.createTopic();
    const producer = producerFor(kafka.listeners.LOGIN, { sasl: loginBy('plain') });
    const expected = ['0', '1', '2'];
    for (const value of expected) {
      const denied = [hidden, readOnly].map((name) => failureOf(producer.send({ topic: name, value })));
      await producer.send({ topic, value });
      const refusal = { code: 'BROKER_ERROR', kafkaError: 'TOPIC_AUTHORIZATION_FAILED', written: 'no' };
      expect(await Promise.all(denied)).toMatchObject([refusal, refusal]);
    }
    expect(await Promise.all([topic, hidden, readOnly].map(values))).toEqual([expected, [], []]);
  });

  describe('refuses at once, with no retry storm,', () => {
    const wrong = (mechanism) => ({ sasl: { ...loginBy(mechanism), password: 'wrong' } });
    const relayTo = (listener) => () => countingRelay(kafka.listeners[listener]);
    const { cert, key } = stranger.issue('intruder');

    it.each([
      ['a wrong PLAIN password', relayTo('LOGIN'), wrong('plain'), /Check the user name and password/],
      [
        'a wrong SCRAM password',
        relayTo('LOGIN'),
        wrong('scram-sha-512'),
        /Check the user name and password/,
      ],
      ['an expired token', relayTo('LOGIN'), withTokens(() => ({ value: token(-60_000) })), /invalid_token/],
      ['a wrong mechanism', relayTo('OPEN'), { ssl: false, sasl: loginBy('plain') }, /it has: SCRAM-SHA-512/],
      ['a wrong host name', relayTo('MISNAMED'), {}, /another host name/],
      ['an unknown authority', relayTo('TLS'), { ssl: { ca: stranger.ca } }, /unknown authority/],
      ['no client certificate', relayTo('MUTUAL'), {}, /requires a client certificate/],
      ["a stranger's certificate", relayTo('MUTUAL'), { ssl: { ...ssl, cert, key } }, /refused our client/],
      [
        'a false SCRAM signature',
        () => startMockPeer(scramImpostor),
        { ssl: false, sasl: loginBy('scram-sha-256') },
        /signature is false/,
      ],
    ])('%s', async (_, startPeer, more, pattern) => {
      const { port, sockets } = await startPeer();
      const producer = producerFor(`localhost:${port}`, more);
      const errors = await Promise.all(
        Array.from({ length: 50 }, () => failureOf(producer.send({ topic: open, value: 'x' }))),
      );
      const refusal = {
        code: 'AUTHENTICATION_FAILED',
        written: 'no',
        message: expect.stringMatching(pattern),
      };
      for (const error of errors) expect(error).toMatchObject(refusal);
      await sleep(200);
      expect(sockets.length).toBeLessThanOrEqual(3);
    });

    it('an advertised name that the certificate lacks, though the bootstrap address is in it', async () => {
      const producer = producerFor(`127.0.0.1:${portOf(kafka.listeners.MISNAMED)}`);
      expect(await failureOf(producer.send({ topic: open, value: 'x' }))).toMatchObject({
        code: 'AUTHENTICATION_FAILED',
        message: expect.stringMatching(/localhost.*another host name/),
      });
    });
  });

  describeProviders(kafka, authority.ca);
  describeRenewal(kafka, authority);
  describeKafkaJSLogins(kafka, authority);
  describeSecrecy(kafka, { ca: authority.ca, client });
  describeDiagnosis(kafka, { authority, client }, () => ({ open, hidden, readOnly }));
});
