import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { confluentAddon, pinned } from '../../lib/peers';
import {
  CHUNK,
  kafkaJsCalls,
  type Message,
  type OpenDriver,
  type Options,
  RETRY_MS,
  transactionalIdOf,
} from './driver';

const PACKAGE = '@confluentinc/kafka-javascript';
const FLUSH_TIMEOUT_MS = 60_000;

function configuration(options: Options): object {
  return {
    'bootstrap.servers': options.brokers,
    'enable.idempotence': true,
    acks: -1,
    'retry.backoff.ms': RETRY_MS,
    'socket.nagle.disable': true,
    'batch.num.messages': 1_000_000,
    ...Object.fromEntries(Object.entries(options).filter(([name]) => name.includes('.'))),
  };
}

/** The API that follows KafkaJS. */
const openPromised: OpenDriver = async (options, records) => {
  const { Kafka } = confluentAddon()(PACKAGE).KafkaJS;
  const transactionalId = transactionalIdOf(options);
  const producer = new Kafka().producer({
    ...configuration(options),
    ...(transactionalId && { 'transactional.id': transactionalId }),
    log_level: 3,
  });
  await producer.connect();
  return { version: pinned[PACKAGE], ...kafkaJsCalls(producer, options, records) };
};

/** The API that follows node-rdkafka, with a report for every record or, as `tryAppend`, for failures only. */
const openNative: OpenDriver = async (options, records) => {
  const { Producer, CODES } = confluentAddon()(PACKAGE);
  const onlyFailures = options.style === 'failures';
  const producer = new Producer({
    ...configuration(options),
    dr_cb: true,
    'delivery.report.only.error': onlyFailures,
  });
  let unreported = 0;
  producer.on('delivery-report', (error: Error | null, report: { opaque?: () => void }) => {
    if (error) throw error;
    unreported--;
    report.opaque?.();
  });
  await promisify(producer.connect).call(producer, {});
  producer.setPollInBackground(true);

  const { topic } = options;
  function tryProduce({ key, value, headers }: Message, onDelivery?: () => void): boolean {
    try {
      const bytes = typeof value === 'string' ? Buffer.from(value) : value;
      producer.produce(topic, null, bytes, key, undefined, onDelivery, headers && [headers]);
    } catch (error) {
      if ((error as { code?: number }).code === CODES.ERRORS.ERR__QUEUE_FULL) return false;
      throw error;
    }
    if (!onlyFailures) unreported++;
    return true;
  }

  return {
    version: pinned[PACKAGE],
    async stream(quota) {
      while (quota.take(CHUNK)) {
        for (let i = 0; i < CHUNK; i++) {
          const message = records.next();
          while (!tryProduce(message)) await sleep(1);
        }
        await nextTurn();
      }
      await promisify(producer.flush).call(producer, FLUSH_TIMEOUT_MS);
      while (unreported > 0) await nextTurn();
    },
    send: () =>
      new Promise<void>((resolve, reject) => {
        if (!tryProduce(records.next(), resolve)) reject(new Error("Confluent's queue is full."));
      }),
    close: () => promisify(producer.disconnect).call(producer),
  };
};

export const open: OpenDriver = (options, records) =>
  (options.style === 'promises' ? openPromised : openNative)(options, records);
