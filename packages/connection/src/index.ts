export { formatAddress } from '@millrace/contract';
export type { Step } from './causes';
export { MAX_HANDSHAKE_REPLY_BYTES, MAX_REPLY_BYTES, type RequestHandlers } from './channel';
export { Connection, type ConnectionEvents, type ConnectionOptions } from './connection';
export { createSaslSource, PROVIDER_TIMEOUT_MS, type SaslSource } from './sasl/source';
