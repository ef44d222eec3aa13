// Names are spelled out, because programs match them and a minifier renames classes.

export class KafkaJSError extends Error {
  override name = 'KafkaJSError';
  readonly retriable: boolean;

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

  constructor(reason: { message: string; type: string; code: number; retriable?: boolean; cause?: unknown }) {
    super(reason.message, { retriable: reason.retriable ?? false, cause: reason.cause });
    this.type = reason.type;
    this.code = reason.code;
  }
}

export class KafkaJSConnectionError extends KafkaJSError {
  override name = 'KafkaJSConnectionError';
}

export class KafkaJSRequestTimeoutError extends KafkaJSError {
  override name = 'KafkaJSRequestTimeoutError';
}

export class KafkaJSNumberOfRetriesExceeded extends KafkaJSNonRetriableError {
  override name = 'KafkaJSNumberOfRetriesExceeded';
  readonly retryCount: number;
  readonly retryTime: number;

  constructor(cause: Error, { retryCount, retryTime }: { retryCount: number; retryTime: number }) {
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
