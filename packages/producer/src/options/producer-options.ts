import {
  type AddressMap,
  COMPRESSION_LEVELS,
  checkSecurity,
  parseAddresses,
  parseBrokers,
  refusal,
  type Security,
  type Settings,
} from '@millrace/contract';
import { BATCH_HEADER_BYTES } from '@millrace/protocol';
import { BLOCK_BYTES, RecordSize } from '@millrace/shared-memory';
import type { ProducerOptions } from '../types';
import {
  aBoolean,
  aFunction,
  checkedElsewhere,
  checkOptions,
  MAX_INT32,
  oneOf,
  orInfinity,
  type Rule,
  text,
  whole,
} from './rules';
import { checkSpoolCombination, spoolBatchBytesOf, spoolSettingsOf } from './spool-options';
import { CODECS, THREAD_RULES } from './thread-options';

const KIB = 1024;
const MIB = 1024 * KIB;
const GIB = 1024 * MIB;
const MAX_KAFKA_STRING_BYTES = 32_767;
const DEFAULT_BATCH_BYTES = 512 * KIB;
/** With acks=0 no reply says that a batch was too large for its topic, so the default is as small as Java's. */
const DEFAULT_BATCH_BYTES_WITHOUT_ACKS = 16 * KIB;
/** What a batch of one record needs besides its key, value and headers. */
const LONE_RECORD_OVERHEAD_BYTES = BATCH_HEADER_BYTES + RecordSize.maxPrefixBytes;

/** The largest key, value and headers that fit both a request and the buffer. */
export const maxBodyBytesOf = ({ maxRequestBytes, bufferBytes }: Settings): number =>
  Math.min(
    maxRequestBytes - LONE_RECORD_OVERHEAD_BYTES,
    bufferBytes - (bufferBytes % BLOCK_BYTES) - RecordSize.maxOverheadBytes,
  );

const RULES: Record<keyof ProducerOptions, Rule> = {
  ...THREAD_RULES,
  brokers: checkedElsewhere,
  addresses: checkedElsewhere,
  ssl: checkedElsewhere,
  sasl: checkedElsewhere,
  clientId: text(0, MAX_KAFKA_STRING_BYTES),
  acks: oneOf('all', -1, 0, 1),
  idempotent: aBoolean,
  lingerMs: whole(0, MAX_INT32),
  bufferBytes: whole(64 * KIB, GIB),
  batchBytes: whole(1, GIB),
  maxRequestBytes: whole(KIB, GIB),
  maxWaitingBytes: whole(0, Number.MAX_SAFE_INTEGER),
  maxPendingSends: whole(1, MAX_INT32),
  maxBlockMs: orInfinity(whole(0, MAX_INT32)),
  requestTimeoutMs: whole(1, MAX_INT32),
  deliveryTimeoutMs: orInfinity(whole(1, MAX_INT32)),
  unknownTopicTimeoutMs: orInfinity(whole(0, MAX_INT32)),
  flushOnExitMs: whole(0, MAX_INT32),
  metadataMaxAgeMs: whole(1, MAX_INT32),
  allowAutoTopicCreation: aBoolean,
  rack: text(1, MAX_KAFKA_STRING_BYTES),
  compression: oneOf(...CODECS),
  compressionLevel: checkedElsewhere,
  transactionalId: text(1, MAX_KAFKA_STRING_BYTES),
  transactionTimeoutMs: whole(1, MAX_INT32),
  spool: checkedElsewhere,
  logger: aFunction,
};

const RETRIES = 'Records are retried until deliveryTimeoutMs: set that instead.';
/** Other clients' names, which are too far from ours for a spelling hint. */
const REMEDIES = {
  retries: RETRIES,
  retry: RETRIES,
  bootstrapServers: 'Did you mean brokers?',
  bootstrapBrokers: 'Did you mean brokers?',
  'bootstrap.servers': 'Did you mean brokers?',
  batchSize: 'Did you mean batchBytes?',
  bufferMemory: 'Did you mean bufferBytes?',
  tls: 'Did you mean ssl?',
};

export interface CheckedOptions {
  options: ProducerOptions;
  settings: Settings;
  security: Security;
  addresses: AddressMap;
}

export function checkProducerOptions(given: ProducerOptions): CheckedOptions {
  const options = checkOptions('createProducer', given, RULES, REMEDIES);
  const settings = settingsOf(options);
  checkSpoolCombination(settings);
  checkCombination(settings);
  checkCompressionLevel(options);
  return {
    options,
    settings,
    security: checkSecurity(options),
    addresses: parseAddresses(options.addresses),
  };
}

function checkCompressionLevel({ compression = 'none', compressionLevel }: ProducerOptions): void {
  if (compressionLevel === undefined) return;
  const levels = COMPRESSION_LEVELS[compression];
  if (!levels) {
    throw refusal(
      'INVALID_OPTION',
      `compressionLevel needs compression "gzip" or "zstd", but that is "${compression}". Remove the level, or change the codec.`,
    );
  }
  checkOptions('createProducer', { compressionLevel }, { compressionLevel: whole(...levels) });
}

function settingsOf(options: ProducerOptions): Settings {
  const { acks = 'all', partitioner = 'murmur2', bufferBytes = 32 * MIB, maxRequestBytes = MIB } = options;
  const spool = spoolSettingsOf(options.spool, bufferBytes, maxRequestBytes, options.unknownTopicTimeoutMs);
  const { deliveryTimeoutMs = spool ? Infinity : 120_000 } = options;
  const { batchBytes = acks === 0 ? DEFAULT_BATCH_BYTES_WITHOUT_ACKS : DEFAULT_BATCH_BYTES } = options;
  return {
    brokers: parseBrokers(options.brokers),
    clientId: options.clientId ?? 'millrace',
    acks: acks === 'all' ? -1 : acks,
    idempotent: options.idempotent ?? (acks === 'all' || acks === -1),
    lingerMs: options.lingerMs ?? 5,
    lingersAdaptively: options.lingerMs === undefined,
    bufferBytes,
    // A full batch must fit a request, and leave room to fill the next while it travels.
    batchBytes: Math.min(
      batchBytes,
      maxRequestBytes - LONE_RECORD_OVERHEAD_BYTES,
      bufferBytes >> 2,
      spoolBatchBytesOf(spool),
    ),
    maxRequestBytes,
    maxWaitingBytes: options.maxWaitingBytes ?? 64 * MIB,
    maxPendingSends: options.maxPendingSends ?? null,
    maxBlockMs: options.maxBlockMs ?? 60_000,
    requestTimeoutMs: options.requestTimeoutMs ?? Math.min(30_000, deliveryTimeoutMs),
    deliveryTimeoutMs,
    unknownTopicTimeoutMs: options.unknownTopicTimeoutMs ?? Infinity,
    flushOnExitMs: options.flushOnExitMs ?? 5000,
    metadataMaxAgeMs: options.metadataMaxAgeMs ?? 300_000,
    allowAutoTopicCreation: options.allowAutoTopicCreation ?? true,
    compression: options.compression ?? 'none',
    partitioner: typeof partitioner === 'function' ? 'function' : partitioner,
    rack: options.rack ?? null,
    transactionalId: options.transactionalId ?? null,
    transactionTimeoutMs: options.transactionTimeoutMs ?? 60_000,
    spool,
  };
}

function checkCombination({
  acks,
  idempotent,
  transactionalId,
  lingerMs,
  deliveryTimeoutMs,
}: Settings): void {
  if (idempotent && acks !== -1) {
    throw refusal(
      'INVALID_OPTION',
      `idempotent needs acks "all", but acks is ${acks}. Remove one of the two.`,
    );
  }
  if (transactionalId !== null && !idempotent) {
    throw refusal(
      'INVALID_OPTION',
      'transactionalId needs acks "all" and idempotent: true. Leave both at their defaults.',
    );
  }
  if (deliveryTimeoutMs <= lingerMs) {
    throw refusal(
      'INVALID_OPTION',
      `Records would expire while they linger. Raise deliveryTimeoutMs (${deliveryTimeoutMs}) above lingerMs (${lingerMs}).`,
    );
  }
}
