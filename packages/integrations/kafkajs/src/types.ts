import type { ConnectionOptions } from 'node:tls';
import type { Producer as MillraceProducer, OAuthBearerToken, ProducerOptions } from 'millrace';
import type { Logger, logCreator, logLevel } from './logger';

export enum CompressionTypes {
  None = 0,
  GZIP = 1,
  Snappy = 2,
  LZ4 = 3,
  ZSTD = 4,
}

export interface RetryOptions {
  retries?: number;
  initialRetryTime?: number;
  maxRetryTime?: number;
  multiplier?: number;
  /** Ignored. */
  factor?: number;
  /** Ignored: it concerns consumers. */
  restartOnFailure?: (error: Error) => Promise<boolean>;
}

export type SASLOptions = NonNullable<ProducerOptions['sasl']>;
export type SASLMechanism = SASLOptions['mechanism'];
export type OauthbearerProviderResponse = OAuthBearerToken;
export type BrokersFunction = () => string[] | Promise<string[]>;

/** `connect` refuses these. They compile so that a program can share one `KafkaConfig` type with its consumers. */
type UnsupportedLogin =
  | {
      mechanism: 'aws';
      authorizationIdentity: string;
      accessKeyId: string;
      secretAccessKey: string;
      sessionToken?: string;
    }
  | { mechanism: string; authenticationProvider: (args: never) => unknown };

export interface KafkaConfig {
  brokers: string[] | BrokersFunction;
  clientId?: string;
  ssl?: ProducerOptions['ssl'] | ConnectionOptions;
  sasl?: SASLOptions | UnsupportedLogin;
  /** `connect` refuses it: the sockets belong to another thread. */
  socketFactory?: (args: {
    host: string;
    port: number;
    ssl: ConnectionOptions;
    onConnect: () => void;
  }) => unknown;
  requestTimeout?: number;
  retry?: RetryOptions;
  logLevel?: logLevel;
  logCreator?: logCreator;
  /** Added to `requestTimeout` for each attempt of `connect`. */
  connectionTimeout?: number;
  /** Ignored. */
  authenticationTimeout?: number;
  /** Ignored. */
  reauthenticationThreshold?: number;
  /** With `false`, a short `requestTimeout` is not applied. */
  enforceRequestTimeout?: boolean;
}

export interface ProducerConfig {
  createPartitioner?: ICustomPartitioner;
  retry?: RetryOptions;
  metadataMaxAge?: number;
  allowAutoTopicCreation?: boolean;
  idempotent?: boolean;
  transactionalId?: string;
  transactionTimeout?: number;
  /** Ignored: order is kept with several requests in flight. */
  maxInFlightRequests?: number;
  /** Not in KafkaJS. Options of `createProducer`, which override those derived from the rest. */
  millrace?: Omit<
    ProducerOptions,
    'brokers' | 'acks' | 'idempotent' | 'transactionalId' | 'partitioner' | 'onError'
  >;
}

export interface IHeaders {
  [name: string]: Buffer | string | (Buffer | string)[] | undefined;
}

export interface Message {
  key?: Buffer | string | null;
  value: Buffer | string | null;
  partition?: number;
  headers?: IHeaders;
  timestamp?: string;
}

export interface PartitionMetadata {
  partitionErrorCode: number;
  partitionId: number;
  leader: number;
  replicas: number[];
  isr: number[];
  offlineReplicas?: number[];
}

export interface PartitionerArgs {
  topic: string;
  partitionMetadata: PartitionMetadata[];
  message: Message;
}

export type ICustomPartitioner = () => (args: PartitionerArgs) => number;

export interface TopicMessages {
  topic: string;
  messages: Message[];
}

export interface ProducerBatch {
  topicMessages?: TopicMessages[];
  acks?: number;
  compression?: CompressionTypes;
  /** Ignored: `requestTimeout` applies. */
  timeout?: number;
}

export type ProducerRecord = TopicMessages & Omit<ProducerBatch, 'topicMessages'>;

export interface RecordMetadata {
  topicName: string;
  partition: number;
  errorCode: number;
  baseOffset?: string;
  logAppendTime?: string;
  logStartOffset?: string;
  /** Never set. KafkaJS sets it only for brokers older than 0.11. */
  offset?: string;
  /** Never set, for the same reason as `offset`. */
  timestamp?: string;
}

export interface PartitionOffset {
  partition: number;
  offset: string;
}

export interface TopicOffsets {
  topic: string;
  partitions: PartitionOffset[];
}

export interface Offsets {
  topics: TopicOffsets[];
}

export interface Sender {
  send(record: ProducerRecord): Promise<RecordMetadata[]>;
  sendBatch(batch: ProducerBatch): Promise<RecordMetadata[]>;
}

export interface Transaction extends Sender {
  sendOffsets(offsets: Offsets & { consumerGroupId: string }): Promise<void>;
  commit(): Promise<void>;
  abort(): Promise<void>;
  isActive(): boolean;
}

export interface InstrumentationEvent<Payload> {
  id: number;
  type: string;
  timestamp: number;
  payload: Payload;
}

export interface ProducerEvents {
  CONNECT: 'producer.connect';
  DISCONNECT: 'producer.disconnect';
  REQUEST: 'producer.network.request';
  REQUEST_TIMEOUT: 'producer.network.request_timeout';
  REQUEST_QUEUE_SIZE: 'producer.network.request_queue_size';
}

/** One `send` or `sendBatch` call. The network requests that carry it are shared with other calls. */
interface Request {
  apiKey: number;
  apiName: string;
  apiVersion: number;
  broker: string;
  clientId: string;
  correlationId: number;
  createdAt: number;
  sentAt: number;
  pendingDuration: number;
}

export type ConnectEvent = InstrumentationEvent<undefined>;
export type DisconnectEvent = InstrumentationEvent<undefined>;
export type RequestEvent = InstrumentationEvent<Request & { duration: number; size: number }>;
export type RequestTimeoutEvent = InstrumentationEvent<Request>;
export type RequestQueueSizeEvent = InstrumentationEvent<{
  broker: string;
  clientId: string;
  queueSize: number;
}>;

export interface ProducerEventMap {
  'producer.connect': ConnectEvent;
  'producer.disconnect': DisconnectEvent;
  'producer.network.request': RequestEvent;
  'producer.network.request_timeout': RequestTimeoutEvent;
  'producer.network.request_queue_size': RequestQueueSizeEvent;
}

export type RemoveInstrumentationEventListener<_Name> = () => void;

export interface Producer extends Sender {
  readonly events: ProducerEvents;
  connect(): Promise<void>;
  disconnect(): Promise<void>;
  transaction(): Promise<Transaction>;
  isIdempotent(): boolean;
  /** Not in KafkaJS. The figures since the last `connect`. Until then, `state` is `closed`. */
  stats: MillraceProducer['stats'];
  on<Name extends keyof ProducerEventMap>(
    name: Name,
    listener: (event: ProducerEventMap[Name]) => void,
  ): RemoveInstrumentationEventListener<Name>;
  logger(): Logger;
}
