import { once } from 'node:events';
import { createProducer } from 'millrace';
import { Kafka } from 'millrace/kafkajs';
import { Mutex } from 'millrace/lock';
import { destination } from 'millrace/pino';
import { msgpack } from 'millrace/serializers';
import { createWriteStream } from 'millrace/stream';
import { startBroker } from 'millrace/testing';

async function main(topic) {
  const broker = await startBroker({ partitions: 1 });
  const producer = createProducer({ brokers: broker.address, compression: 'gzip' });
  destination(producer, { topic }).write('line\n');
  const stream = createWriteStream(producer.topic(topic, { valueSerializer: msgpack }));
  // In MessagePack a small number is the one byte of that value: "A".
  await once(stream.end({ value: 65 }), 'finish');
  await producer.close();

  const likeKafkaJs = new Kafka({ brokers: [broker.address] }).producer();
  await likeKafkaJs.connect();
  await likeKafkaJs.send({ topic, messages: [{ value: `locked: ${new Mutex().tryLock()}` }] });
  await likeKafkaJs.disconnect();
  console.log(JSON.stringify(broker.records(topic).map(({ value }) => String(value))));
  await broker.close();
}

main('bundled');
