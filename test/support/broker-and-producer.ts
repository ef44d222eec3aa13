import { createProducer } from 'millrace';
import { startBroker } from 'millrace/testing';
import { onTestFinished } from 'vitest';

/** An embedded broker and a producer for it, both closed when the test ends. */
export async function brokerAndProducer(producerOptions = {}, brokerOptions = {}) {
  const broker = await startBroker(brokerOptions);
  const producer = createProducer({ brokers: broker.address, ...producerOptions });
  onTestFinished(async () => {
    await producer.close({ timeoutMs: 1000 });
    await broker.close();
  });
  const values = (topic) => broker.records(topic).map(({ value }) => String(value));
  return { broker, producer, values };
}
