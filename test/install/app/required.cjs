// threads.mjs as CommonJS, in one file, so that a bundler takes millrace's CommonJS build.
const { once } = require('node:events');
const { isMainThread, Worker, workerData } = require('node:worker_threads');
const { attach, createProducer } = require('millrace');

async function main([file, brokers, topic, compression]) {
  const producer = createProducer({ brokers, compression });
  await producer.send({ topic, value: 'main '.repeat(100) });
  await once(new Worker(file, { workerData: [producer.handle, topic] }), 'exit');
  await producer.close();
}

const work = async ([handle, topic]) => (await attach(handle)).send({ topic, value: '{"from":"worker"}' });

if (isMainThread) main(process.argv.slice(1));
else work(workerData);
