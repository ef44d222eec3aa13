export type ErrorCode =
  | 'INVALID_OPTION'
  | 'INVALID_TOPIC'
  | 'INVALID_RECORD'
  | 'INVALID_PARTITION'
  | 'RECORD_TOO_LARGE'
  | 'BATCH_TOO_LARGE'
  | 'BUFFER_FULL'
  | 'LIMIT_EXCEEDED'
  | 'PARTIAL_FAILURE'
  | 'CONNECTION_FAILED'
  | 'METADATA_TIMEOUT'
  | 'DELIVERY_TIMEOUT'
  | 'TIMEOUT'
  | 'AUTHENTICATION_FAILED'
  | 'PROVIDER_BLOCKED'
  | 'BROKER_ERROR'
  | 'COMPRESSION_FAILED'
  | 'TRANSACTION_STATE'
  | 'TRANSACTION_ABORTED'
  | 'TRANSACTION_UNKNOWN'
  | 'FENCED'
  | 'ABORTED'
  | 'CLOSED'
  | 'SPOOLED'
  | 'SPOOL_REFUSED'
  | 'SPOOL_DAMAGED'
  | 'SENDER_DIED';

export type Written = 'no' | 'maybe';

/** An error as plain data: cloning an `Error` between threads drops its class and code. */
export interface Failure {
  code: ErrorCode;
  message: string;
  written: Written;
  /** Kafka's own name and number for the error, if a broker gave one. */
  kafkaError?: string;
  kafkaCode?: number;
}

export function failure(code: ErrorCode, message: string, written: Written = 'no'): Failure {
  return { code, message, written };
}

export function toError(data: Failure, cause?: unknown): Error & Failure {
  const error = new Error(data.message, cause === undefined ? undefined : { cause });
  return Object.assign(error, data, { name: 'ProducerError' });
}

/** An error for a call that queued nothing. */
export function refusal(code: ErrorCode, message: string, cause?: unknown): Error & Failure {
  return toError(failure(code, message), cause);
}

/** Adds what is known of the cause, and Kafka's own error if the cause has one. */
export function becauseOf(effect: Failure, cause: Failure | null): Failure {
  if (!cause) return effect;
  return { ...cause, ...effect, message: `${effect.message} Cause: ${cause.message}` };
}
