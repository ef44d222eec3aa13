import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { attach, createProducer, type ProducerHandle, type ProducerOptions, type Topic } from 'millrace';
import { CHUNK, type OpenDriver, type Options, type Quota, type Records } from './driver';

const OPTION_PREFIX = 'option.';

/** The defaults, but for what the workload itself calls for and any `option.NAME` setting. */
function producerOptions(options: Options): ProducerOptions {
  const chosen = Object.entries(options)
    .filter(([name]) => name.startsWith(OPTION_PREFIX))
    .map(([name, value]) => [name.slice(OPTION_PREFIX.length), value]);
  return {
    brokers: options.brokers,
    ...(options.compression && { compression: options.compression }),
    ...(options.caFile && { ssl: { ca: readFileSync(options.caFile, 'utf8') } }),
    ...(options.transactionMs && { transactionalId: randomUUID() }),
    ...(options.rate && { lingerMs: 0 }),
    ...Object.fromEntries(chosen),
  };
}

async function append(topic: Topic, records: Records, quota: Quota, untilMs: number): Promise<void> {
  while (performance.now() < untilMs && quota.take(CHUNK)) {
    for (let i = 0; i < CHUNK; i++) {
      const message = records.next();
      while (!topic.tryAppend(message)) await topic.ready();
    }
    await nextTurn();
  }
}

export const open: OpenDriver = async (options, records, handle) => {
  const producer = handle ? await attach(handle as ProducerHandle) : createProducer(producerOptions(options));
  const topic = producer.topic(options.topic);
  await topic.partitions();

  async function streamTransactions(quota: Quota, everyMs: number): Promise<void> {
    while (!quota.ended) {
      await producer.transaction((transaction) =>
        append(transaction.topic(options.topic), records, quota, performance.now() + everyMs),
      );
    }
  }

  return {
    version: createRequire(import.meta.url)('millrace/package.json').version,
    handle: producer.handle,
    async stream(quota) {
      if (options.transactionMs) return streamTransactions(quota, options.transactionMs);
      await append(topic, records, quota, Number.POSITIVE_INFINITY);
      // Rejects if any record has failed.
      await producer.flush();
    },
    send: () => topic.send(records.next()),
    close: () => producer.close(),
  };
};
