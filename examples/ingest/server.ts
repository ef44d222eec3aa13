// An HTTP service that turns NDJSON into Kafka records. See docs/ingest.md.
import { extname } from 'node:path';
import { createProducer } from 'millrace';
import { withProducer } from 'millrace/piscina';
import { Piscina } from 'piscina';
import { createApp, poolOptions, serve } from './app.ts';
import { isReady, watchTopics } from './health.ts';
import { settings } from './settings.ts';

const producer = createProducer({
  brokers: settings.brokers,
  bufferBytes: settings.bufferBytes,
  // A client is better served by a refusal that wrote nothing than by a timeout that may have.
  maxBlockMs: settings.timeoutMs / 4,
  requestTimeoutMs: settings.timeoutMs / 2,
  // With a spool, a client waits only for the disk, and its records outlast any outage.
  ...(settings.spoolDirectory
    ? { spool: { directory: settings.spoolDirectory } }
    : { deliveryTimeoutMs: settings.timeoutMs }),
  logger({ level, message }) {
    if (level !== 'debug') console.error(`${level}: ${message}`);
  },
});

// The task is TypeScript if this file is, and JavaScript if they have been compiled.
const taskUrl = new URL(`./task${extname(import.meta.url)}`, import.meta.url);
const pool = new Piscina(withProducer(producer, poolOptions(taskUrl)));
const app = createApp(pool);
const stuckTopics = watchTopics(producer, settings.timeoutMs);

app.get('/ready', async (_request, reply) => reply.code((await isReady(producer)) ? 200 : 503).send());

app.get('/health', async (_request, reply) => {
  const stuck = stuckTopics();
  const isHealthy = stuck.length === 0 && (await isReady(producer));
  return reply.code(isHealthy ? 200 : 503).send({ stuckTopics: stuck, ...producer.stats() });
});

await serve(app);
await pool.destroy();
await producer.close({ timeoutMs: settings.timeoutMs });
