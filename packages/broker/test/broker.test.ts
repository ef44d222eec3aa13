import { once } from 'node:events';
import { startBroker } from '@millrace/broker';
import {
  ApiVersions,
  decodeResponse,
  encodeRequest,
  KafkaError,
  kafkaErrorName,
  ListOffsets,
  Metadata,
} from '@millrace/protocol';
import { describe, expect, it } from 'vitest';
import { setUp } from './fixture';
import { batchOf, fetchFrom } from './raw-client';

async function offsetAt(client, timestamp) {
  const topics = [{ name: 'logs', partitions: [{ partitionIndex: 0, timestamp }] }];
  return (await client.ask(ListOffsets, 6, { replicaId: -1, topics })).topics[0].partitions[0].offset;
}

describe('starting', () => {
  it.each([
    [{ partition: 3 }, "no option 'partition'"],
    [null, 'takes an object'],
    [{ port: '9092' }, 'port must be'],
    [{ brokers: 0 }, 'brokers must be'],
    [{ autoCreateTopics: 'no' }, 'true or false'],
    [{ topics: 'logs' }, 'topics must be an array'],
    [{ topics: ['a b'] }, 'not a topic name'],
    [{ topics: ['a', 'a'] }, 'exists already'],
    [{ topics: { a: 100_001 } }, 'at most 100000 partitions'],
  ])('refuses %j', async (options, message) => {
    await expect(startBroker(options)).rejects.toMatchObject({
      code: 'INVALID_OPTION',
      message: expect.stringContaining(message),
    });
  });

  it('listens on loopback, and explains a port in use', async () => {
    const [host, port] = (await setUp()).broker.address.split(':');
    expect(host).toBe('127.0.0.1');
    await expect(startBroker({ port: Number(port) })).rejects.toThrow(`${port}: the port is in use`);
  });
});

it('closes, twice over, with a fetch waiting, and keeps its records', async () => {
  const { broker, client, values, warnings } = await setUp();
  await client.produce(batchOf(['a']));
  const waiting = fetchFrom(client, 1, { maxWaitMs: 3_600_000 }).catch(String);
  await Promise.all([broker.close(), broker[Symbol.asyncDispose]()]);
  expect([await waiting, values(), warnings()]).toEqual(['Error: The connection closed.', ['a'], []]);
});

it.each([
  [true, true, 'new', 'NONE'],
  [true, false, 'new', 'UNKNOWN_TOPIC_OR_PARTITION'],
  [false, true, 'new', 'UNKNOWN_TOPIC_OR_PARTITION'],
  [true, true, 'a b', 'INVALID_TOPIC_EXCEPTION'],
])(
  'with autoCreateTopics %s and a client allowing it %s, answers for "%s" with %s',
  async (autoCreateTopics, allowAutoTopicCreation, name, error) => {
    const { client } = await setUp({ autoCreateTopics, partitions: 3 });
    const { topics } = await client.ask(Metadata, 13, { topics: [{ name }], allowAutoTopicCreation });
    expect([kafkaErrorName(topics[0].errorCode), topics[0].partitions.length]).toEqual([
      error,
      error === 'NONE' ? 3 : 0,
    ]);
  },
);

it('drops the oldest batches of any topic at its cap, and says so once', async () => {
  const { broker, client, values, warnings } = await setUp({ topics: ['logs', 'other'], maxBytes: 35_000 });
  await client.produce(batchOf(['x'.repeat(10_000)]), { topic: 'other' });
  for (const letter of 'abcde') await client.produce(batchOf([letter.repeat(10_000)]));
  expect([values().map((value) => value[0]), values('other')]).toEqual([['c', 'd', 'e'], []]);
  expect(broker.stats()).toMatchObject({ appendedRecords: 6, droppedRecords: 3 });
  expect(warnings()).toEqual([expect.stringContaining('Raise maxBytes')]);
  expect(await offsetAt(client, -2)).toBe(2);
  expect((await fetchFrom(client, 1)).errorCode).toBe(KafkaError.OFFSET_OUT_OF_RANGE);
});

it('fetches from the batch that holds the offset, and one batch even beyond the limit', async () => {
  const { client } = await setUp();
  const batch = batchOf(['a', 'b']);
  for (let i = 0; i < 3; i++) await client.produce(batch);
  const { records, highWatermark } = await fetchFrom(client, 3);
  expect([records.readBigInt64BE(0), records.length, highWatermark]).toEqual([2n, 2 * batch.length, 6]);
  expect((await fetchFrom(client, 0, { partitionMaxBytes: 1 })).records).toHaveLength(batch.length);
});

it('holds an empty fetch until a record arrives', async () => {
  const { client, connect } = await setUp();
  expect((await fetchFrom(client, 0, { maxWaitMs: 1 })).records).toHaveLength(0);
  const waiting = fetchFrom(client, 0, { maxWaitMs: 3_600_000 });
  await connect().produce(batchOf(['a']));
  expect((await waiting).highWatermark).toBe(1);
});

it('finds the first offset at or after a time', async () => {
  const { client } = await setUp();
  await client.produce(batchOf(['a', { timestampDelta: 50 }], { maxTimestamp: 1050 }));
  expect(await Promise.all([-1, 1000, 1001, 1051].map((time) => offsetAt(client, time)))).toEqual([
    2, 0, 1, -1,
  ]);
});

it('tells a client that is too new which versions it has', async () => {
  const { client } = await setUp();
  const request = Buffer.concat(encodeRequest(ApiVersions, 4, 1, null, {}));
  request.writeInt16BE(99, 6);
  client.socket.removeAllListeners('data').write(request);
  const [reply] = await once(client.socket, 'data');
  expect(decodeResponse(ApiVersions, 4, reply.subarray(4))).toMatchObject({
    errorCode: KafkaError.UNSUPPORTED_VERSION,
    apiKeys: expect.arrayContaining([{ apiKey: 18, minVersion: 0, maxVersion: 4 }]),
  });
});

it.each([
  ['HTTP', Buffer.from('GET / HTTP/1.1\r\n\r\n')],
  ['an unknown API', Buffer.from('0000000a7fff000000000001ffff', 'hex')],
  ['a cut request', Buffer.from('0000000a0003000700000001ffff', 'hex')],
])('closes a connection that sends %s, and serves the others', async (_, bytes) => {
  const { client, connect, warnings } = await setUp();
  client.socket.write(bytes);
  await client.closed;
  expect(await connect().produce(batchOf(['a']))).toBe(0);
  expect(warnings()).toEqual([expect.stringContaining('could not read')]);
});
