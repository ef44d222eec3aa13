import { describe, expect, it, vi } from 'vitest';
import { PASSWORD, token, USERNAME, withTokens } from './cluster';
import { builtFile, failureOf, openProducer, runNode } from './support';

export function describeProviders(kafka, ca) {
  async function setUp(login) {
    const name = await kafka.createTopic();
    const producer = openProducer({
      brokers: kafka.listeners.LOGIN,
      ssl: { ca },
      bufferBytes: 1 << 18,
      ...login,
    });
    return { producer, topic: producer.topic(name), stored: () => valuesOf(name) };
  }
  const valuesOf = async (name) => (await kafka.read(name)).map(({ value }) => `${value}`);
  const freshToken = () => ({ value: token() });
  const blocked = (written) =>
    expect.objectContaining({
      code: 'PROVIDER_BLOCKED',
      written,
      message: expect.stringMatching(/oauthBearerProvider.*blocks its thread/),
    });

  describe('a provider', () => {
    it('is called at creation, and once for the first login', async () => {
      const provider = vi.fn(freshToken);
      const { producer } = await setUp(withTokens(provider));
      expect(provider).toHaveBeenCalledTimes(1);
      await producer.connect();
      expect(provider).toHaveBeenCalledTimes(1);
    });

    it.each([
      ['hangs', () => new Promise(() => {}), /oauthBearerProvider gave no answer within 5000 ms/],
      ['rejects', () => Promise.reject(new Error('vault is sealed')), /Provider failed: vault is sealed/],
      ['throws', () => JSON.parse('{'), /Provider failed: .*JSON/],
      ['returns a bare token', () => token(), /must return an object: \{ value: token \}/],
    ])('that %s is named, and costs no record once it answers', async (_, broken, pattern) => {
      const provider = vi.fn(broken);
      const { producer, topic, stored } = await setUp(withTokens(provider));
      const sent = topic.send({ value: 'patient' });
      const message = expect.stringMatching(pattern);
      expect(await failureOf(producer.connect())).toMatchObject({ code: 'CONNECTION_FAILED', message });
      expect(await failureOf(producer.flush({ timeoutMs: 10 }))).toMatchObject({ code: 'TIMEOUT', message });
      provider.mockImplementation(freshToken);
      await sent;
      expect(await stored()).toEqual(['patient']);
    });

    it('is asked again when a password has been rotated', async () => {
      const passwords = ['stale', PASSWORD];
      const credentialsProvider = () => ({ username: USERNAME, password: passwords.shift() });
      const { topic } = await setUp({ sasl: { mechanism: 'plain', credentialsProvider } });
      await topic.send({ value: 'x' });
      expect(passwords).toEqual([]);
    });
  });

  describe("a blocking call on a provider's thread", () => {
    const slow = withTokens(() => new Promise((resolve) => setImmediate(resolve, freshToken())));

    it('fails if it would wait for a promise, and loses nothing', async () => {
      const { producer, topic, stored } = await setUp({ ...slow, maxBlockMs: Infinity });
      const accepted = [];
      const fill = () => {
        for (;;) {
          const value = `${accepted.length}`.padEnd(1000);
          topic.appendSync({ value });
          accepted.push(value);
        }
      };
      expect(fill).toThrow(blocked('no'));
      expect(() => producer.flushSync()).toThrow(blocked('maybe'));
      await producer.flush();
      expect(accepted.length).toBeGreaterThan(0);
      expect(await stored()).toEqual(accepted);
    });

    it('succeeds once the first secret is there', async () => {
      const { producer, topic, stored } = await setUp(slow);
      await producer.connect();
      topic.appendSync({ value: 'after' });
      producer.flushSync();
      expect(await stored()).toEqual(['after']);
    });

    it.each([
      ['is served by a plain function', '', ['last'], /^$/],
      ['names an asynchronous one', 'async', [], /1 record was not acknowledged.*blocks its thread/],
    ])('at process.exit() %s', async (_, keyword, expected, warning) => {
      const name = await kafka.createTopic();
      const options = { brokers: kafka.listeners.LOGIN, ssl: { ca }, flushOnExitMs: 120_000 };
      const { stderr } = await runNode([
        '-e',
        `const [, library, options, topic, value] = process.argv;
         const sasl = { mechanism: 'oauthbearer', oauthBearerProvider: ${keyword} () => ({ value }) };
         require(library).createProducer({ ...JSON.parse(options), sasl }).topic(topic).appendSync({ value: 'last' });
         process.exit();`,
        ...[builtFile('index.cjs'), JSON.stringify(options), name, token()],
      ]);
      expect(stderr).toMatch(warning);
      expect(await valuesOf(name)).toEqual(expected);
    });
  });
}
