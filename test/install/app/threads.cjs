const { once } = require('node:events');
const { Worker } = require('node:worker_threads');
const { join } = require('node:path');
const { createProducer } = require('millrace');

// The worker loads the ESM build, so this also shows that the two builds share one producer.
async function main([brokers, topic, compression]) {
  const producer = createProducer({ brokers, compression });
  await producer.send({ topic, value: 'main '.repeat(100) });
  const workerData = { handle: producer.handle, topic };
  await once(new Worker(join(__dirname, 'threads.mjs'), { workerData }), 'exit');
  await producer.close();
}

main(process.argv.slice(2));
