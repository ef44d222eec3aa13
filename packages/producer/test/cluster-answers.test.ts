import { expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { KIB, setUp } from './fixture';

const noTopics = { autoCreateTopics: false };

it('names a missing topic in lastError and the log while its records still wait', async () => {
  const entries = [];
  const { broker, producer, logs } = await setUp({ logger: (entry) => entries.push(entry) }, noTopics);
  const sending = logs.send({ value: 'patient' });
  await eventually(() =>
    expect(entries).toContainEqual({ level: 'warn', message: expect.stringMatching(/"logs"/) }),
  );
  await eventually(() => expect(producer.stats().lastError?.message).toMatch(/"logs".*Create the topic/));
  broker.createTopic('logs');
  expect(await sending).toMatchObject({ offset: 0 });
});

it('ends every kind of wait for a missing topic at unknownTopicTimeoutMs, and takes the topic later', async () => {
  const never = { deliveryTimeoutMs: Infinity, maxBlockMs: Infinity };
  const { broker, producer, logs, values } = await setUp({ unknownTopicTimeoutMs: 150, ...never }, noTopics);
  const partitioned = producer.topic('logs', { partitioner: () => 0 });
  const calls = [logs.send({ value: 'accepted' }), partitioned.send({ value: 'waiting' }), logs.partitions()];
  const expected = { code: 'METADATA_TIMEOUT', written: 'no', kafkaError: 'UNKNOWN_TOPIC_OR_PARTITION' };
  for (const { reason } of await Promise.allSettled(calls)) expect(reason).toMatchObject(expected);
  broker.createTopic('logs');
  await logs.send({ value: 'later' });
  expect(values()).toEqual(['later']);
});

it("gives the broker's log start offset once a partition has acknowledged a batch", async () => {
  const { broker, logs } = await setUp({}, { partitions: 2, maxBytes: 64 * 1024 });
  expect(logs.logStartOffset(0)).toBeNull();
  await logs.send({ partition: 0, value: KIB });
  expect([0, 1, 2].map((partition) => logs.logStartOffset(partition))).toEqual([0, null, null]);
  for (let batch = 0; batch < 10; batch++) await logs.send({ partition: 0, value: KIB.repeat(20) });
  expect(logs.logStartOffset(0)).toBeGreaterThan(0);
  expect(logs.logStartOffset(0)).toBe(broker.records('logs')[0].offset);
});

it('shows the requests that a stalled broker holds, and none once it has answered', async () => {
  const { faults, producer, logs } = await setUp();
  const inFlight = () => producer.stats().brokers[0].requestsInFlight;
  await logs.send({ value: 'first' });
  faults.pause();
  const sending = logs.send({ value: 'second' });
  await eventually(() => expect(inFlight()).toBeGreaterThan(0));
  faults.resume();
  await sending;
  await eventually(() => expect(inFlight()).toBe(0));
});
