// An HTTP service that turns NDJSON into Kafka records. See docs/ingest.md.
import { createProducer } from 'millrace';
import { withProducer } from 'millrace/piscina';
import { Piscina } from 'piscina';
import { poolOptions, serve } from './app.js';
import { healthCheckOf } from './health.js';
import { settings } from './settings.js';

const producer = createProducer({
  brokers: settings.brokers,
  bufferBytes: settings.bufferBytes,
  // Every record has a client waiting for it.
  lingerMs: 1,
  // A client is better served by a quick 429 than by a long wait for room.
  maxWaitingBytes: 0,
  maxBlockMs: settings.timeoutMs / 4,
  requestTimeoutMs: settings.timeoutMs / 2,
  // With a spool, a client waits only for the disk, and its records outlast any outage.
  ...(settings.spoolDirectory
    ? { spool: { directory: settings.spoolDirectory } }
    : { deliveryTimeoutMs: settings.timeoutMs }),
  logger: ({ level, message }) => level !== 'debug' && console.error(`${level}: ${message}`),
});

const pool = new Piscina(withProducer(producer, poolOptions(new URL('./task.js', import.meta.url))));

await serve(pool, () => producer.stats(), healthCheckOf(producer));
await pool.destroy();
await producer.close({ timeoutMs: settings.timeoutMs });
