import { KafkaError, Metadata, Produce } from '@millrace/protocol';
import { expect, it } from 'vitest';
import { setUp } from './fixture';
import { batchOf, produceRequest } from './raw-client';

const describeLogs = async (client) =>
  (await client.ask(Metadata, 13, { topics: [{ name: 'logs' }] })).topics[0];

it('pauses one node while the others serve, and loses nothing', async () => {
  const { client, connect, faults, values } = await setUp({ brokers: 2, partitions: 2 });
  faults.pause(1);
  const held = client.produce(batchOf(['held']));
  for (const value of ['a', 'b']) await connect(2).produce(batchOf([value]), { partition: 1 });
  expect(values()).toEqual(['a', 'b']);
  faults.resume(1);
  expect(await held).toBe(0);
});

it('cuts connections, forgets what they had not been served, and accepts new ones', async () => {
  const { broker, client, connect, faults, values, warnings } = await setUp();
  await describeLogs(client);
  faults.pause();
  const held = client.produce(batchOf(['lost']));
  faults.disconnect();
  expect(broker.stats().connections).toBe(0);
  await expect(held).rejects.toThrow('closed');
  faults.clear();
  await connect().produce(batchOf(['new']));
  expect([values(), warnings()]).toEqual([['new'], []]);
});

it('fails the chosen batches in order, before or after the append', async () => {
  const { client, faults, values } = await setUp({ topics: { logs: 2, other: 1 } });
  faults.failProduce({ topic: 'logs', partition: 0, error: 'NOT_ENOUGH_REPLICAS', times: 2 });
  faults.failProduce({ topic: 'logs', partition: 0, error: 7, afterAppend: true });
  expect(await client.produce(batchOf(['x']), { topic: 'other' })).toBe(0);
  expect(await client.produce(batchOf(['y']), { partition: 1 })).toBe(0);
  expect(await Promise.all(['a', 'b', 'c', 'd'].map((value) => client.produce(batchOf([value]))))).toEqual([
    'NOT_ENOUGH_REPLICAS',
    'NOT_ENOUGH_REPLICAS',
    'REQUEST_TIMED_OUT',
    1,
  ]);
  expect(values()).toEqual(['c', 'd', 'y']);
});

it('keeps an endless fault until it is cleared', async () => {
  const { client, faults } = await setUp();
  faults.failProduce({ error: 'KAFKA_STORAGE_ERROR', times: Infinity });
  for (let i = 0; i < 3; i++) expect(await client.produce(batchOf(['a']))).toBe('KAFKA_STORAGE_ERROR');
  faults.clear();
  expect(await client.produce(batchOf(['a']))).toBe(0);
});

it('drops a reply by cutting the connection', async () => {
  const { client, connect, faults } = await setUp();
  faults.dropReplies({ topic: 'logs' });
  await expect(client.produce(batchOf(['a']))).rejects.toThrow('closed');
  expect(await connect().produce(batchOf(['b']))).toBe(1);
});

it('drops a reply silently, and ignores that connection from then on', async () => {
  const { client, connect, faults, values } = await setUp();
  faults.dropReplies({ silently: true });
  const outcomes = Promise.allSettled(['a', 'ignored'].map((value) => client.produce(batchOf([value]))));
  await expect.poll(values, { timeout: 30_000 }).toEqual(['a']);
  expect(await connect().produce(batchOf(['b']))).toBe(1);
  expect(client.socket.destroyed).toBe(false);
  client.socket.end();
  expect((await outcomes).map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect(values()).toEqual(['a', 'b']);
});

it('throttles by replying at once and then muting the connection', async () => {
  const { client, connect, faults, values } = await setUp();
  faults.throttle(3_600_000);
  expect((await client.ask(Produce, 12, produceRequest(batchOf(['a'])))).throttleTimeMs).toBe(3_600_000);
  client.tell(Produce, 12, produceRequest(batchOf(['muted'])));
  await connect().produce(batchOf(['b']));
  expect(values()).toEqual(['a', 'b']);
});

it('moves a leader, and hints at the new one', async () => {
  const { broker, client, connect, faults } = await setUp({ brokers: 2 });
  await client.produce(batchOf(['a']));
  faults.moveLeader('logs', 0, 2);
  const { responses, nodeEndpoints } = await client.ask(Produce, 12, produceRequest(batchOf(['b'])));
  expect(responses[0].partitionResponses).toMatchObject([
    { errorCode: KafkaError.NOT_LEADER_OR_FOLLOWER, currentLeader: { leaderId: 2, leaderEpoch: 1 } },
  ]);
  expect(nodeEndpoints.map(({ host, port }) => `${host}:${port}`)).toEqual([broker.address.split(',')[1]]);
  expect(await connect(2).produce(batchOf(['b']))).toBe(1);
  faults.moveLeader('logs', 0, null);
  expect((await describeLogs(client)).partitions).toMatchObject([
    { errorCode: KafkaError.LEADER_NOT_AVAILABLE, leaderId: -1 },
  ]);
});

it('deletes a topic and frees its memory; one made again has a new id', async () => {
  const { broker, client, faults, values } = await setUp({ topics: ['logs', 'other'] });
  const { topicId } = await describeLogs(client);
  await client.produce(batchOf(['kept']), { topic: 'other' });
  const { storedBytes } = broker.stats();
  expect(await client.produce(batchOf(['a']), { version: 13, topicId })).toBe(0);
  faults.deleteTopic('logs');
  expect(broker.stats().storedBytes).toBe(storedBytes);
  broker.createTopic('logs');
  expect(await client.produce(batchOf(['a']), { version: 13, topicId })).toBe('UNKNOWN_TOPIC_ID');
  expect([values(), values('other')]).toEqual([[], ['kept']]);
});

it('adds partitions, spread over the nodes', async () => {
  const { client, faults } = await setUp({ brokers: 2 });
  faults.addPartitions('logs', 2);
  expect((await describeLogs(client)).partitions.map(({ leaderId }) => leaderId)).toEqual([1, 2, 1]);
});

it('refuses a fault that makes no sense', async () => {
  const { faults } = await setUp();
  expect(() => faults.pause(0)).toThrow('node must be a whole number from 1 to 1, not 0');
  for (const error of ['NOPE', 'constructor', 'NONE', 0, undefined]) {
    expect(() => faults.failProduce({ error })).toThrow("Kafka's name or number");
  }
  expect(() => faults.failProduce({ error: 7, count: 2 })).toThrow("no option 'count'");
  expect(() => faults.dropReplies({ times: 0 })).toThrow('times must be');
  expect(() => faults.moveLeader('logs', 1, 1)).toThrow('partition must be');
  expect(() => faults.deleteTopic('absent')).toThrow("no topic 'absent'");
});
