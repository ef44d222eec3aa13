export type {
  BrokerStatus,
  Compression,
  Credentials,
  ErrorCode,
  GroupOffsets,
  LogEntry,
  OAuthBearerToken,
  PartitionInfo,
  SaslOptions,
  SslOptions,
  SslProvider,
} from '@millrace/contract';
export { attach } from './api/attach';
export { createProducer } from './api/create';
export type * from './types';
