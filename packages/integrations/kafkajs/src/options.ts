import type { ProducerOptions } from 'millrace';
import { KafkaJSConnectionError, KafkaJSNonRetriableError, KafkaJSNotImplemented } from './errors';
import type { Logger } from './logger';
import type { RetrySchedule } from './retry-schedule';
import { toSasl, toSsl } from './security';
import type { KafkaConfig, ProducerConfig } from './types';

const LONGEST_TIMER_MS = 2 ** 31 - 1;
const DEFAULT_REQUEST_TIMEOUT_MS = 30_000;
/** KafkaJS checks the age of metadata only as it sends, so it allows 0. millrace uses a timer, which would then spin. */
const LEAST_METADATA_AGE_MS = 100;

/** KafkaJS checks no number, so programs pass text from the environment, fractions, Infinity, null and NaN. */
export function toMilliseconds(given: unknown, leastMs: number): number | undefined {
  const ms = Number.parseFloat(`${given}`);
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(Math.ceil(ms), leastMs), LONGEST_TIMER_MS);
}

/** Takes text from the environment too. Null or empty text must not become 0, which means no acknowledgement. */
export function toAcks(given: unknown): number {
  const text = `${given ?? -1}`;
  if (/^(-1|0|1)$/.test(text)) return Number(text);
  if (text === 'all') return -1;
  throw new KafkaJSNonRetriableError(
    `acks must be -1 (all replicas), 1 or 0, but is ${JSON.stringify(text)}.`,
  );
}

function requestTimeoutOf({ requestTimeout, enforceRequestTimeout }: KafkaConfig): number {
  const givenMs = toMilliseconds(requestTimeout, 0) || DEFAULT_REQUEST_TIMEOUT_MS;
  return enforceRequestTimeout === false ? Math.max(givenMs, DEFAULT_REQUEST_TIMEOUT_MS) : givenMs;
}

/** The options of `createProducer` that do not depend on a call's `acks` or on a transaction. */
export async function toProducerOptions(
  client: KafkaConfig,
  producer: ProducerConfig,
  retry: RetrySchedule,
  logger: Logger,
): Promise<ProducerOptions> {
  if (client.socketFactory) {
    throw new KafkaJSNotImplemented(
      'socketFactory is not supported, because the sockets belong to another thread. ' +
        'Remove it, or keep "kafkajs" for this producer.',
    );
  }
  const requestTimeoutMs = requestTimeoutOf(client);
  const patienceMs = (producer.millrace?.lingerMs ?? 0) + requestTimeoutMs + retry.totalMs;
  const deadlineMs = patienceMs > LONGEST_TIMER_MS ? Infinity : patienceMs;
  return {
    brokers: await resolveBrokers(client.brokers),
    clientId: String(client.clientId ?? 'kafkajs'),
    ssl: toSsl(client.ssl),
    sasl: toSasl(client.sasl),
    // KafkaJS leaves the size limit to the broker, where it may have been raised.
    maxRequestBytes: Math.floor((producer.millrace?.bufferBytes ?? 32 * 2 ** 20) / 4),
    requestTimeoutMs,
    maxBlockMs: deadlineMs,
    deliveryTimeoutMs: deadlineMs,
    metadataMaxAgeMs: toMilliseconds(producer.metadataMaxAge, LEAST_METADATA_AGE_MS),
    allowAutoTopicCreation:
      producer.allowAutoTopicCreation === undefined || Boolean(producer.allowAutoTopicCreation),
    // KafkaJS says nothing at its default level while all is well.
    logger: ({ level, message }) => logger[level === 'info' ? 'debug' : level](message),
    ...producer.millrace,
  };
}

async function resolveBrokers(brokers: KafkaConfig['brokers']): Promise<string[]> {
  if (!brokers) throw new KafkaJSNonRetriableError('Cannot connect without "brokers". Pass ["host:port"].');
  if (typeof brokers !== 'function') return brokers;
  try {
    return await brokers();
  } catch (cause) {
    throw new KafkaJSConnectionError(`The "brokers" function threw: ${(cause as Error)?.message}`, { cause });
  }
}
