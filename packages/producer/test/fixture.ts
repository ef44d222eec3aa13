import { createProducer } from 'millrace';
import { startBroker } from 'millrace/testing';
import { onTestFinished, vi } from 'vitest';

export const SMALL_BUFFER = 64 * 1024;
export const KIB = 'x'.repeat(1024);

/** A producer and its embedded broker, for the length of one test. */
export async function setUp(options = {}, brokerOptions = {}) {
  const broker = await startBroker(brokerOptions);
  const producer = createProducer({ brokers: broker.address, ...options });
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(async () => {
    await producer.close({ timeoutMs: 0 });
    await broker.close();
    warning.mockRestore();
  });
  return {
    broker,
    faults: broker.faults,
    producer,
    logs: producer.topic('logs'),
    values: (topic = 'logs') => broker.records(topic).map(({ value }) => value && String(value)),
    warnings: () => warning.mock.calls.map(([message]) => String(message)),
  };
}

/** The same, with the broker paused and the buffer filled. `filled` records are in it. */
export async function setUpFull(options = {}, brokerOptions = {}) {
  const parts = await setUp({ bufferBytes: SMALL_BUFFER, ...options }, brokerOptions);
  await parts.logs.partitions();
  parts.faults.pause();
  return { ...parts, filled: fill(parts.logs) };
}

/** Two brokers with a partition each. One is paused, and has filled its share of the buffer. */
export async function setUpStalled() {
  const parts = await setUp({ bufferBytes: 4 * SMALL_BUFFER, onError() {} }, { brokers: 2, partitions: 2 });
  const [stalled, healthy] = await parts.logs.partitions();
  await parts.logs.send({ value: '', partition: healthy.id });
  parts.faults.pause(stalled.leader);
  fill(parts.logs, { partition: stalled.id });
  return { ...parts, stalled, healthy };
}

/** Ends with records of one byte, so that nothing at all fits afterwards. */
export function fill(topic, fields = {}) {
  let count = 0;
  while (topic.tryAppend({ value: KIB, ...fields })) count++;
  while (topic.tryAppend({ value: '', ...fields })) count++;
  return count;
}

/** The error of a call that must fail, whether it throws or rejects. */
export async function errorOf(call) {
  try {
    await (typeof call === 'function' ? call() : call);
  } catch (error) {
    return error;
  }
  throw new Error('The call succeeded.');
}
