import { isMainThread } from 'node:worker_threads';
import { createProducer } from 'millrace';
import { Kafka } from 'millrace/kafkajs';
import { poolProducer, withProducer } from 'millrace/piscina';
import pino from 'pino';
import { Piscina } from 'piscina';

export default async (topic) => void (await (await poolProducer()).send({ topic, value: 'piscina' }));

if (isMainThread) {
  const [brokers, topic] = process.argv.slice(2);
  const producer = createProducer({ brokers });
  const pool = new Piscina(withProducer(producer, { filename: import.meta.url, maxThreads: 1 }));
  await pool.run(topic);
  await pool.destroy();
  await producer.close();

  const likeKafkaJs = new Kafka({ brokers: [brokers] }).producer();
  await likeKafkaJs.connect();
  await likeKafkaJs.send({ topic, messages: [{ value: 'kafkajs' }] });
  await likeKafkaJs.disconnect();

  const transport = { target: 'millrace/pino', options: { topic, producer: { brokers } } };
  pino({ transport, base: null, timestamp: false }).info('pino');
}
