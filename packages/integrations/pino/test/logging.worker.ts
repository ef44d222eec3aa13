// A program that logs 1,000 lines from each of its threads, and then ends in the way that it is told.
import { once } from 'node:events';
import { isMainThread, parentPort, threadId, Worker, workerData } from 'node:worker_threads';
import { attach, createProducer } from 'millrace';
import { destination } from 'millrace/pino';
import pino from 'pino';

function logLines(logger) {
  for (let line = 0; line < 1000; line++) logger.info({ threadId, line }, 'é\n✓');
}

async function logFromWorkers(brokers) {
  const producer = createProducer({ brokers });
  const workers = [1, 2, 3].map(() => new Worker(new URL(import.meta.url), { workerData: producer.handle }));
  await Promise.all(workers.map((worker) => once(worker, 'message')));
  return workers;
}

if (isMainThread) {
  const [brokers, route, ending] = process.argv.slice(2);
  const target = {
    target: 'millrace/pino',
    options: { topic: 'logs', producer: { brokers, flushOnExitMs: 8000 } },
  };
  let workers = [];
  if (route === 'workers') workers = await logFromWorkers(brokers);
  if (route === 'main') logLines(pino(destination(createProducer({ brokers }), { topic: 'logs' })));
  if (route === 'transport') logLines(pino(pino.transport(target)));
  if (route === 'targets') {
    logLines(pino(pino.transport({ targets: [target, { target: 'pino/file', level: 'error' }] })));
  }

  if (ending === 'exit') process.exit(3);
  if (ending === 'crash') throw new Error('a deliberate crash');
  if (ending === 'terminate') await Promise.all(workers.map((worker) => worker.terminate()));
} else {
  logLines(pino(destination(await attach(workerData), { topic: 'logs' })));
  parentPort.postMessage('logged');
  setInterval(() => {}, 1000);
}
