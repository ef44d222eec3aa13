import { once } from 'node:events';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { attach, createProducer } from 'millrace';
import { json } from 'millrace/serializers';

// No top-level await and no import.meta, so that this also bundles to CommonJS.
async function main([file, brokers, topic, compression]) {
  const producer = createProducer({ brokers, compression });
  await producer.send({ topic, value: 'main '.repeat(100) });
  await once(new Worker(file, { workerData: { handle: producer.handle, topic } }), 'exit');
  await producer.close();
}

async function worker({ handle, topic }) {
  const producer = await attach(handle);
  await producer.topic(topic, { valueSerializer: json }).send({ value: { from: 'worker' } });
}

// For an uncaught error Node prints the source line first, and that of a minified bundle can fill the pipe.
function fail(error) {
  console.error(error.message);
  process.exit(1);
}

if (isMainThread) main(process.argv.slice(1)).catch(fail);
else worker(workerData);
