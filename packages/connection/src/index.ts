export { formatAddress } from '@millrace/contract';
export { AddressBook } from './address-book';
export type { Step } from './causes';
export { MAX_HANDSHAKE_REPLY_BYTES, MAX_REPLY_BYTES, type RequestHandlers } from './channel';
export { Connection, type ConnectionEvents, type ConnectionOptions } from './connection';
export { createSaslSource, type SaslSource } from './sasl/source';
export { fixedSource, PROVIDER_TIMEOUT_MS, ProviderSource, type SecretSource } from './secret-source';
