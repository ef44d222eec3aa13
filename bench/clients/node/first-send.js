// The smallest program that sends one record with each Node client. It prints a line at the acknowledgement.
// It shares no code with the drivers, because whatever it loaded would count as the client's start.
import { createRequire } from 'node:module';

const [client, entry, broker, topic, value] = process.argv.slice(2);
const require = createRequire(import.meta.url);
const message = { key: 'customer-1', value, headers: { 'trace-id': '4bf92f3577b34da6a3ce929d0e0e4736' } };

const programs = {
  async millrace() {
    const { createProducer } = await import(entry);
    await createProducer({ brokers: broker }).send({ topic, ...message });
  },
  async kafkajs() {
    const { Kafka, Partitioners, logLevel } = require(entry);
    const kafka = new Kafka({ brokers: [broker], logLevel: logLevel.ERROR });
    const producer = kafka.producer({ idempotent: true, createPartitioner: Partitioners.DefaultPartitioner });
    await producer.connect();
    await producer.send({ topic, messages: [message] });
  },
  async platformatic() {
    const { Producer, stringSerializers: serializers } = await import(entry);
    const producer = new Producer({
      clientId: 'bench',
      bootstrapBrokers: [broker],
      idempotent: true,
      serializers,
    });
    await producer.send({ messages: [{ topic, ...message }] });
  },
  async confluent() {
    const { Kafka } = require(entry).KafkaJS;
    const producer = new Kafka().producer({
      'bootstrap.servers': broker,
      'enable.idempotence': true,
      'linger.ms': 0,
      log_level: 3,
    });
    await producer.connect();
    await producer.send({ topic, messages: [message] });
  },
};

await programs[client]();
process.stdout.write('acknowledged\n');
