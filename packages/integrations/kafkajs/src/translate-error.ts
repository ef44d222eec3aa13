import type { ProducerError } from 'millrace';
import {
  KafkaJSConnectionError,
  KafkaJSError,
  KafkaJSNonRetriableError,
  KafkaJSNumberOfRetriesExceeded,
  KafkaJSProtocolError,
  KafkaJSRequestTimeoutError,
  KafkaJSSASLAuthenticationError,
} from './errors';
import type { RetrySchedule } from './retry-schedule';

/** Errors that Kafka has renamed since KafkaJS listed them. */
const OLDER_NAMES: Record<string, string> = {
  NOT_LEADER_OR_FOLLOWER: 'NOT_LEADER_FOR_PARTITION',
  COORDINATOR_LOAD_IN_PROGRESS: 'GROUP_LOAD_IN_PROGRESS',
  COORDINATOR_NOT_AVAILABLE: 'GROUP_COORDINATOR_NOT_AVAILABLE',
  NOT_COORDINATOR: 'NOT_COORDINATOR_FOR_GROUP',
};

/** The error that KafkaJS would throw in the same case. Its chain of causes ends in millrace's own. */
export function translateError(thrown: unknown, retry: RetrySchedule, broker: string): KafkaJSError {
  if (thrown instanceof KafkaJSError) return thrown;
  const cause = thrown as ProducerError;
  const error = cause.outcomes?.find((outcome) => outcome instanceof Error) ?? cause;
  const { message, kafkaError, kafkaCode } = error;
  const fromBroker = (retriable: boolean) =>
    kafkaError === undefined || kafkaCode === undefined
      ? null
      : new KafkaJSProtocolError({
          message,
          type: OLDER_NAMES[kafkaError] ?? kafkaError,
          code: kafkaCode,
          retriable,
          cause,
        });
  const exhausted = (last: Error) =>
    new KafkaJSNumberOfRetriesExceeded(last, {
      retryCount: retry.retries,
      retryTime: retry.delayMs(retry.retries),
    });

  switch (error.code) {
    case 'AUTHENTICATION_FAILED':
      if (kafkaError === 'UNSUPPORTED_SASL_MECHANISM') return fromBroker(false) as KafkaJSError;
      return new KafkaJSSASLAuthenticationError(message, { cause });
    case 'CONNECTION_FAILED':
      return exhausted(new KafkaJSConnectionError(message, { cause, broker }));
    case 'METADATA_TIMEOUT':
      return exhausted(fromBroker(true) ?? new KafkaJSConnectionError(message, { cause, broker }));
    case 'DELIVERY_TIMEOUT':
    case 'TIMEOUT':
      return exhausted(fromBroker(true) ?? new KafkaJSRequestTimeoutError(message, { cause, broker }));
    case 'FENCED':
      // KafkaJS speaks only protocol versions that predate PRODUCER_FENCED.
      return new KafkaJSProtocolError({ message, type: 'INVALID_PRODUCER_EPOCH', code: 47, cause });
    case 'RECORD_TOO_LARGE':
      return new KafkaJSProtocolError({ message, type: 'MESSAGE_TOO_LARGE', code: 10, cause });
    case 'INVALID_TOPIC':
      return new KafkaJSNonRetriableError(message, { cause });
    case 'BUFFER_FULL':
      return new KafkaJSError(message, { cause });
    default:
      return fromBroker(false) ?? new KafkaJSNonRetriableError(message, { cause });
  }
}
