import { setTimeout as sleep } from 'node:timers/promises';
import type { OpenTransaction, Stats } from 'millrace';
import { BatchSender } from './batch-sender';
import { KafkaJSError, KafkaJSNonRetriableError, KafkaJSNumberOfRetriesExceeded } from './errors';
import { events, Instrumentation } from './events';
import type { Logger } from './logger';
import { convertBatch } from './messages';
import { toAcks, toMilliseconds, toProducerOptions } from './options';
import { choosePartitioner } from './partitioners';
import { ProducerSet } from './producer-set';
import { retrySchedule } from './retry-schedule';
import { statsOfAll } from './stats';
import { translateError } from './translate-error';
import type {
  KafkaConfig,
  Producer,
  ProducerBatch,
  ProducerConfig,
  ProducerRecord,
  Transaction,
} from './types';

const DEFAULT_CONNECTION_TIMEOUT_MS = 1000;

/** Closures and not a class, because KafkaJS's methods work without their object. */
export function createKafkaJSProducer(client: KafkaConfig, config: ProducerConfig, logger: Logger): Producer {
  const idempotent = Boolean(config.idempotent);
  const retry = retrySchedule({ ...client.retry, ...config.retry });
  if (idempotent && retry.retries < 1) {
    throw new KafkaJSNonRetriableError(
      'An idempotent producer needs retries. Set retry.retries to 1 or more.',
    );
  }
  const partitioner = choosePartitioner(config.createPartitioner);
  const instrumentation = new Instrumentation(logger);
  let producers: ProducerSet | null = null;
  /** The producers of the latest attempt to connect. `stats` reads them even after they have closed. */
  let latest: ProducerSet | null = null;
  /** The set whose transaction is open, if one is. A new set starts with none. */
  let transacting: ProducerSet | null = null;
  /** Each connect or disconnect waits for the one before it. */
  let lastChange: Promise<unknown> = Promise.resolve();
  /** Aborted by `disconnect`, which ends the retries of the `connect` calls before it. */
  let wanted = new AbortController();
  /** Calls of `disconnect` that have not finished. */
  let disconnecting = 0;
  /** The bootstrap list of the latest attempt to connect, for errors. */
  let broker = '';

  async function translated<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw translateError(error, retry, broker);
    }
  }

  function inTurn(change: () => Promise<void>): Promise<void> {
    const result = lastChange.then(() => translated(change));
    lastChange = result.catch(() => {});
    return result;
  }

  function connected(): ProducerSet {
    if (disconnecting > 0) {
      throw new KafkaJSNonRetriableError('The producer is disconnecting, so it takes no more messages.');
    }
    if (!producers) throw new KafkaJSError('The producer is disconnected');
    return producers;
  }

  async function openProducers(signal: AbortSignal): Promise<ProducerSet> {
    for (let attempt = 0; ; attempt++) {
      const opening = new ProducerSet(
        await toProducerOptions(client, config, retry, logger),
        config,
        partitioner,
      );
      broker = opening.origin.broker;
      latest = opening;
      try {
        await opening.connect(toMilliseconds(client.connectionTimeout, 0) ?? DEFAULT_CONNECTION_TIMEOUT_MS);
        return opening;
      } catch (thrown) {
        await opening.close();
        const error = translateError(thrown, retry, broker);
        if (!(error instanceof KafkaJSNumberOfRetriesExceeded) || attempt >= retry.retries) throw error;
        await sleep(retry.delayMs(attempt), undefined, { signal }).catch(() => Promise.reject(error));
      }
    }
  }

  function sendMethods(
    needsAllAcks: boolean,
    senderFor: (producers: ProducerSet, acks: number) => BatchSender,
  ) {
    async function sendBatch({ topicMessages = [], acks: givenAcks, compression }: ProducerBatch) {
      const acks = toAcks(givenAcks);
      if (needsAllAcks && acks !== -1) {
        throw new KafkaJSNonRetriableError(
          'An idempotent producer or a transaction needs acks: -1, the default.',
        );
      }
      const byTopic = convertBatch(topicMessages);
      const current = connected();
      const send = () => senderFor(current, acks).send(byTopic, compression ?? undefined);
      const results = await instrumentation.observe(current.origin, () => translated(send));
      return acks === 0 ? [] : results;
    }
    const send = async ({ topic, messages, acks, compression }: ProducerRecord) =>
      sendBatch({ topicMessages: [{ topic, messages }], acks, compression });
    return { send, sendBatch };
  }

  async function transaction(): Promise<Transaction> {
    if (!config.transactionalId) {
      throw new KafkaJSNonRetriableError('A transaction needs kafka.producer({ transactionalId }).');
    }
    if (!producers && disconnecting === 0) await connect();
    const current = connected();
    if (transacting === current) {
      throw new KafkaJSNonRetriableError('A transaction is already open. Commit or abort it first.');
    }
    transacting = current;
    try {
      return wrapTransaction(await translated(() => current.transactional().beginTransaction()), current);
    } catch (error) {
      transacting = null;
      throw error;
    }
  }

  function wrapTransaction(open: OpenTransaction, owner: ProducerSet): Transaction {
    const sender = new BatchSender(open, partitioner);
    const { send, sendBatch } = sendMethods(true, () => sender);
    let active = true;
    const whileActive =
      <Args extends unknown[], T>(method: (...args: Args) => Promise<T>) =>
      async (...args: Args) => {
        if (!active) throw new KafkaJSNonRetriableError('This transaction has ended. Begin another.');
        return translated(() => method(...args));
      };
    const ended = () => {
      active = false;
      if (transacting === owner) transacting = null;
    };
    return {
      send: whileActive(send),
      sendBatch: whileActive(sendBatch),
      sendOffsets: whileActive(({ consumerGroupId, topics }) =>
        open.sendOffsets({
          groupId: consumerGroupId,
          offsets: topics.flatMap(({ topic, partitions }) =>
            partitions.map(({ partition, offset }) => ({ topic, partition, offset })),
          ),
        }),
      ),
      // A failed commit leaves the transaction active, for the abort that KafkaJS programs call next.
      commit: whileActive(() => open.commit().then(ended)),
      abort: whileActive(() => open.abort().finally(ended)),
      isActive: () => active,
    };
  }

  function connect(): Promise<void> {
    const { signal } = wanted;
    return inTurn(async () => {
      producers ??= await openProducers(signal);
      instrumentation.emit(events.CONNECT, undefined);
    });
  }

  function disconnect(): Promise<void> {
    wanted.abort();
    wanted = new AbortController();
    disconnecting++;
    return inTurn(async () => {
      const closing = producers;
      producers = null;
      try {
        await closing?.close();
      } finally {
        disconnecting--;
      }
      instrumentation.emit(events.DISCONNECT, undefined);
    });
  }

  function stats(options?: { topics?: boolean }): Stats {
    const all = latest?.all.map((producer) => producer.stats(options)) ?? [];
    return statsOfAll(all, options?.topics === true);
  }

  return {
    ...sendMethods(idempotent, (current, acks) => current.plain(acks).sender),
    connect,
    disconnect,
    transaction,
    events,
    on: instrumentation.on,
    stats: stats as Producer['stats'],
    isIdempotent: () => idempotent,
    logger: () => logger,
  };
}
