import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { errorOf, fill, KIB, SMALL_BUFFER, setUp, setUpFull, setUpStalled } from './fixture';

const kibs = (count) => Array(count).fill({ value: KIB });

describe('a full buffer', () => {
  it('keeps waiting sends in order, copied, and ahead of tryAppend', async () => {
    const { faults, producer, logs, values, filled } = await setUpFull();
    const reused = Buffer.from('a');
    const sends = [logs.send({ value: reused }), logs.sendBatch([{ value: reused.fill('b') }])];
    reused.fill('!');
    expect(logs.tryAppend({ value: '' })).toBe(false);
    await eventually(() => expect(producer.stats().buffer.waiters).toBe(1));
    faults.resume();
    while (!logs.tryAppend({ value: 'c' })) await logs.ready();
    await Promise.all([...sends, producer.flush()]);
    expect(values().slice(filled)).toEqual(['a', 'b', 'c']);
  });

  it('keeps one order over a seeded mix of methods, sizes and partitions', async () => {
    const { broker, producer, logs } = await setUp(
      { bufferBytes: SMALL_BUFFER },
      { brokers: 2, partitions: 3 },
    );
    let seed = 1;
    const random = (below) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % below;
    };
    let count = 0;
    const next = () => ({
      value: `${count++} `.padEnd(random(50) === 0 ? 30_000 : random(600)),
      ...[{}, { key: `${random(9)}` }, { partition: random(3) }][random(3)],
    });
    const sends = [];
    while (count < 5000) {
      const method = random(8);
      if (method === 0) sends.push(logs.sendBatch([next(), next(), next()]));
      else if (method < 7) sends.push(logs.send(next()));
      else for (const message = next(); !logs.tryAppend(message); ) await logs.ready();
    }
    await Promise.all([...sends, producer.flush()]);
    const records = broker.records('logs').map(({ partition, value }) => [partition, Number(String(value))]);
    expect(new Set(records.map(([, n]) => n)).size).toBe(count);
    expect(records).toEqual(records.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]));
    await eventually(() => expect(producer.stats().buffer.usedBytes).toBe(0));
  });

  it('lets records pass those that wait for a stalled broker', async () => {
    const { faults, logs, stalled, healthy } = await setUpStalled();
    const waiting = logs.send({ value: KIB, partition: stalled.id });
    expect(await logs.sendBatch(Array(500).fill({ value: KIB, partition: healthy.id }))).toHaveLength(500);
    faults.resume();
    expect(await waiting).toMatchObject({ partition: stalled.id });
  });

  it("gives a broker its share back when its partitions' open batches lose their leader", async () => {
    const options = { bufferBytes: SMALL_BUFFER, lingerMs: 60_000, metadataMaxAgeMs: 50, onError() {} };
    const { faults, producer, logs } = await setUp(options, { topics: { logs: 1, wide: 29 } });
    const wide = producer.topic('wide');
    const [partitions] = await Promise.all([wide.partitions(), logs.partitions()]);
    // A block each, which takes the share past seven eighths of the buffer.
    for (const { id } of partitions) expect(wide.tryAppend({ value: '', partition: id })).toBe(true);
    for (const { id } of partitions) faults.moveLeader('wide', id, null);
    await eventually(async () => expect((await wide.partitions()).at(-1).leader).toBe(null));
    await eventually(() => expect(logs.tryAppend({ value: '' })).toBe(true));
  });

  it('ends every kind of wait at maxBlockMs, with nothing written', async () => {
    const { faults, producer, logs, values, filled } = await setUpFull({ maxBlockMs: 60 });
    const calls = [
      () => logs.send({ value: 'a' }),
      () => logs.sendBatch(kibs(2)),
      () => logs.appendSync({ value: 'a' }),
      () => logs.ready(),
    ];
    for (const call of calls)
      expect(await errorOf(call)).toMatchObject({ code: 'BUFFER_FULL', written: 'no' });
    faults.resume();
    await producer.flush();
    expect(values()).toHaveLength(filled);
  });

  it('refuses at once beyond maxWaitingBytes, and takes a batch whole or not at all', async () => {
    const { faults, logs, values, filled } = await setUpFull({ maxWaitingBytes: 6000 });
    const first = logs.sendBatch(kibs(3));
    expect(await errorOf(logs.sendBatch(kibs(2)))).toMatchObject({ code: 'BUFFER_FULL', written: 'no' });
    expect(await errorOf(logs.sendBatch(kibs(40)))).toMatchObject({ code: 'BATCH_TOO_LARGE', written: 'no' });
    const second = logs.send({ value: KIB });
    expect(await errorOf(logs.send({ value: KIB }))).toMatchObject({ code: 'BUFFER_FULL', written: 'no' });
    faults.resume();
    await Promise.all([first, second]);
    expect(values()).toHaveLength(filled + 4);
  });

  it('never waits with maxBlockMs 0, but sends while there is room', async () => {
    const { faults, logs } = await setUp({ bufferBytes: SMALL_BUFFER, maxBlockMs: 0, onError() {} });
    expect(await logs.sendBatch(kibs(3))).toHaveLength(3);
    faults.pause();
    fill(logs);
    for (const call of [logs.send({ value: KIB }), logs.sendBatch(kibs(1))].map(errorOf)) {
      expect(await call).toMatchObject({ code: 'BUFFER_FULL' });
    }
  });

  it('takes one batch that is far larger than the buffer', async () => {
    const { logs } = await setUp({ bufferBytes: SMALL_BUFFER });
    const sent = await logs.sendBatch(kibs(2000));
    expect(sent.map(({ offset }) => offset)).toEqual([...sent.keys()]);
  });

  it('does not charge a batch for waiting when the buffer has room', async () => {
    const { logs } = await setUp({ maxWaitingBytes: 0 });
    expect(await logs.sendBatch(Array(50_000).fill({ value: 'a' }))).toHaveLength(50_000);
  });

  it('reports missing metadata as such', async () => {
    const options = { bufferBytes: SMALL_BUFFER, maxBlockMs: 100, deliveryTimeoutMs: 1500, onError() {} };
    const { logs } = await setUp(options, { autoCreateTopics: false });
    const staged = errorOf(logs.send({ value: 'a' }));
    fill(logs);
    const expected = { code: 'METADATA_TIMEOUT', written: 'no' };
    expect(await errorOf(logs.send({ value: KIB }))).toMatchObject(expected);
    expect(await errorOf(logs.partitions())).toMatchObject(expected);
    expect(await staged).toMatchObject(expected);
  });
});

describe('deadlines', () => {
  it('withdraw a waiting record, and leave an accepted one', async () => {
    const { faults, producer, logs, values } = await setUp({ bufferBytes: SMALL_BUFFER });
    await logs.partitions();
    faults.pause();
    const accepted = errorOf(logs.send({ value: 'accepted' }, { timeoutMs: 20 }));
    const filled = fill(logs);
    const controller = new AbortController();
    const withdrawn = errorOf(logs.send({ value: 'withdrawn' }, { signal: controller.signal }));
    const behind = logs.send({ value: 'behind' });
    expect(await accepted).toMatchObject({ code: 'TIMEOUT', written: 'maybe' });
    controller.abort('enough');
    expect(await withdrawn).toMatchObject({ code: 'ABORTED', written: 'no', cause: 'enough' });
    expect(await errorOf(logs.sendBatch(kibs(2), { timeoutMs: 1 }))).toMatchObject({
      code: 'TIMEOUT',
      written: 'no',
    });
    expect(await errorOf(logs.ready({ timeoutMs: 1 }))).toMatchObject({ code: 'TIMEOUT' });
    expect(await errorOf(producer.flush({ timeoutMs: 1 }))).toMatchObject({
      code: 'TIMEOUT',
      written: 'maybe',
    });
    expect(await errorOf(() => producer.flushSync({ timeoutMs: 1 }))).toMatchObject({ code: 'TIMEOUT' });
    faults.resume();
    await behind;
    expect(values().toSpliced(1, filled)).toEqual(['accepted', 'behind']);
  });

  it('send nothing under a signal that is already aborted', async () => {
    const { producer, logs, values } = await setUp();
    const error = await errorOf(logs.send({ value: 'a' }, { signal: AbortSignal.abort() }));
    expect(error).toMatchObject({ code: 'ABORTED', written: 'no' });
    await producer.flush();
    expect(values()).toEqual([]);
  });

  it('say maybe for a batch of which a part was accepted', async () => {
    const { faults, logs } = await setUp({ bufferBytes: SMALL_BUFFER });
    await logs.partitions();
    faults.pause();
    const error = await errorOf(logs.sendBatch(kibs(200), { timeoutMs: 10 }));
    expect(error).toMatchObject({ code: 'TIMEOUT', written: 'maybe' });
  });
});
