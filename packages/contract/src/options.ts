import type { ConnectionOptions } from 'node:tls';

export type Compression = 'none' | 'gzip' | 'snappy' | 'lz4' | 'zstd';

/** The lowest and highest level of each codec that has levels. */
export const COMPRESSION_LEVELS: Partial<Record<Compression, [number, number]>> = {
  gzip: [0, 9],
  zstd: [-131_072, 22],
};

/** `true` trusts the system's authorities. An object takes the data options of `tls.connect`. */
export type SslOptions =
  | boolean
  | (ConnectionOptions & {
      /** False accepts a trusted certificate for any host name. */
      verifyHostname?: boolean;
    });

/** Returns the options for new connections. It runs on the thread that created the producer. */
export type SslProvider = () => Exclude<SslOptions, false> | Promise<Exclude<SslOptions, false>>;

export type TlsOptions = Exclude<SslOptions, boolean>;

export interface Credentials {
  username: string;
  password: string;
}

export interface OAuthBearerToken {
  value: string;
  extensions?: Record<string, string>;
  /** When the token ends, in milliseconds since 1970. Read from the token if it is a JWT. */
  expiresAtMs?: number;
}

export type PasswordMechanism = 'plain' | 'scram-sha-256' | 'scram-sha-512';

/** Providers run on the thread that created the producer. */
export type SaslOptions =
  | ({ mechanism: PasswordMechanism; authorizationIdentity?: string } & Credentials)
  | { mechanism: PasswordMechanism; credentialsProvider: () => Credentials | Promise<Credentials> }
  | { mechanism: 'oauthbearer'; oauthBearerProvider: () => OAuthBearerToken | Promise<OAuthBearerToken> };

export interface BrokerAddress {
  host: string;
  port: number;
}

/** Where to connect instead of an address, by that address's `addressKey`. */
export type AddressMap = Record<string, BrokerAddress>;

export interface SpoolSettings {
  /** An absolute path. */
  directory: string;
  maxBytes: number;
  sync: boolean;
  /** How much of the backlog the sender reads into its own memory. */
  memoryBytes: number;
  /** How long spooled records wait for a topic that does not exist. */
  unknownTopicTimeoutMs: number;
}

/** The checked options that every thread may see. No secret belongs here: it travels in the handle. */
export interface Settings {
  brokers: BrokerAddress[];
  clientId: string;
  acks: 0 | 1 | -1;
  idempotent: boolean;
  lingerMs: number;
  /** `lingerMs` was not given, so a batch that somebody awaits lingers only while its broker has a request in flight. */
  lingersAdaptively: boolean;
  bufferBytes: number;
  batchBytes: number;
  maxRequestBytes: number;
  maxWaitingBytes: number;
  /** Null lets each thread choose by its own heap limit. */
  maxPendingSends: number | null;
  maxBlockMs: number;
  requestTimeoutMs: number;
  deliveryTimeoutMs: number;
  unknownTopicTimeoutMs: number;
  flushOnExitMs: number;
  metadataMaxAgeMs: number;
  allowAutoTopicCreation: boolean;
  compression: Compression;
  partitioner: 'murmur2' | 'crc32' | 'function';
  rack: string | null;
  transactionalId: string | null;
  transactionTimeoutMs: number;
  spool: SpoolSettings | null;
}
