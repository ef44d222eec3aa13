export type {
  BrokerStatus,
  Compression,
  Credentials,
  GroupOffsets,
  LogEntry,
  OAuthBearerToken,
  PartitionInfo,
  SaslOptions,
  SslOptions,
} from '@millrace/contract';
export { attach } from './attach';
export { createProducer } from './create';
export type * from './types';
