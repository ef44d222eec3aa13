import type {
  BrokerStatus,
  Compression,
  ErrorCode,
  GroupOffset,
  GroupOffsets,
  GroupPartitions,
  LogEntry,
  PartitionInfo,
  SaslOptions,
  SslOptions,
  SslProvider,
} from '@millrace/contract';

export type Bytes = string | Uint8Array | null;

export interface Message<V = Bytes, K = Bytes> {
  /** Null is a tombstone. */
  value: V | null;
  key?: K | null | undefined;
  /** Use the list form to repeat a name. A header whose value is undefined is left out. */
  headers?:
    | Record<string, Bytes | undefined>
    | readonly (readonly [string, Bytes | undefined])[]
    | null
    | undefined;
  partition?: number | undefined;
  /** Milliseconds since 1970. The default is the time of the call. */
  timestamp?: number | undefined;
}

export type ProducerRecord<V = Bytes, K = Bytes> = Message<V, K> & { topic: string };

/** Keyless records whose values lie in one buffer. Value `i` runs from `starts[i]` up to `ends[i]`. */
export interface Slices extends Pick<Message, 'headers' | 'partition' | 'timestamp'> {
  source: Uint8Array;
  starts: Int32Array;
  ends: Int32Array;
}

export interface Delivery {
  topic: string;
  partition: number;
  /** Null if the broker named none: with `acks: 0`, or for a retry that it already had. */
  offset: number | null;
  timestamp: number;
}

/** Ends the wait, not the delivery. */
export interface Deadline {
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface ProducerError extends Error {
  code: ErrorCode;
  written: 'no' | 'maybe';
  /** Kafka's own name and number for the error, if a broker gave one. */
  kafkaError?: string;
  kafkaCode?: number;
  /** From `sendBatch`: one for each record of the call, in order. */
  outcomes?: (Delivery | ProducerError)[];
  /** From `persistBatch`: the records that failed. All others are safe. */
  failures?: RecordFailure[];
}

export interface RecordFailure {
  /** The record's place among the call's messages or slices. */
  index: number;
  error: ProducerError;
  /** Only in a `RunReceipt`. It is missing if the sender has stopped, or holds `bufferBytes` of unread failures. */
  record?: FailedRecord;
}

/** The fate of the records that one call took, which are those from `from` up to `to`. */
export interface RunReceipt {
  from: number;
  to: number;
  /** In the order of their indexes. All other records were acknowledged. */
  failures: RecordFailure[];
}

export interface ReceiptOptions {
  /** Runs once for a call that took any record, when all have their outcome. Its failures do not reach `onError`. */
  onSettled(receipt: RunReceipt): unknown;
}

export type OnOutcome = (error: ProducerError | null, delivery?: Delivery) => void;

/** A record as it was queued, after serializers. */
export interface FailedRecord {
  topic: string;
  /** Null if the record failed before it was given a partition. */
  partition: number | null;
  key: Uint8Array | null;
  value: Uint8Array | null;
  headers: [string, Uint8Array | null][];
  timestamp: number;
}

export type Serializer<T> = (data: T) => Bytes;

/** Returns a partition's id. `key` and `value` are serialized; `message` is what the caller passed. */
export type PartitionFunction = (record: {
  topic: string;
  key: Bytes;
  value: Bytes;
  message: Message<unknown, unknown>;
  partitions: readonly PartitionInfo[];
}) => number;

export type Partitioner = 'murmur2' | 'crc32' | PartitionFunction;

export interface Interceptor {
  /** Runs before serializers. May return a record to send instead, to the same topic. */
  onSend?(record: ProducerRecord<unknown, unknown>): ProducerRecord<unknown, unknown> | undefined;
  /**
   * Runs once for each `onSend`, with the record as this interceptor left it.
   * A `tryAppend` that returns false counts as a `BUFFER_FULL` error. A record that `persistBatch` has spooled has
   * neither an error nor a delivery.
   */
  onOutcome?(outcome: {
    record: ProducerRecord<unknown, unknown>;
    error: ProducerError | null;
    delivery?: Delivery;
  }): void;
}

/** Functions cannot cross threads, so each thread passes its own. */
export interface ThreadOptions {
  partitioner?: Partitioner;
  interceptors?: readonly Interceptor[];
  /** Receives failed records that had neither a promise nor a callback. */
  onError?: (error: ProducerError, records: FailedRecord[]) => void;
}

export interface SpoolOptions {
  /** It is created if need be. One producer uses it at a time. */
  directory: string;
  maxBytes?: number;
  /** With false, the spool survives `kill -9` but not a power cut. */
  sync?: boolean;
}

export interface ProducerOptions extends ThreadOptions {
  brokers: string | readonly string[];
  clientId?: string;
  acks?: 0 | 1 | -1 | 'all';
  idempotent?: boolean;
  lingerMs?: number;
  bufferBytes?: number;
  batchBytes?: number;
  maxRequestBytes?: number;
  maxWaitingBytes?: number;
  maxPendingSends?: number;
  maxBlockMs?: number;
  requestTimeoutMs?: number;
  deliveryTimeoutMs?: number;
  unknownTopicTimeoutMs?: number;
  flushOnExitMs?: number;
  metadataMaxAgeMs?: number;
  allowAutoTopicCreation?: boolean;
  /** Keyless records prefer partitions whose leader has this `broker.rack`. */
  rack?: string;
  compression?: Compression;
  /** For `compression`, if that is gzip (0 to 9) or zstd (-131072 to 22). */
  compressionLevel?: number;
  /** Where to connect instead of a broker's address, as in `{ 'kafka:9092': 'localhost:19092' }`. */
  addresses?: Readonly<Record<string, string>>;
  /** A function is called again from time to time, so that new connections use renewed certificates. */
  ssl?: SslOptions | SslProvider;
  sasl?: SaslOptions;
  transactionalId?: string;
  transactionTimeoutMs?: number;
  /** Keeps batches on disk until they are acknowledged. */
  spool?: SpoolOptions;
  /** Receives the sender's log, on the creating thread. */
  logger?: (entry: LogEntry) => void;
}

export interface TopicOptions<V = Bytes, K = Bytes> {
  /** Serializers never see a null or missing key, or a null value. */
  keySerializer?: Serializer<K>;
  valueSerializer?: Serializer<V>;
  partitioner?: Partitioner;
  compression?: Compression;
}

export interface Topic<V = Bytes, K = Bytes> {
  readonly name: string;
  send(message: Message<V, K>, options?: Deadline): Promise<Delivery>;
  sendBatch(messages: readonly Message<V, K>[], options?: Deadline): Promise<Delivery[]>;
  /** As `sendBatch`, but resolves once these records are in the spool, or with no spool are acknowledged. */
  persistBatch(messages: readonly Message<V, K>[], options?: Deadline): Promise<void>;
  /** True: the record is in shared memory. False: it was not taken, so wait for `ready()` and try again. */
  tryAppend(message: Message<V, K>, onOutcome?: OnOutcome): boolean;
  /**
   * Appends in order from index `from`, and returns the index of the first message that was not taken. It stops
   * before a bad message, and throws only if that is the first. A function as `listener` runs for each accepted record.
   */
  tryAppendMany(
    messages: readonly Message<V, K>[],
    from?: number,
    listener?: OnOutcome | ReceiptOptions,
  ): number;
  /** As `tryAppendMany`, up to index `to`, with no object and only one copy for each record. */
  tryAppendSlices(slices: Slices, from?: number, to?: number, listener?: OnOutcome | ReceiptOptions): number;
  /** Blocks for room, up to `maxBlockMs`. For threads that never yield. */
  appendSync(message: Message<V, K>): void;
  /** Resolves when the message last refused is worth trying again. */
  ready(options?: Deadline): Promise<void>;
  /** As the producer's `flush`, for this topic alone. Another that stalls or fails does not affect it. */
  flush(options?: Deadline): Promise<void>;
  /** As the producer's `persist`, for this topic alone. */
  persist(options?: Deadline): Promise<void>;
  partitions(options?: Deadline): Promise<readonly PartitionInfo[]>;
  /** The partition's first offset, as the broker gave it in its latest acknowledgement. Null before the first. */
  logStartOffset(partition: number): number | null;
}

/** Plain cloneable data with no secrets. Pass it to `attach` in any thread of this process. */
export interface ProducerHandle {
  readonly millrace: unknown;
}

export interface RecordCounts {
  delivered: number;
  /** Failed and not written. */
  failed: number;
  /** Failed and maybe written. */
  unknown: number;
  /** Left in the spool. Only `close` gives this, and only with a spool. */
  spooled?: number;
}

/** The whole process's figures. Counts run from the producer's creation. */
export interface Stats {
  /** `failed`: it can never deliver again, as when it is fenced. `lastError` says why. */
  state: 'running' | 'closing' | 'closed' | 'failed';
  threads: number;
  buffer: { capacityBytes: number; usedBytes: number; waiters: number; oldestRecordAgeMs: number };
  /**
   * `refused` counts the records that got an error at the call. They are in no other count.
   * `possibleDuplicates` counts those that were sent again to a broker which had forgotten this producer.
   */
  records: RecordCounts & { pending: number; refused: number; possibleDuplicates: number };
  batches: { delivered: number; bytes: number; retries: number };
  /** From a batch's first record to its acknowledgement, over the latest 1,024 batches. */
  latencyMs: { p50: number; p99: number; max: number };
  /** Partition locks. `recovered` counts those taken back from a dead thread. */
  locks: { acquisitions: number; contended: number; waitMs: number; recovered: number };
  brokers: BrokerStatus[];
  lastError: { code: string; message: string; atMs: number } | null;
  /** Present only with a spool. Its `records` are among the pending ones, and include those of earlier runs. */
  spool?: {
    records: number;
    bytes: number;
    maxBytes: number;
    damagedFrames: number;
    possibleDuplicates: number;
  };
  /** Present only if asked for. */
  topics?: TopicStats[];
}

/** One topic's accepted records. Its counts start again if it is released for being idle. */
export interface TopicStats {
  name: string;
  records: RecordCounts & { pending: number };
  /** The size of the pending records before compression. */
  pendingBytes: number;
  oldestRecordAgeMs: number;
  lastError: { code: string; message: string; atMs: number } | null;
}

type Having<V, K, Name extends keyof TopicOptions> = TopicOptions<V, K> & Record<Name, object>;

interface Sending {
  /** What other threads pass to `attach`. */
  readonly handle: ProducerHandle;
  send(record: ProducerRecord, options?: Deadline): Promise<Delivery>;
  sendBatch(records: readonly ProducerRecord[], options?: Deadline): Promise<Delivery[]>;
  /** A key or a value that is not `Bytes` needs its serializer. */
  topic<V, K = Bytes>(name: string, options: Having<V, K, 'keySerializer' | 'valueSerializer'>): Topic<V, K>;
  topic<V, K extends Bytes = Bytes>(name: string, options: Having<V, K, 'valueSerializer'>): Topic<V, K>;
  topic<V extends Bytes = Bytes, K = Bytes>(
    name: string,
    options: Having<V, K, 'keySerializer'>,
  ): Topic<V, K>;
  topic<V extends Bytes = Bytes, K extends Bytes = Bytes>(
    name: string,
    options?: TopicOptions<V, K>,
  ): Topic<V, K>;
}

/** Its `handle` lets other threads join, and is refused once the transaction has ended. */
export interface Transaction extends Sending {
  /** If the deadline ends the wait, the transaction cannot commit. */
  sendOffsets(offsets: GroupOffsets, options?: Deadline): Promise<void>;
}

export interface OpenTransaction extends Transaction {
  commit(): Promise<void>;
  abort(): Promise<void>;
}

export interface Producer extends Sending, AsyncDisposable {
  /** Optional: fails early on a wrong address or login. */
  connect(options?: Deadline): Promise<void>;
  flush(options?: Deadline): Promise<void>;
  /** As `flush`, but a record in the spool need not be acknowledged yet. */
  persist(options?: Deadline): Promise<void>;
  /** As `sendBatch`, but resolves once these records are in the spool, or with no spool are acknowledged. */
  persistBatch(records: readonly ProducerRecord[], options?: Deadline): Promise<void>;
  /** Also works in an `exit` handler. */
  flushSync(options?: { timeoutMs?: number }): void;
  /** Commits when `work` returns, and aborts if it throws. */
  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T>;
  beginTransaction(): Promise<OpenTransaction>;
  /** Waits until no open transaction has one of these offsets. A partition that has none is left out. */
  committedOffsets(wanted: GroupPartitions, options?: Deadline): Promise<GroupOffset[]>;
  stats(): Stats;
  stats(options: { topics: true }): Stats & { topics: TopicStats[] };
  stats(options?: { topics?: boolean }): Stats;
  close(options?: Deadline): Promise<RecordCounts>;
}
