import { parentPort, workerData } from 'node:worker_threads';
import { attach } from 'millrace';
import { destination } from 'millrace/pino';
import pino from 'pino';

const stream = destination(await attach(workerData), { topic: 'logs' });
const logger = pino(stream);
for (let line = 0; line < 10_000; line++) logger.info({ line }, 'x'.repeat(1000));
parentPort.postMessage(stream.dropped);
