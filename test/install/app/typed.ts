import { createProducer, type Delivery, type ProducerError } from 'millrace';
import { json } from 'millrace/serializers';
import { startBroker } from 'millrace/testing';

export async function order(): Promise<Delivery> {
  await using broker = await startBroker();
  await using producer = createProducer({ brokers: broker.address, ssl: { servername: 'kafka' } });
  const orders = producer.topic<{ id: number }>('orders', { valueSerializer: json });
  // @ts-expect-error The value has the topic's type.
  orders.tryAppend({ value: { id: 'one' } });
  // @ts-expect-error There is no such codec.
  createProducer({ brokers: 'kafka', compression: 'brotli' });
  return await orders.send({ value: { id: 1 } });
}

export const mayRetry = (error: ProducerError): boolean => error.written === 'no';
