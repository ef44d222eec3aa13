import { createServer } from 'node:http';
import { startBroker } from 'millrace/testing';
import { expect, it, onTestFinished } from 'vitest';
import { freePort } from '../support/kafka/ports.js';
import { cluster, listen, startMockPeer } from '../support/mock-peer';
import { doctor, failureOf, openProducer, topicLedBy } from './support';

// The cases that need TLS, SASL or ACLs are in diagnosis.ts.

const advertising = (port, more = {}) =>
  startMockPeer({
    Metadata: () => ({ ...cluster([{ nodeId: 7, host: '127.0.0.1', port, rack: null }]), ...more }),
  });

it('passes a healthy cluster, and writes nothing to it', async () => {
  const broker = await startBroker({ brokers: 2 });
  onTestFinished(() => broker.close());
  broker.createTopic('logs', { partitions: 3 });
  const { status, stdout } = await doctor(['-b', broker.address, '-t', 'logs']);
  expect(stdout).toMatch(/Broker 1, advertised.*Broker 2, advertised.*3 partitions.*No problem found/s);
  expect(status).toBe(0);
  expect(broker.records('logs')).toEqual([]);
});

it('reports each bad bootstrap address', async () => {
  const http = await listen(createServer());
  const stalled = await startMockPeer({ Metadata: () => {} });
  const brokers = `127.0.0.1:${await freePort()},${http.address},${stalled.address}`;
  const { status, failures } = await doctor(['-b', brokers, '--timeout-ms', '2000']);
  expect(failures).toEqual([
    expect.stringMatching(/^TCP: The connection was refused/),
    expect.stringMatching(/^API versions: It is an HTTP server/),
    expect.stringMatching(/^metadata: No reply to Metadata within 2000 ms/),
  ]);
  expect(status).toBe(1);
});

it('blames advertised.listeners for a broker that cannot be reached, as the library does', async () => {
  const port = await freePort();
  const { address } = await advertising(port, { topics: [topicLedBy([7])] });
  const { stdout, failures } = await doctor(['-b', address]);
  expect(stdout).toContain(`Broker 7, advertised as 127.0.0.1:${port}`);
  expect(failures).toEqual([expect.stringMatching(/^TCP: .*advertised\.listeners/)]);

  const producer = openProducer({ brokers: address, idempotent: false, deliveryTimeoutMs: 1000 });
  await producer.topic('logs').partitions();
  expect(await failureOf(producer.send({ topic: 'logs', value: 'x' }))).toMatchObject({
    code: 'DELIVERY_TIMEOUT',
    written: 'no',
    message: expect.stringMatching(/connection was refused.*advertised\.listeners/),
  });
});

it("notices an advertised address in another cluster, and escapes that cluster's text", async () => {
  const other = await advertising(await freePort(), { clusterId: 'other\x1b[2J' });
  const { failures } = await doctor(['-b', (await advertising(other.port)).address]);
  expect(failures).toEqual([expect.stringContaining('another cluster, other\\u001b[2J')]);
});

it('lists partitions with no leader', async () => {
  const { address } = await advertising((await advertising(await freePort())).port, {
    topics: [topicLedBy([7, -1, -1])],
  });
  const { failures } = await doctor(['-b', address, '-t', 'logs'], { acks: 1 });
  expect(failures).toEqual([expect.stringMatching(/^leaders: None for 2 partitions \(1, 2\)/)]);
});

it.each([
  ['-t', 'a b'],
  ['-X', 'ssl.provider=x'],
])('exits with 2, and does not connect, for %s %s', async (...args) => {
  const { address, sockets } = await startMockPeer();
  expect(await doctor(['-b', address, ...args])).toMatchObject({ status: 2, stdout: '' });
  expect(sockets).toEqual([]);
});
