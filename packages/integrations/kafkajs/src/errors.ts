// Names are spelled out, because programs match them and a minifier renames classes.

export class KafkaJSError extends Error {
  override name = 'KafkaJSError';
  declare cause?: Error;
  readonly retriable: boolean;
  /** Never set by millrace, whose messages name the remedy. */
  declare readonly helpUrl?: string;

  constructor(reason: string | Error, options: { retriable?: boolean; cause?: unknown } = {}) {
    super(typeof reason === 'string' ? reason : reason.message, { cause: options.cause });
    this.retriable = options.retriable ?? true;
  }
}

export class KafkaJSNonRetriableError extends KafkaJSError {
  override name = 'KafkaJSNonRetriableError';

  constructor(reason: string | Error, { cause }: ErrorOptions = {}) {
    super(reason, { retriable: false, cause });
  }
}

export class KafkaJSProtocolError extends KafkaJSError {
  override name = 'KafkaJSProtocolError';
  readonly type: string;
  readonly code: number;

  constructor(
    reason:
      | string
      | Error
      | { message: string; type: string; code: number; retriable?: boolean; cause?: unknown },
  ) {
    const details: Partial<KafkaJSProtocolError> =
      typeof reason === 'string' ? { message: reason } : (reason as object);
    super(details.message as string, { retriable: details.retriable ?? false, cause: details.cause });
    this.type = details.type as string;
    this.code = details.code as number;
  }
}

export class KafkaJSConnectionError extends KafkaJSError {
  override name = 'KafkaJSConnectionError';
  /** The bootstrap list. The message names the broker at fault, where there is one. */
  readonly broker: string;

  constructor(
    reason: string | Error,
    options: { retriable?: boolean; cause?: unknown; broker?: string; code?: string } = {},
  ) {
    super(reason, options);
    this.broker = options.broker ?? '';
  }
}

export class KafkaJSRequestTimeoutError extends KafkaJSError {
  override name = 'KafkaJSRequestTimeoutError';
  /** The bootstrap list. The message names the broker at fault, where there is one. */
  readonly broker: string;
  // Never set by millrace, where a call is not one request.
  declare readonly correlationId: number;
  declare readonly createdAt: number;
  declare readonly sentAt: number;
  declare readonly pendingDuration: number;

  constructor(
    reason: string | Error,
    options: { retriable?: boolean; cause?: unknown; broker?: string } = {},
  ) {
    super(reason, options);
    this.broker = options.broker ?? '';
  }
}

export class KafkaJSNumberOfRetriesExceeded extends KafkaJSNonRetriableError {
  override name = 'KafkaJSNumberOfRetriesExceeded';
  readonly retryCount: number;
  readonly retryTime: number;

  constructor(cause: string | Error, { retryCount, retryTime } = { retryCount: 0, retryTime: 0 }) {
    super(cause, { cause });
    this.retryCount = retryCount;
    this.retryTime = retryTime;
  }
}

export class KafkaJSSASLAuthenticationError extends KafkaJSNonRetriableError {
  override name = 'KafkaJSSASLAuthenticationError';
}

export class KafkaJSNotImplemented extends KafkaJSNonRetriableError {
  override name = 'KafkaJSNotImplemented';
}
