// Opens a spool that has records, and goes wrong in the given way.
import { createProducer } from 'millrace';

const [brokers, directory, way] = process.argv.slice(2);
const HANDLERS = {
  'is killed': () => process.kill(process.pid, 'SIGKILL'),
  exits: () => process.exit(1),
  throws() {
    throw new Error('The disk is full.');
  },
  rejects: () => Promise.reject(new Error('The disk is full.')),
};
const producer = createProducer({ brokers, spool: { directory }, onError: HANDLERS[way] });

if (way === 'lacks a codec') {
  while (producer.stats().lastError === null) await producer.send({ topic: 'other', value: 'flows' });
  await producer.send({ topic: 'other', value: 'flows' });
  console.log(JSON.stringify(producer.stats().lastError));
  await producer.close({ timeoutMs: 0 });
} else await producer.flush().finally(() => producer.close());
