import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { cluster, listen, startMockPeer } from '../support/mock-peer';
import { failureOf, openProducer, topicLedBy } from './support';

const MIB = 1 << 20;
const record = { topic: 'logs', value: 'x' };
const int32s = (...numbers) => Buffer.from(new Int32Array(numbers).buffer).swap32();
const saying = (bytes) => createServer((socket) => socket.write(bytes));

describe('a port that is not a broker fails sends at once, with no retry storm:', () => {
  it.each([
    ['HTTP', () => createHttpServer(), {}, /an HTTP server/],
    ['HTTP, with ssl', () => createHttpServer(), { ssl: true }, /does not speak TLS/],
    ['TLS', () => saying(Buffer.from('15030300020250', 'hex')), {}, /expects TLS.*ssl: true/],
    ['garbage', () => saying('-ERR unknown command\r\n'), {}, /not Kafka's protocol/],
    ['a reply of 2 GiB', () => saying(int32s(2 ** 31 - 1)), {}, /not Kafka's protocol/],
  ])('%s', async (_, server, options, pattern) => {
    const { address, sockets } = await listen(server());
    // With no deadline, only the verdict on the peer can end these calls.
    const producer = openProducer({ brokers: address, deliveryTimeoutMs: Infinity, ...options });
    const refusal = { code: 'CONNECTION_FAILED', written: 'no', message: expect.stringMatching(pattern) };
    const calls = [producer.connect(), ...Array.from({ length: 20 }, () => producer.send(record))];
    for (const error of await Promise.all(calls.map(failureOf))) expect(error).toMatchObject(refusal);
    await sleep(100);
    expect(sockets.length).toBeLessThanOrEqual(2);
  });
});

/** A one-broker cluster whose replies to `api` are bad while `fault.isOn`. */
async function faultyBroker(api, misbehave) {
  const fault = { isOn: true };
  const healthy = {
    Metadata: () => ({
      ...cluster([{ nodeId: 1, host: peer.host, port: peer.port, rack: null }]),
      topics: [topicLedBy([1])],
    }),
    Produce: () => ({
      responses: [
        {
          name: 'logs',
          partitionResponses: [
            { index: 0, errorCode: 0, baseOffset: 7, logAppendTimeMs: -1, logStartOffset: 0 },
          ],
        },
      ],
      throttleTimeMs: 0,
    }),
  };
  const answer = (call) =>
    fault.isOn ? void misbehave(call.socket, call.encode(healthy[api]())) : healthy[api]();
  const peer = await startMockPeer({ ...healthy, [api]: answer });
  return { peer, fault, producer: openProducer({ brokers: peer.address, idempotent: false }) };
}

describe.each([
  ['truncated', (socket, reply) => socket.end(reply.subarray(0, 9)), /9 bytes into a reply/],
  ['oversized', (socket) => socket.write(int32s(32 * MIB + 1)), /oversized.*limit is 33554432.*proxy/],
  ['garbage', (socket, reply) => socket.write(reply.fill(0xff, 8)), /makes no sense.*corrupting replies/],
])('a reply that is %s', (_, misbehave, pattern) => {
  const message = expect.stringMatching(pattern);

  it('fails connect() with the cause', async () => {
    const { producer } = await faultyBroker('Metadata', misbehave);
    expect(await failureOf(producer.connect())).toMatchObject({ code: 'CONNECTION_FAILED', message });
  });

  it('is never taken for an acknowledgement, and fails no record if it passes', async () => {
    const { producer, fault } = await faultyBroker('Produce', misbehave);
    const sent = producer.send(record);
    await expect.poll(() => producer.stats().lastError, { timeout: 30_000 }).toMatchObject({ message });
    expect(await failureOf(producer.flush({ timeoutMs: 10 }))).toMatchObject({ written: 'maybe', message });
    fault.isOn = false;
    expect(await sent).toMatchObject({ offset: 7 });
  });
});

it('stops reading a reply with no end', async () => {
  const chunk = Buffer.alloc(MIB, 0x7f);
  let sentMib = 0;
  async function flood(socket) {
    for (; sentMib < 256 && !socket.destroyed; sentMib++)
      await new Promise((next) => socket.write(chunk, next));
  }
  let floods = 0;
  let flooding: Promise<void>;
  const { producer } = await faultyBroker('Metadata', (socket) => {
    if (floods++ === 0) flooding = flood(socket);
  });
  expect((await failureOf(producer.connect())).message).toMatch(/oversized/);
  await flooding;
  // What the system's buffers took.
  expect(sentMib).toBeLessThan(32);
});
