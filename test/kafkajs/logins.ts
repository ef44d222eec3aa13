import kafkajs from 'kafkajs';
import * as millrace from 'millrace/kafkajs';
import { describe, expect, it } from 'vitest';
import { countingRelay, loginBy, MECHANISMS } from '../security/cluster';

/** Runs within the security tests, whose cluster has the listeners. */
export function describeKafkaJSLogins(kafka, authority) {
  const { ca } = authority;

  /** KafkaJS goes first, because it alters the configuration that both are given. */
  async function outcomesOnBoth(config) {
    const topic = await kafka.createTopic();
    const outcomes = [];
    for (const { Kafka, logLevel } of [kafkajs, millrace]) {
      const patient = { connectionTimeout: 20_000, retry: { retries: 8 }, logLevel: logLevel.NOTHING };
      const producer = new Kafka({ ...patient, ...config }).producer();
      const sending = producer.connect().then(() => producer.send({ topic, messages: [{ value: 'v' }] }));
      outcomes.push(
        await sending.then(([{ baseOffset }]) => baseOffset).catch(({ name, type }) => type ?? name),
      );
      await producer.disconnect();
    }
    return outcomes;
  }

  describe('one configuration for KafkaJS and for millrace/kafkajs', () => {
    const overTls = (sasl) => ({ brokers: [kafka.listeners.LOGIN], ssl: { ca: [ca] }, sasl });

    it.for(MECHANISMS)('logs in by %s', async (mechanism) => {
      expect(await outcomesOnBoth(overTls(loginBy(mechanism)))).toEqual(['0', '1']);
    });

    it('takes the TLS options that KafkaJS programs pass', async () => {
      const ssl = {
        ca,
        cert: '',
        key: '',
        timeout: 0,
        servername: 'another.name',
        checkServerIdentity: () => undefined,
      };
      expect(await outcomesOnBoth({ brokers: [kafka.listeners.TLS], ssl })).toEqual(['0', '1']);
    });

    it('follows a changed ssl object', async ({ onTestFinished }) => {
      const [topic, brokers] = [await kafka.createTopic(), kafka.listeners.MUTUAL];
      const relay = await countingRelay(brokers);
      const identity = (days) => {
        const { cert, key } = authority.issue(`kafkajs-${days}`, { days });
        return { cert, key };
      };
      const [expired, valid] = [identity(0), identity(2)];
      const ssl = { ca, ...expired };
      const kafkaClient = new millrace.Kafka({
        brokers: [brokers],
        ssl,
        connectionTimeout: 20_000,
        logLevel: 0,
      });
      const producer = kafkaClient.producer({ millrace: { addresses: { [brokers]: relay.address } } });
      onTestFinished(producer.disconnect);
      // The first connection has been opened with the expired certificate by the time that this replaces it.
      relay.server.once('connection', () => Object.assign(ssl, valid));
      await producer.connect();
      expect(await producer.send({ topic, messages: [{ value: 'v' }] })).toMatchObject([{ baseOffset: '0' }]);
    });

    it('fails alike on a wrong password or mechanism', async () => {
      const wrongPassword = overTls({ ...loginBy('plain'), password: 'wrong' });
      expect(await outcomesOnBoth(wrongPassword)).toEqual(Array(2).fill('KafkaJSSASLAuthenticationError'));
      const sasl = { ...loginBy('plain'), mechanism: 'PLAIN' };
      const wrongMechanism = { brokers: [kafka.listeners.OPEN], ssl: false, sasl };
      expect(await outcomesOnBoth(wrongMechanism)).toEqual(Array(2).fill('UNSUPPORTED_SASL_MECHANISM'));
    });
  });
}
