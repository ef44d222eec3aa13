import { getEventListeners } from 'node:events';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { errorOf, fill, KIB, SMALL_BUFFER, setUp } from './fixture';

const FULL = { code: 'BUFFER_FULL', written: 'no' };
const ignore = () => {};

describe('maxPendingSends', () => {
  it('makes the buffer count as full, for records that something awaits', async () => {
    const { faults, logs } = await setUp({ maxPendingSends: 4 });
    await logs.partitions();
    faults.pause();
    const sends = Array.from({ length: 4 }, () => logs.send({ value: 'a' }));
    expect(await errorOf(logs.send({ value: 'b' }))).toMatchObject({
      ...FULL,
      message: expect.stringContaining('maxPendingSends'),
    });
    expect(await errorOf(logs.sendBatch([{ value: 'b' }]))).toMatchObject(FULL);
    expect(logs.tryAppend({ value: 'c' })).toBe(true);
    expect(logs.tryAppendMany([{ value: 'b' }], 0, ignore)).toBe(0);
    expect(logs.tryAppend({ value: 'b' }, ignore)).toBe(false);
    expect(await errorOf(logs.ready({ timeoutMs: 1 }))).toMatchObject({ code: 'TIMEOUT' });
    const ready = logs.ready();
    faults.resume();
    await Promise.all([ready, ...sends]);
    expect(logs.tryAppend({ value: 'b' }, ignore)).toBe(true);
  });

  it('keeps a part from a missing topic', async () => {
    const { producer, logs } = await setUp(
      { maxPendingSends: 80 },
      { topics: ['logs'], autoCreateTopics: false },
    );
    const typo = producer.topic('typo');
    let taken = 0;
    while (typo.tryAppend({ value: '' }, ignore)) taken++;
    expect(taken).toBeGreaterThanOrEqual(70);
    expect(await logs.send({ value: 'a' })).toMatchObject({ offset: 0 });
  });

  async function setUpTenants() {
    const options = { maxPendingSends: 80, onError() {} };
    const parts = await setUp(options, { topics: ['logs', 'new'], autoCreateTopics: false });
    await parts.logs.partitions();
    return parts;
  }

  it('keeps a part from any number of missing topics, and lets a new topic in once it is found', async () => {
    const { producer, logs } = await setUpTenants();
    for (let tenant = 0; tenant < 20; tenant++) {
      const typo = producer.topic(`typo-${tenant}`);
      while (typo.tryAppend({ value: '' }, ignore));
    }
    expect(await logs.send({ value: 'a' })).toMatchObject({ offset: 0 });
    const fresh = producer.topic('new');
    expect(fresh.tryAppend({ value: 'b' }, ignore)).toBe(false);
    await fresh.ready();
    expect(await fresh.send({ value: 'b' })).toMatchObject({ offset: 0 });
  });

  it('keeps a part from one large sendBatch to a missing topic', async () => {
    const { producer, logs } = await setUpTenants();
    const typo = producer.topic('typo');
    typo.tryAppend({ value: '' });
    await eventually(() => expect(producer.stats().lastError?.message).toMatch('typo'));
    const refused = errorOf(typo.sendBatch(Array(100).fill({ value: '' })));
    expect(await logs.send({ value: 'a' })).toMatchObject({ offset: 0 });
    expect(await refused).toMatchObject(FULL);
  });
});

it('keeps room for a healthy broker although large records wait for two stalled ones', async () => {
  const { faults, logs } = await setUp(
    { bufferBytes: 8 * SMALL_BUFFER, onError() {} },
    { brokers: 3, partitions: 3 },
  );
  const [healthy, ...stalled] = await logs.partitions();
  for (const { id, leader } of stalled) {
    await logs.send({ value: '', partition: id });
    faults.pause(leader);
  }
  // Each takes a sixteenth of the buffer, so the last that a quota admits could take all that is free.
  const value = 'x'.repeat(SMALL_BUFFER / 2 - 100);
  for (const { id } of stalled) while (logs.tryAppend({ value, partition: id }));
  expect(logs.tryAppend({ value: KIB, partition: healthy.id })).toBe(true);
});

it('adds one listener to a signal that many calls share, and ends them all by it', async () => {
  const { faults, producer, logs } = await setUp();
  const controller = new AbortController();
  const { signal } = controller;
  const sendMany = () => Array.from({ length: 100 }, () => logs.send({ value: '' }, { signal }));
  await Promise.all(sendMany());
  expect(getEventListeners(signal, 'abort')).toHaveLength(0);
  faults.pause();
  const calls = [...sendMany(), producer.flush({ signal })];
  expect(getEventListeners(signal, 'abort')).toHaveLength(1);
  controller.abort();
  for (const error of await Promise.all(calls.map(errorOf))) expect(error.code).toBe('ABORTED');
  expect(getEventListeners(signal, 'abort')).toHaveLength(0);
});

describe("a topic's waiting sends", () => {
  /** A missing topic has used up the allowance for waiting sends. */
  async function setUpCrowded() {
    const options = { bufferBytes: 4 * SMALL_BUFFER, maxWaitingBytes: 100_000, onError() {} };
    const parts = await setUp(options, { topics: ['logs'], autoCreateTopics: false });
    const typo = parts.producer.topic('typo');
    const errors = [];
    await parts.logs.partitions();
    while (errors.length === 0)
      await Promise.race([
        typo.send({ value: KIB }).catch((error) => errors.push(error)),
        new Promise(setImmediate),
      ]);
    return { ...parts, errors };
  }

  it("do not keep another topic's batch out of a buffer that has room", async () => {
    const { logs } = await setUpCrowded();
    expect(await logs.sendBatch(Array(5).fill({ value: KIB }))).toHaveLength(5);
  });

  it('give way, if the topic is missing, to those of a healthy one', async () => {
    const { logs, errors } = await setUpCrowded();
    await eventually(async () => {
      fill(logs);
      await logs.sendBatch(Array(20).fill({ value: KIB }));
      expect(errors.at(-1)).toMatchObject({ ...FULL, message: expect.stringMatching(/"typo" is missing/) });
    });
  });
});

it('withdraws a batch that waits for many partitions without trying them all for each', async () => {
  const { faults, producer, logs } = await setUp(
    { bufferBytes: SMALL_BUFFER, onError() {} },
    { topics: { logs: 1, wide: 500 } },
  );
  const wide = producer.topic('wide');
  await Promise.all([wide.partitions(), logs.partitions()]);
  faults.pause();
  fill(logs);
  const before = producer.stats().locks.acquisitions;
  const messages = Array.from({ length: 500 }, (_, partition) => ({ partition, value: '' }));
  expect((await errorOf(wide.sendBatch(messages, { timeoutMs: 0 }))).code).toBe('TIMEOUT');
  const singles = messages.map((message) => errorOf(wide.send(message, { timeoutMs: 0 })));
  for (const error of await Promise.all(singles)) expect(error.code).toBe('TIMEOUT');
  expect(producer.stats().locks.acquisitions - before).toBeLessThan(5 * messages.length);
});

it('keeps records whose timestamps are years apart in one batch', async () => {
  const { broker, producer, logs } = await setUp({ lingerMs: 60_000 });
  await logs.partitions();
  const timestamps = Array.from({ length: 100 }, (_, n) => 1e12 + ((n * 37) % 100) * 1e10);
  for (const timestamp of timestamps) logs.tryAppend({ value: '', timestamp });
  await producer.flush();
  expect(broker.records('logs').map(({ timestamp }) => timestamp)).toEqual(timestamps);
  expect(producer.stats().batches.delivered).toBe(1);
});
