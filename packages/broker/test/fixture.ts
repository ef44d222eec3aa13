import { startBroker } from '@millrace/broker';
import { onTestFinished, vi } from 'vitest';
import { rawClient } from './raw-client';

/** A broker with the topic `logs` and a client of its first node, both for the length of one test. */
export async function setUp(options = {}) {
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const broker = await startBroker({ topics: ['logs'], ...options });
  onTestFinished(async () => {
    await broker.close();
    warning.mockRestore();
  });
  const connect = (node = 1) => rawClient(broker.address.split(',')[node - 1]);
  return {
    broker,
    faults: broker.faults,
    connect,
    client: connect(),
    values: (topic = 'logs') => broker.records(topic).map(({ value }) => String(value)),
    warnings: () => warning.mock.calls.map(([message]) => String(message)),
  };
}
