import { startBroker } from '@millrace/broker';
import { createProducer } from 'millrace';
import { expect, it, onTestFinished, vi } from 'vitest';
import { BrokerNode } from '../packages/broker/src/node';

/** Three brokers, each in a rack of its own, and a producer in one of them or none. */
async function setUp(rack) {
  const { listen } = BrokerNode.prototype;
  const spy = vi.spyOn(BrokerNode.prototype, 'listen').mockImplementation(function (...args) {
    this.endpoint.rack = `rack-${this.id}`;
    return listen.apply(this, args);
  });
  const broker = await startBroker({ brokers: 3, topics: { t: 6 } });
  spy.mockRestore();
  const producer = createProducer({ brokers: broker.address, rack, batchBytes: 4096 });
  onTestFinished(async () => {
    await producer.close({ timeoutMs: 0 });
    await broker.close();
  });
  const topic = producer.topic('t');
  /** Resolves to the partitions that the records went to. */
  async function send(keyOf = () => undefined) {
    const used = new Set();
    for (let call = 0; call < 20; call++) {
      const records = Array.from({ length: 30 }, (_, index) => ({
        key: keyOf(index),
        value: 'x'.repeat(100),
      }));
      for (const { partition } of await topic.sendBatch(records)) used.add(partition);
    }
    return [...used].sort();
  }
  return { broker, topic, send };
}

it("sends keyless records to the partitions led in the producer's rack, and follows a leader that moves", async () => {
  const { broker, topic, send } = await setUp('rack-2');
  expect(await send()).toEqual([1, 4]);
  broker.faults.moveLeader('t', 1, 3);
  broker.faults.moveLeader('t', 5, 2);
  await topic.partitions();
  // The thread first finishes its stay on the partition that it had chosen.
  await send();
  expect(await send()).toEqual([4, 5]);
});

it('leaves keyed records where their keys put them', async () => {
  const { send } = await setUp('rack-2');
  expect(await send(String)).toEqual([0, 1, 2, 3, 4, 5]);
});

it('uses every partition if none is led in the rack', async () => {
  const { send } = await setUp('elsewhere');
  expect(await send()).toEqual([0, 1, 2, 3, 4, 5]);
});
