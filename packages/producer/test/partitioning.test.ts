import { attach } from 'millrace';
import { describe, expect, it } from 'vitest';
import { eventually } from '../../../test/support/eventually';
import { errorOf, KIB, setUp, setUpStalled } from './fixture';

const partitionsOf = (deliveries) => deliveries.map(({ partition }) => partition);

describe('partitioning', () => {
  it.each(['murmur2', 'crc32'])(
    '%s places a key alike before and after the metadata',
    async (partitioner) => {
      const { logs } = await setUp({ partitioner }, { partitions: 7 });
      const messages = Array.from({ length: 200 }, (_, n) => ({ key: `ключ ${n}`, value: '' }));
      const staged = partitionsOf(await logs.sendBatch(messages));
      expect(partitionsOf(await logs.sendBatch(messages))).toEqual(staged);
      expect(new Set(staged).size).toBe(7);
    },
  );

  it('keeps keyless records together, and spreads them evenly over time', async () => {
    const { logs } = await setUp({ batchBytes: 16_384 }, { partitions: 4 });
    await logs.partitions();
    const placed = [];
    for (let round = 0; round < 40; round++) {
      placed.push(...partitionsOf(await logs.sendBatch(Array(10).fill({ value: KIB }))));
    }
    expect(placed.filter((partition, n) => partition !== placed[n - 1]).length).toBeLessThan(60);
    for (const id of [0, 1, 2, 3]) expect(placed.filter((one) => one === id).length).toBeGreaterThan(60);
  });

  it('steers keyless records round a broker that has stalled', async () => {
    const { logs, healthy } = await setUpStalled();
    const sent = await Promise.all(Array.from({ length: 500 }, () => logs.send({ value: KIB })));
    expect(new Set(partitionsOf(sent))).toEqual(new Set([healthy.id]));
  });

  it('gives a function the record as it was sent, although it had to wait for metadata', async () => {
    const seen = [];
    const partitioner = ({ topic, key, message, partitions }) => {
      seen.push([topic, String(key), String(message.key), partitions.length]);
      return Number(String(key));
    };
    const { logs } = await setUp({ partitioner }, { partitions: 3 });
    const key = Buffer.from('2');
    const first = logs.send({ key, value: 'a' });
    key.write('1');
    const sent = await Promise.all([first, logs.send({ value: 'b', partition: 2 })]);
    expect(sent).toMatchObject([
      { partition: 2, offset: 0 },
      { partition: 2, offset: 1 },
    ]);
    expect(await logs.send({ key, value: 'c' })).toMatchObject({ partition: 1 });
    expect(seen).toEqual([
      ['logs', '2', '2', 3],
      ['logs', '1', '1', 3],
    ]);
    expect(await errorOf(logs.send({ key: '3', value: '' }))).toMatchObject({ code: 'INVALID_PARTITION' });
  });

  it('makes tryAppend wait for the metadata that a function needs', async () => {
    const { producer, broker, logs } = await setUp({ partitioner: () => 1 }, { partitions: 3 });
    expect(logs.tryAppend({ value: 'a' })).toBe(false);
    await logs.ready();
    expect(logs.tryAppend({ value: 'a' })).toBe(true);
    await producer.flush();
    expect(broker.records('logs')).toMatchObject([{ partition: 1 }]);
  });

  it("does not hash in place of the creator's function", async () => {
    const { producer } = await setUp({ partitioner: () => 1 }, { partitions: 3 });
    const other = await attach(producer.handle);
    const error = await errorOf(other.send({ topic: 'logs', key: 'a', value: '' }));
    expect(error.message).toMatch(/Pass it to attach/);
  });

  it('finds a partition that was added', async () => {
    const { faults, logs } = await setUp();
    await logs.partitions();
    faults.addPartitions('logs', 1);
    expect(await logs.send({ value: '', partition: 1 })).toMatchObject({ partition: 1 });
    faults.addPartitions('logs', 1);
    await eventually(() => expect(logs.tryAppend({ value: '', partition: 2 }, () => {})).toBe(true));
    expect(await logs.partitions()).toEqual(
      [0, 1, 2].map((id) => ({ id, leader: 1, replicas: [1], inSyncReplicas: [1] })),
    );
  });
});
