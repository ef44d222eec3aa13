import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { producerOptionsFrom } from '../../packages/cli/src/properties';
import { scratch } from '../../packages/cli/test/support';
import { listen } from '../support/mock-peer';
import { PASSWORD, token, USERNAME } from './cluster';
import { asArguments, builtFile, doctor, failureOf, openProducer, runNode } from './support';

export function describeDiagnosis(kafka, { authority, client }, topics) {
  const tls = { 'security.protocol': 'SSL', 'ssl.ca.location': authority.caFile };
  const login = { 'sasl.mechanism': 'PLAIN', 'sasl.username': USERNAME, 'sasl.password': PASSWORD };
  const both = { ...tls, ...login, 'security.protocol': 'SASL_SSL' };
  const noTls = { ...login, 'security.protocol': 'SASL_PLAINTEXT' };

  function producerWith(brokers, properties, more = {}) {
    const given = { brokers, properties: asArguments(properties), files: [] };
    return openProducer({ ...producerOptionsFrom(given, expect.fail), ...more });
  }

  describe('the command line logs in with a token', () => {
    const oauth = { ...tls, 'security.protocol': 'SASL_SSL', 'sasl.mechanism': 'OAUTHBEARER' };
    async function expectToWrite(properties, ...flags) {
      const topic = await kafka.createTopic();
      const all = [...flags, '-b', kafka.listeners.LOGIN, '-t', topic];
      expect(await doctor(all, properties)).toMatchObject({ status: 0, stderr: '' });
      const asFlags = asArguments(properties).flatMap((property) => ['-X', property]);
      await runNode([builtFile('cli.js'), 'perf', '--records', '3', ...all, ...asFlags]);
      expect(await kafka.read(topic)).toHaveLength(3);
    }

    it('from --token-provider', async () => {
      const file = join(authority.directory, 'token.cjs');
      writeFileSync(file, `module.exports = async () => ({ value: '${token()}' });`);
      await expectToWrite(oauth, '--token-provider', file);
    });

    it('from an OIDC endpoint', async () => {
      const issuer = await listen(createServer((_, reply) => reply.end(`{"access_token":"${token()}"}`)));
      await expectToWrite({
        ...oauth,
        'sasl.oauthbearer.token.endpoint.url': `http://${issuer.address}/token`,
        'sasl.oauthbearer.client.id': USERNAME,
        'sasl.oauthbearer.client.secret': PASSWORD,
      });
    });
  });

  describe('a properties file, saved on Windows,', () => {
    function fileOf(lines) {
      const file = join(authority.directory, 'client.properties');
      writeFileSync(file, `\uFEFF# A comment\r\n${lines.join('\r\n')}`);
      return file;
    }

    it.each([
      [
        'a JAAS login',
        'LOGIN',
        [
          'security.protocol = SASL_SSL',
          'sasl.mechanism=SCRAM-SHA-512',
          'sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\',
          `  username="${USERNAME}" password="${PASSWORD}";`,
        ],
      ],
      [
        'a PKCS12 store',
        'MUTUAL',
        [
          'security.protocol=SSL',
          `ssl.keystore.location=${client.pkcs12File('pw')}`,
          'ssl.keystore.password=pw',
        ],
      ],
      [
        'a PEM store',
        'MUTUAL',
        ['security.protocol=SSL', `ssl.keystore.location=${client.pemFile}`, 'ssl.keystore.type=PEM'],
      ],
    ])("of Java's with %s passes the doctor, which writes nothing", async (_, listener, lines) => {
      const { open } = topics();
      const common = [
        `bootstrap.servers=${kafka.listeners[listener]}`,
        `ssl.truststore.location=${authority.caFile}`,
      ];
      const before = await kafka.endOffsets(open);
      const { status, stdout, stderr } = await doctor(['-F', fileOf([...common, ...lines]), '-t', open]);
      expect(stdout).toMatch(
        /ok +TLS +TLSv1.3, certificate broker from test-ca.*may write.*No problem found/s,
      );
      expect(stdout).not.toContain(PASSWORD);
      expect([status, stderr]).toEqual([0, '']);
      expect(await kafka.endOffsets(open)).toEqual(before);
    });

    it("of kcat's serves millrace produce", async () => {
      const topic = await kafka.createTopic();
      const file = fileOf(
        asArguments({
          ...both,
          'metadata.broker.list': kafka.listeners.LOGIN,
          'socket.keepalive.enable': true,
        }),
      );
      const { status, stdout, stderr } = await runNode(
        [builtFile('cli.js'), 'produce', '-F', file, '-t', topic],
        'a\nb\n',
      );
      expect(stderr).toContain('socket.keepalive.enable is not supported, and is ignored');
      expect(stdout + stderr).not.toContain(PASSWORD);
      expect(status).toBe(0);
      expect((await kafka.read(topic)).map(({ value }) => `${value}`)).toEqual(['a', 'b']);
    });
  });

  describe('the doctor and the library give the same cause for', () => {
    it.each([
      ['plaintext to a TLS port', 'TLS', {}, 'API versions', /expects TLS/],
      ['TLS to a plaintext port', 'PLAINTEXT', tls, 'TLS', /port is (probably )?plaintext/],
      [
        'an unknown authority',
        'TLS',
        { 'security.protocol': 'SSL' },
        'TLS',
        /unknown authority.*ssl\.ca\.location/,
      ],
      ['a wrong host name', 'MISNAMED', tls, 'TLS', /another host name/],
      ['no client certificate', 'MUTUAL', tls, 'TLS', /requires a client certificate/],
      ['no login', 'OPEN', {}, 'SASL', /requires a login.*sasl\.mechanism/],
      ['a needless login', 'PLAINTEXT', noTls, 'SASL', /takes no SASL login/],
      ['a wrong mechanism', 'OPEN', noTls, 'SASL', /it has: SCRAM-SHA-512/],
      ['a wrong password', 'LOGIN', { ...both, 'sasl.password': 'x' }, 'SASL', /user name and password/],
    ])('%s', async (_, listener, properties, step, cause) => {
      const brokers = kafka.listeners[listener];
      const [{ status, failures }, error] = await Promise.all([
        doctor(['-b', brokers], properties),
        failureOf(producerWith(brokers, properties).connect()),
      ]);
      expect({ status, failures }).toEqual({ status: 1, failures: [expect.stringMatching(`^${step}: `)] });
      expect([failures[0], error.message]).toEqual([
        expect.stringMatching(cause),
        expect.stringMatching(cause),
      ]);
    });

    it.each([
      ['a hidden topic', 'hidden', /^rights: This user may not see the topic.*Grant Write/],
      ['a read-only topic', 'readOnly', /^rights: .*not write to it.*kafka-acls/],
    ])('%s', async (_, kind, finding) => {
      const topic = topics()[kind];
      const [{ status, failures }, error] = await Promise.all([
        doctor(['-b', kafka.listeners.LOGIN, '-t', topic], both),
        failureOf(producerWith(kafka.listeners.LOGIN, both).send({ topic, value: 'x' })),
      ]);
      expect({ status, failures }).toEqual({ status: 1, failures: [expect.stringMatching(finding)] });
      expect(error.message).toMatch(/Grant this user Write on the topic/);
    });

    it('each right that exactly-once shipping lacks', async () => {
      const [topic, markers] = await Promise.all([kafka.createTopic(), kafka.createTopic()]);
      const { path, write } = scratch();
      const acl = (type, name, operation) =>
        kafka.createAcl({ principal: `User:${USERNAME}`, type, name, operation });
      await acl('topic', topic, 'write');
      for (const type of ['transactional_id', 'group']) await acl(type, topic, 'describe');
      const flags = ['-b', kafka.listeners.LOGIN, '-t', topic, '--exactly-once', topic];
      const properties = asArguments(both).flatMap((property) => ['-X', property]);
      const produce = ['produce', '--checkpoint', path('checkpoint'), write('a.log', 'a\n'), ...properties];
      const run = (...more) =>
        Promise.all([
          doctor([...flags, ...more], both),
          runNode([builtFile('cli.js'), ...produce, ...flags, ...more]),
        ]);
      for (const [step, right, grant] of [
        ['id', /Write on the transactional id/, () => acl('transactional_id', topic, 'write')],
        ['group', /Read on the group/, () => acl('group', topic, 'read')],
        ['marker topic', /Read on/, () => acl('topic', markers, 'read')],
      ]) {
        const [{ failures }, { status, stderr }] = await run();
        expect([failures[0].split(':')[0], status]).toEqual([step, 1]);
        expect([failures[0], stderr]).toEqual([expect.stringMatching(right), expect.stringMatching(right)]);
        await grant();
      }
      expect(await kafka.read(topic)).toEqual([]);
      expect(await run('--marker-topic', markers)).toMatchObject([{ status: 0 }, { status: 0, stderr: '' }]);
      expect(await kafka.read(topic, { readCommitted: true })).toHaveLength(1);
    });

    it('a missing topic, which the doctor does not create', async () => {
      const { failures } = await doctor(['-b', kafka.listeners.LOGIN, '-t', 'missing'], both);
      expect(failures).toEqual([expect.stringMatching(/^exists: There is no such topic/)]);
      const more = { allowAutoTopicCreation: false, deliveryTimeoutMs: 1000, requestTimeoutMs: 30_000 };
      const producer = producerWith(kafka.listeners.LOGIN, both, more);
      await producer.connect();
      expect(await failureOf(producer.send({ topic: 'missing', value: 'x' }))).toMatchObject({
        code: 'METADATA_TIMEOUT',
        message: expect.stringMatching(/Create the topic, or check its name/),
      });
    });
  });
}
