import { expect, it } from 'vitest';
import { expectWholePool, setUp, TOPIC } from '../kills/support';
import { eventually } from '../support/eventually';

const MIB = 1024 * 1024;
/** More than the kernel buffers for one connection, so the socket must keep the rest. */
const BATCH_BYTES = 24 * MIB;

it('keeps the bytes of an expired batch for as long as the socket holds them', async () => {
  const sizes = { bufferBytes: 64 * MIB, maxRequestBytes: BATCH_BYTES + MIB };
  const { broker, producer } = await setUp(
    { ...sizes, deliveryTimeoutMs: 1500, requestTimeoutMs: 120_000 },
    { maxMessageBytes: 2 * BATCH_BYTES },
  );
  const topic = producer.topic(TOPIC);
  await eventually(() => topic.send({ value: 'opens the connection', partition: 1 }));
  broker.faults.pause();
  const value = Buffer.alloc(BATCH_BYTES, 'expired');
  await expect(topic.send({ value, partition: 0 })).rejects.toMatchObject({
    code: 'DELIVERY_TIMEOUT',
    written: 'maybe',
  });
  expect(producer.stats().buffer.usedBytes).toBeGreaterThan(BATCH_BYTES);

  // The pool hands out its lowest free blocks, so this would overwrite the batch if they had been freed.
  const later = topic.send({ value: Buffer.alloc(BATCH_BYTES, 'later'), partition: 1 }).catch(() => {});
  broker.faults.resume();
  await eventually(() => expect(broker.stats().appendedRecords).toBeGreaterThan(1));
  await later;
  const stored = broker.records(TOPIC).filter(({ partition }) => partition === 0);
  expect(stored.map((record) => record.value.equals(value))).toEqual([true]);
  await expectWholePool(producer);
});
