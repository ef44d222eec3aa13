import { createProducer } from 'millrace';
import { onTestFinished } from 'vitest';

/** A producer that is closed when the test ends, whatever state the test left it in. */
export function producerFor(kafka, options = {}) {
  const producer = createProducer({ brokers: kafka.brokers, ...options });
  onTestFinished(async () => void (await producer.close({ timeoutMs: 1000 })));
  return producer;
}
