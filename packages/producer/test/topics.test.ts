import {
  Arena,
  CROWDED_FRACTION,
  Locker,
  MAX_THREADS,
  MAX_TOPICS,
  TopicRegistry,
} from '@millrace/shared-memory';
import { describe, expect, it, vi } from 'vitest';
import { WakeReason, wakeSender } from '../../../shared-memory/src/drain/wake-up';
import { Control } from '../../../shared-memory/src/layout';
import { eventually } from '../../../test/support/eventually';
import { errorOf, fill, KIB, SMALL_BUFFER, setUp, setUpStalled } from './fixture';

const MIB = 1024 * 1024;
const NO_AUTO_CREATION = { allowAutoTopicCreation: false, onError() {} };
const topicStats = (producer, name) =>
  producer.stats({ topics: true }).topics.find((topic) => topic.name === name);

describe('a topic whose metadata has not come', () => {
  it('takes as many records as one in use', async () => {
    const counts = [];
    for (const isInUse of [true, false]) {
      const { faults, logs } = await setUp({ bufferBytes: MIB, onError() {} }, { partitions: 1 });
      if (isInUse) await logs.partitions();
      faults.pause();
      let count = 0;
      while (logs.tryAppend({ value: 'ten bytes.' })) count++;
      counts.push(count);
    }
    expect(counts[1]).toBeGreaterThan(0.9 * counts[0]);
  });

  it('stops at a quarter of the buffer once it is known to be missing, and leaves new topics their room', async () => {
    const { producer, faults, logs, values } = await setUp(
      { bufferBytes: MIB, ...NO_AUTO_CREATION },
      { autoCreateTopics: false, topics: { logs: 1 } },
    );
    const typo = producer.topic('lgos');
    typo.tryAppend({ value: 'first' });
    await eventually(() => expect(topicStats(producer, 'lgos').lastError?.message).toContain('lgos'));
    fill(typo);
    expect(producer.stats().buffer.usedBytes).toBeLessThan(0.3 * MIB);
    faults.pause();
    const accepted = fill(logs);
    expect(producer.stats().buffer.usedBytes).toBeGreaterThan(0.85 * MIB);
    faults.resume();
    await eventually(() => expect(values()).toHaveLength(accepted));
  });

  it('leaves room for another new topic, even before the cluster has answered', async () => {
    const { producer, faults, logs } = await setUp({ bufferBytes: MIB, onError() {} });
    faults.pause();
    fill(producer.topic('lgos'));
    expect(fill(logs)).toBeGreaterThan(40);
  });

  it('gives its staged records to their partitions in order, in one batch for each', async () => {
    const partitions = 50;
    const { producer, broker, faults, logs } = await setUp({ batchBytes: 8192 }, { partitions });
    faults.pause();
    const messages = Array.from({ length: 5000 }, (_, n) => ({
      key: `key-${n % 1000}`,
      value: String(n),
      timestamp: 1e12 + (n % 7) * 1e10,
    }));
    const sends = messages.map((message, n) => (n % 3 === 0 ? logs.send(message) : logs.tryAppend(message)));
    faults.resume();
    const deliveries = await Promise.all(sends);
    await producer.flush();
    expect(producer.stats().batches.delivered).toBe(partitions);
    await logs.sendBatch(messages);
    const records = broker.records('logs');
    for (let partition = 0; partition < partitions; partition++) {
      const stored = records.filter((record) => record.partition === partition);
      const contents = stored.map(({ key, value, timestamp }) => `${key} ${value} ${timestamp}`);
      expect(contents.slice(0, stored.length / 2)).toEqual(contents.slice(stored.length / 2));
      for (const { value, offset } of stored.slice(0, stored.length / 2)) {
        if (value % 3 === 0) expect(deliveries[value]).toMatchObject({ partition, offset });
      }
    }
    await eventually(() => expect(producer.stats().buffer.usedBytes).toBe(0));
  });
});

it('a record too large for the room that a stalled broker leaves holds up no other', async () => {
  const { producer, logs, stalled, healthy } = await setUpStalled();
  logs.send({ partition: stalled.id, value: KIB }).catch(() => {});
  const stop = new AbortController();
  const large = errorOf(
    logs.send({ partition: healthy.id, value: Buffer.alloc(SMALL_BUFFER) }, { signal: stop.signal }),
  );
  await producer.send({ topic: 'other', partition: healthy.id, value: 'beside it' });
  stop.abort();
  expect(await large).toMatchObject({ code: 'ABORTED', written: 'no' });
  await logs.send({ partition: healthy.id, value: 'after it' });
});

it.each([100, 250])(
  'with a partition for each 1,400 bytes, half of a stalled buffer holds records of %i bytes',
  async (bytes) => {
    const bufferBytes = 2 * MIB;
    const { faults, logs } = await setUp({ bufferBytes, onError() {} }, { partitions: 1500 });
    await logs.partitions();
    faults.pause();
    const value = Buffer.alloc(bytes);
    let count = 0;
    while (logs.tryAppend({ key: String(count), value })) count++;
    expect(count * bytes).toBeGreaterThan(bufferBytes / 2);
  },
);

describe('idle topics', () => {
  /**
   * Crowds the table with names that have no records, as a thread of its own would. The sender passes over a topic
   * while the table is locked, so it is told only after the last name.
   */
  function useNames(producer) {
    const arena = new Arena(producer.handle.millrace.buffer);
    const registry = new TopicRegistry(arena, new Locker(arena, MAX_THREADS));
    for (let n = 0; registry.register(`tenant-${n}`).index < CROWDED_FRACTION * MAX_TOPICS - 1; n++);
    Atomics.store(arena.words, Control.topicsCrowded, 1);
    wakeSender(arena.words, WakeReason.urgent);
  }

  /** The first name is released only after the topics that were used before it. */
  const untilReleased = (producer) =>
    vi.waitFor(() => expect(topicStats(producer, 'tenant-0')).toBeUndefined(), {
      timeout: 30_000,
      interval: 200,
    });

  it('are looked for as soon as a thread has crowded the table', async () => {
    const { producer } = await setUp(NO_AUTO_CREATION);
    const arena = new Arena(producer.handle.millrace.buffer);
    const registry = new TopicRegistry(arena, new Locker(arena, MAX_THREADS));
    const stores = vi.spyOn(Atomics, 'store');
    const timesFlagged = () =>
      stores.mock.calls.filter(([view, at]) => view === arena.words && at === Control.topicsCrowded).length;
    try {
      for (let n = 0; registry.register(`tenant-${n}`).index < CROWDED_FRACTION * MAX_TOPICS - 1; n++);
      expect(timesFlagged()).toBe(0);
      registry.register('one-more');
      expect(timesFlagged()).toBe(1);
    } finally {
      stores.mockRestore();
    }
  });

  it('make way for new ones, and one that the program kept goes on where it was', async () => {
    const { producer, logs, values } = await setUp(NO_AUTO_CREATION, { topics: { logs: 1, late: 1 } });
    await logs.send({ value: 'before' });
    useNames(producer);
    await untilReleased(producer);
    await producer.send({ topic: 'late', value: 'new' });
    expect(topicStats(producer, 'logs')).toBeUndefined();
    expect(await logs.send({ value: 'after' })).toMatchObject({ offset: 1 });
    expect(await logs.partitions()).toHaveLength(1);
    expect([values(), values('late')]).toEqual([['before', 'after'], ['new']]);
  });

  it('keep their order if they are released while sends wait for room', async () => {
    const { producer, faults, logs, values } = await setUp({ bufferBytes: SMALL_BUFFER }, { partitions: 1 });
    const other = producer.topic('other');
    await Promise.all([logs.partitions(), other.partitions()]);
    faults.pause();
    fill(other);
    const first = logs.send({ partition: 0, value: 'first' });
    useNames(producer);
    await untilReleased(producer);
    const second = logs.send({ partition: 0, value: 'second' });
    faults.resume();
    await Promise.all([first, second]);
    expect(values()).toEqual(['first', 'second']);
  });

  it('are all that make way: a topic beyond the limit of those in use is refused', async () => {
    const { producer, faults } = await setUp(NO_AUTO_CREATION);
    faults.pause();
    for (let n = 0; n < MAX_TOPICS; n++) producer.topic(`tenant-${n}`).tryAppend({ value: '' });
    const error = await errorOf(producer.send({ topic: 'late', value: '' }));
    expect(error).toMatchObject({ code: 'LIMIT_EXCEEDED', written: 'no' });
    expect(producer.stats().records.pending).toBe(MAX_TOPICS);
  });
});

describe('stats({ topics: true })', () => {
  it('follows each topic from pending to its outcomes', async () => {
    const { producer, faults, logs } = await setUp({ onError() {} }, { partitions: 2 });
    expect(producer.stats().topics).toBeUndefined();
    await logs.send({ value: 'first' });
    faults.failProduce({ topic: 'denied', error: 'TOPIC_AUTHORIZATION_FAILED' });
    await errorOf(producer.send({ topic: 'denied', value: 'x' }));
    faults.pause();
    for (const partition of [0, 1, 1]) logs.tryAppend({ partition, value: KIB });
    producer.topic('staged').tryAppend({ value: KIB });
    for (const name of ['logs', 'staged'])
      await eventually(() => expect(topicStats(producer, name).oldestRecordAgeMs).toBeGreaterThan(20));
    expect(topicStats(producer, 'logs')).toMatchObject({
      records: { pending: 3, delivered: 1 },
      lastError: null,
    });
    expect(topicStats(producer, 'logs').pendingBytes / KIB.length).toBeCloseTo(3, 0);
    expect(topicStats(producer, 'staged').records.pending).toBe(1);
    faults.resume();
    await producer.flush();
    const idle = { pendingBytes: 0, oldestRecordAgeMs: 0 };
    const none = { pending: 0, delivered: 0, failed: 0, unknown: 0 };
    expect(producer.stats({ topics: true }).topics).toMatchObject([
      { name: 'logs', records: { ...none, delivered: 4 }, ...idle },
      { name: 'denied', records: { ...none, failed: 1 }, ...idle, lastError: { code: 'BROKER_ERROR' } },
      { name: 'staged', records: { ...none, delivered: 1 }, ...idle },
    ]);
  });

  it('names an option that it does not take', async () => {
    const { producer } = await setUp();
    expect(() => producer.stats({ topic: true })).toThrow(/Did you mean topics/);
  });
});
