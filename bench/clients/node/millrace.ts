import { readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Partitioner, ProducerHandle, ProducerOptions, Topic } from 'millrace';
import { chosenOptions, importEntry, versionOf } from './checkout';
import {
  arrayOf,
  CHUNK,
  type Message,
  type OpenDriver,
  type Options,
  type Quota,
  type Records,
  streamArrays,
  transactionalIdOf,
} from './driver';

/** Spreads the keys evenly by their first two characters, which costs next to nothing. */
const byKeyPrefix: Partitioner = ({ message, partitions }) => {
  const key = message.key as string;
  return (key.charCodeAt(0) * 31 + key.charCodeAt(1)) % partitions.length;
};

/** The defaults, but for what the workload itself calls for and any `option.NAME` setting. */
function producerOptions(options: Options): ProducerOptions {
  const transactionalId = transactionalIdOf(options);
  return {
    brokers: options.brokers,
    ...(options.compression && { compression: options.compression }),
    ...(options.caFile && { ssl: { ca: readFileSync(options.caFile, 'utf8') } }),
    ...(transactionalId && { transactionalId }),
    ...(options.hook === 'interceptor' && { interceptors: [{ onSend() {} }] }),
    ...(options.hook === 'partitioner' && { partitioner: byKeyPrefix }),
    ...chosenOptions(options),
  };
}

/** Appends `CHUNK` records. */
type AppendChunk = (topics: Topic[], records: Records) => Promise<void>;

function singly(onOutcome?: (error: Error | null) => void): AppendChunk {
  return async (topics, records) => {
    for (let i = 0, turn = 0; i < CHUNK; i++) {
      const topic = topics[turn];
      if (++turn === topics.length) turn = 0;
      const message = records.next();
      while (!topic.tryAppend(message, onOutcome)) await topic.ready();
    }
  };
}

const together: AppendChunk = async ([topic], records) => {
  const messages = arrayOf(CHUNK, () => records.next());
  let next = topic.tryAppendMany(messages);
  while (next < messages.length) {
    await topic.ready();
    next = topic.tryAppendMany(messages, next);
  }
};

export const open: OpenDriver = async (options, records, handle) => {
  const { attach, createProducer }: typeof import('millrace') = await importEntry(options, 'index');
  const producer = handle ? await attach(handle as ProducerHandle) : createProducer(producerOptions(options));
  const topicOptions =
    options.hook === 'serializer' ? { valueSerializer: (value: Message['value']) => value } : {};
  const topics = options.topic.split(',').map((name) => producer.topic(name, topicOptions) as Topic);
  const [topic] = topics;
  await Promise.all(topics.map((each) => each.partitions()));

  let outcomes = 0;
  function countOutcome(error: Error | null): void {
    if (error) throw error;
    outcomes++;
  }
  const appendChunk =
    options.call === 'tryAppendMany'
      ? together
      : singly(options.call === 'callback' ? countOutcome : undefined);

  async function append(to: Topic[], quota: Quota, untilMs: number): Promise<void> {
    while (performance.now() < untilMs && quota.take(CHUNK)) {
      await appendChunk(to, records);
      await nextTurn();
    }
  }

  async function streamTransactions(quota: Quota, everyMs: number): Promise<void> {
    while (!quota.ended) {
      await producer.transaction((transaction) =>
        append([transaction.topic(options.topic)], quota, performance.now() + everyMs),
      );
    }
  }

  async function stream(quota: Quota): Promise<void> {
    if (options.transactionMs) return streamTransactions(quota, options.transactionMs);
    if (options.call === 'sendBatch') {
      const sendBatch = (messages: Message[]): Promise<unknown> => topic.sendBatch(messages);
      return streamArrays(options, quota, () => records.next(), sendBatch);
    }
    outcomes = 0;
    await append(topics, quota, Number.POSITIVE_INFINITY);
    // Rejects if any record with no callback has failed.
    await producer.flush();
    while (options.call === 'callback' && outcomes < quota.taken) await nextTurn();
  }

  function addressed() {
    const { key, value, headers } = records.next();
    return { topic: options.topic, key, value, headers };
  }

  return {
    version: versionOf(options),
    handle: producer.handle,
    stream,
    send: () => producer.send(addressed()),
    sendBatch: (count) => producer.sendBatch(arrayOf(count, addressed)),
    transact: () => producer.transaction((transaction) => transaction.send(addressed())),
    close: () => producer.close(),
  };
};
