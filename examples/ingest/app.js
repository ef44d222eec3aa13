import { once } from 'node:events';
import Fastify from 'fastify';
import { settings } from './settings.js';

const MAX_BODY_BYTES = 2 ** 20;
const MAX_QUEUED_TASKS = 16;

const STATUS_BY_CODE = {
  INVALID_NDJSON: 400,
  RECORD_TOO_LARGE: 413,
  BATCH_TOO_LARGE: 413,
  BUFFER_FULL: 429,
};

export function poolOptions(taskUrl) {
  return {
    filename: taskUrl.href,
    minThreads: settings.threads,
    maxThreads: settings.threads,
    // A task spends most of its time waiting for Kafka, and its thread can parse meanwhile.
    concurrentTasksPerWorker: 256,
    // V8 lets garbage pile up in proportion to these limits. The second fits a buffer full of the smallest records.
    resourceLimits: {
      maxYoungGenerationSizeMb: 24,
      maxOldGenerationSizeMb: 24 * (settings.bufferBytes / 2 ** 20),
    },
  };
}

/** Serves until SIGTERM or SIGINT, and resolves once every request already taken has its reply. */
export async function serve(pool, stats, isHealthy) {
  const app = Fastify({ bodyLimit: MAX_BODY_BYTES, requestTimeout: 30_000 });
  let draining = false;

  // The body stays bytes on this thread: parsing is the pool's work.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/x-ndjson', { parseAs: 'buffer' }, (_request, body, done) =>
    done(null, body),
  );

  app.post('/events', async ({ body = Buffer.alloc(0) }, reply) => {
    const result = await run(pool, body);
    // An idle connection that is kept alive would hold the shutdown up.
    if (draining) reply.header('connection', 'close');
    if ('acknowledged' in result) return result;
    if ('persisted' in result) return reply.code(202).send(result);
    const status = statusOf(result, stats);
    if (status === 429 || status === 503) reply.header('retry-after', '1');
    return reply.code(status).send(result);
  });

  app.get('/health', async (_request, reply) => {
    const status = (await isHealthy()) ? 200 : 503;
    return reply.code(status).send(stats());
  });

  const stopSignal = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  console.log(`Listening on ${await app.listen({ host: settings.address, port: settings.port })}`);
  await stopSignal;
  draining = true;
  console.log('Draining');
  await app.close();
}

function run(pool, body) {
  if (pool.queueSize >= MAX_QUEUED_TASKS) {
    return { code: 'BUFFER_FULL', message: 'Every thread is busy. Try again later.', written: 'no' };
  }
  // Small Buffers share their memory with others, so only large ones can be moved instead of copied.
  const ownsMemory = body.length > 0 && body.length === body.buffer.byteLength;
  return pool.run(body, { transferList: ownsMemory ? [body.buffer] : [] });
}

function statusOf({ code, written }, stats) {
  const status = STATUS_BY_CODE[code] ?? 503;
  // A 429 promises that a retry writes nothing twice.
  return status === 429 && (written !== 'no' || isKafkaDown(stats())) ? 503 : status;
}

function isKafkaDown({ brokers }) {
  return brokers.every(({ state }) => state !== 'ready' && state !== 'throttled');
}
