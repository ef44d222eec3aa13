import { parseArgs } from 'node:util';
import { startKafka } from './cluster.js';

const { values } = parseArgs({
  options: {
    version: { type: 'string' },
    nodes: { type: 'string', default: '1' },
    port: { type: 'string', default: '9092' },
    benchmark: { type: 'boolean' },
  },
});

console.error('Starting Apache Kafka. The first run fetches it with Maven.');
const kafka = await startKafka({ ...values, nodes: Number(values.nodes), port: Number(values.port) });
console.log(kafka.brokers);
console.error(`Kafka ${kafka.version} is ready. Ctrl-C stops it and deletes its data in ${kafka.directory}.`);
