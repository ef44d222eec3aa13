import { KafkaJSNonRetriableError } from './errors';
import type { Message, TopicMessages } from './types';

/** Refuses what KafkaJS refuses before it sends anything. Unlike KafkaJS's, the errors quote no message. */
export function checkBatch(batch: TopicMessages[], acks: number, idempotent: boolean): void {
  if (idempotent && acks !== -1) {
    throw new KafkaJSNonRetriableError(
      'An idempotent producer or a transaction needs acks: -1, the default.',
    );
  }
  for (const { topic, messages } of batch) {
    if (!topic) throw new KafkaJSNonRetriableError('Invalid topic: give each list of messages a topic name.');
    if (!Array.isArray(messages)) {
      throw new KafkaJSNonRetriableError(`Invalid messages array for topic "${topic}": pass [{ value }].`);
    }
    const index = messages.findIndex((message) => message?.value === undefined);
    if (index >= 0) {
      throw new KafkaJSNonRetriableError(
        `Invalid message without value for topic "${topic}", at index ${index}. Pass null for a tombstone.`,
      );
    }
    const mistyped = messages.findIndex((message) => !holdsOnlyBytes(message));
    if (mistyped >= 0) {
      const problem = `The key, value and headers of message ${mistyped} for topic "${topic}" must be strings, Buffers or null.`;
      throw Object.assign(new TypeError(problem), { code: 'ERR_INVALID_ARG_TYPE' });
    }
  }
}

function holdsOnlyBytes({ key, value, headers }: Message): boolean {
  return isBytes(key) && isBytes(value) && (!headers || Object.values(headers).flat().every(isBytes));
}

function isBytes(data: unknown): boolean {
  return data === null || data === undefined || typeof data === 'string' || data instanceof Uint8Array;
}
