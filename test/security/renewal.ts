import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { countingRelay } from './cluster';
import { asArguments, builtFile, doctor, failureOf, openProducer } from './support';

const CERTIFICATE_LIFE_MS = 8000;
const PATIENCE = { timeout: 50_000, interval: 200 };

export function describeRenewal(kafka, authority) {
  const { ca } = authority;
  const identity = (pem) => ({ ca, cert: pem, key: pem });
  const valuesOf = async (topic) => (await kafka.read(topic)).map(({ value }) => `${value}`);

  describe('a client certificate', () => {
    /** Keeps a short-lived certificate in a file, as a certificate manager does. */
    function startRenewing() {
      const file = join(authority.directory, 'renewed.pem');
      authority.issue('short-lived');
      const renew = () => {
        writeFileSync(`${file}.new`, authority.reissue('short-lived', Date.now() + CERTIFICATE_LIFE_MS));
        renameSync(`${file}.new`, file);
      };
      const timer = setInterval(renew, 1000);
      onTestFinished(() => clearInterval(timer));
      renew();
      return file;
    }

    function follow(log, topic, properties) {
      const flags = asArguments(properties).flatMap((property) => ['-X', property]);
      const args = [builtFile('cli.js'), 'produce', '--follow', '-t', topic, ...flags, log];
      const child = spawn(process.execPath, args, { stdio: 'ignore' });
      const exited = once(child, 'exit');
      onTestFinished(async () => {
        child.kill('SIGKILL');
        await exited;
      });
    }

    it('is renewed with no restart, in the library and on the command line', {
      timeout: 120_000,
    }, async () => {
      const [sent, shipped] = await Promise.all([kafka.createTopic(), kafka.createTopic()]);
      const brokers = kafka.listeners.MUTUAL;
      const relay = await countingRelay(brokers);
      const file = startRenewing();
      const first = readFileSync(file);
      const log = join(authority.directory, 'renewal.log');
      writeFileSync(log, 'before\n');
      follow(log, shipped, {
        'bootstrap.servers': brokers,
        addresses: `${brokers}=${relay.address}`,
        'security.protocol': 'SSL',
        'ssl.ca.location': authority.caFile,
        'ssl.keystore.location': file,
      });
      const ssl = async () => identity(readFileSync(file));
      const producer = openProducer({ brokers, addresses: { [brokers]: relay.address }, ssl });
      await producer.send({ topic: sent, value: 'before' });
      await expect.poll(() => valuesOf(shipped), PATIENCE).toEqual(['before']);

      // Once every certificate that they can have used is over, both must connect again.
      const overAtMs = Date.now() + CERTIFICATE_LIFE_MS + 1000;
      await vi.waitUntil(() => Date.now() > overAtMs, PATIENCE);
      const connections = relay.sockets.length;
      for (const socket of relay.sockets) socket.destroy();
      appendFileSync(log, 'after\n');
      await producer.send({ topic: sent, value: 'after' });
      await expect.poll(() => valuesOf(shipped), PATIENCE).toEqual(['before', 'after']);
      expect(await valuesOf(sent)).toEqual(['before', 'after']);
      expect(relay.sockets.length).toBeGreaterThanOrEqual(connections + 2);
      const stale = openProducer({ brokers, ssl: identity(first) }).send({ topic: sent, value: 'stale' });
      expect(await failureOf(stale)).toMatchObject({ code: 'AUTHENTICATION_FAILED' });
    });

    it('that the broker refuses is asked for again, and only a second refusal is final', async () => {
      const topic = await kafka.createTopic();
      const [expired, valid] = [0, 2].map((days) =>
        readFileSync(authority.issue(`days-${days}`, { days }).pemFile),
      );
      const brokers = kafka.listeners.MUTUAL;
      const ssl = vi.fn(() => identity(valid)).mockReturnValueOnce(identity(expired));
      await openProducer({ brokers, ssl }).send({ topic, value: 'second try' });
      expect(ssl).toHaveBeenCalledTimes(2);
      const refused = openProducer({ brokers, ssl: () => identity(expired) }).send({ topic, value: 'never' });
      expect(await failureOf(refused)).toMatchObject({ code: 'AUTHENTICATION_FAILED', written: 'no' });
      expect(await valuesOf(topic)).toEqual(['second try']);
    });

    it('whose function fails is named, and costs no record once it answers', async () => {
      const topic = await kafka.createTopic();
      const ssl = vi.fn(() => undefined);
      const producer = openProducer({ brokers: kafka.listeners.TLS, ssl });
      const sent = producer.send({ topic, value: 'patient' });
      expect((await failureOf(producer.connect())).message).toMatch(/ssl failed: ssl\(\) must return true/);
      ssl.mockReturnValue({ ca });
      await sent;
      expect(await valuesOf(topic)).toEqual(['patient']);
    });
  });

  describe('addresses', () => {
    it('leave TLS to check the advertised name', async () => {
      // This listener's certificate is for 127.0.0.1, where the relay is, and not for the advertised localhost.
      const brokers = kafka.listeners.MISNAMED;
      const relay = await countingRelay(brokers);
      const producer = openProducer({
        brokers,
        addresses: { [brokers.toUpperCase()]: relay.address },
        ssl: { ca },
      });
      expect((await failureOf(producer.connect())).message).toMatch(
        /\(at 127\.0\.0\.1:\d+\): .*another host name/,
      );
    });

    it('are followed by the doctor', async () => {
      const brokers = kafka.listeners.TLS;
      const relay = await countingRelay(brokers);
      const tls = { 'security.protocol': 'SSL', 'ssl.ca.location': authority.caFile };
      const { status } = await doctor(['-b', brokers], { ...tls, addresses: `${brokers}=${relay.address}` });
      expect([status, relay.sockets.length]).toEqual([0, 2]);
    });
  });
}
