import type { ProducerOptions } from 'millrace';
import { KafkaJSConnectionError, KafkaJSNonRetriableError, KafkaJSNotImplemented } from './errors';
import type { Logger } from './logger';
import type { RetrySchedule } from './retry-schedule';
import type { KafkaConfig, ProducerConfig } from './types';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The options of `createProducer` that do not depend on a call's `acks` or on a transaction. */
export async function toProducerOptions(
  client: KafkaConfig,
  producer: ProducerConfig,
  retry: RetrySchedule,
  logger: Logger,
): Promise<ProducerOptions> {
  if ('socketFactory' in client && client.socketFactory) {
    throw new KafkaJSNotImplemented(
      'socketFactory is not supported, because the sockets belong to another thread. ' +
        'Remove it, or keep "kafkajs" for this producer.',
    );
  }
  const requestTimeoutMs = client.requestTimeout ?? 30_000;
  const lingerMs = producer.millrace?.lingerMs ?? 0;
  const patienceMs = lingerMs + requestTimeoutMs + retry.totalMs;
  const deadlineMs = patienceMs > LONGEST_TIMER_MS ? Infinity : patienceMs;
  return {
    brokers: await resolveBrokers(client.brokers),
    clientId: client.clientId ?? 'kafkajs',
    ssl: client.ssl ?? undefined,
    sasl: toSasl(client.sasl),
    // KafkaJS programs await one send after another, and each would pay for a linger.
    lingerMs,
    // KafkaJS leaves the size limit to the broker, where it may have been raised.
    maxRequestBytes: Math.floor((producer.millrace?.bufferBytes ?? 32 * 2 ** 20) / 4),
    requestTimeoutMs,
    maxBlockMs: deadlineMs,
    deliveryTimeoutMs: deadlineMs,
    metadataMaxAgeMs: producer.metadataMaxAge,
    allowAutoTopicCreation: producer.allowAutoTopicCreation ?? true,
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

function toSasl(sasl: KafkaConfig['sasl']): ProducerOptions['sasl'] {
  if (!sasl) return undefined;
  const mechanism = String(sasl.mechanism).toLowerCase();
  // KafkaJS writes a provider of its own into this object, which a consumer may share with us.
  const { authenticationProvider, ...login } = sasl as typeof sasl & { authenticationProvider?: unknown };
  const hasCredentials = 'username' in login || 'oauthBearerProvider' in login;
  if (mechanism === 'aws' || (authenticationProvider && !hasCredentials)) {
    throw new KafkaJSNotImplemented(
      `The SASL mechanism ${JSON.stringify(sasl.mechanism)} is not supported in this form. Use plain, ` +
        'scram-sha-256, scram-sha-512 or oauthbearer (which Amazon MSK accepts for IAM), ' +
        'without an authenticationProvider.',
    );
  }
  return { ...login, mechanism } as ProducerOptions['sasl'];
}
