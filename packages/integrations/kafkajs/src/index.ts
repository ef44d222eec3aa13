import * as errors from './errors';
import { Kafka } from './kafka';
import { logLevel } from './logger';
import { Partitioners } from './partitioners';
import { CompressionTypes } from './types';

export * from './errors';
export type { LogEntry, Logger, LoggerEntryContent, logCreator } from './logger';
export type * from './types';
export { CompressionTypes, Kafka, logLevel, Partitioners };

/** KafkaJS programs register codecs here. Nothing reads them: the sender has its own for all four types. */
export const CompressionCodecs: Record<number, () => unknown> = {};

/** For `import kafkajs from`, which works with KafkaJS because that is a CommonJS module. */
export default { ...errors, CompressionCodecs, CompressionTypes, Kafka, logLevel, Partitioners };
