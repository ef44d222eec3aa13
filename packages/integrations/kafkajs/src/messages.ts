import type * as millrace from 'millrace';
import { KafkaJSNonRetriableError } from './errors';
import type { IHeaders, Message, TopicMessages } from './types';

/** A message in millrace's form. The original is kept too, because a partitioner may read any property of it. */
export type ConvertedMessage = millrace.Message & { timestamp: number; original: Message };

/**
 * Converts a call's messages, and groups them by topic. It refuses what KafkaJS refuses before it sends anything,
 * but its errors never quote a message's contents.
 */
export function convertBatch(batch: TopicMessages[]): Map<string, ConvertedMessage[]> {
  const nowMs = Date.now();
  const byTopic = new Map<string, ConvertedMessage[]>();
  for (const { topic, messages } of batch) {
    if (!topic) throw new KafkaJSNonRetriableError('Invalid topic: give each list of messages a topic name.');
    if (!Array.isArray(messages)) {
      throw new KafkaJSNonRetriableError(`Invalid messages array for topic "${topic}": pass [{ value }].`);
    }
    const converted = byTopic.get(topic) ?? [];
    for (let index = 0; index < messages.length; index++) {
      converted.push(convert(messages[index], nowMs) ?? refuse(messages[index], topic, index));
    }
    if (converted.length > 0) byTopic.set(topic, converted);
  }
  return byTopic;
}

/** Returns null if the message is not valid. */
function convert(original: Message, nowMs: number): ConvertedMessage | null {
  if (original?.value === undefined) return null;
  const { key, value, timestamp } = original;
  const headers = original.headers ? convertHeaders(original.headers) : undefined;
  if (headers === null || !isBytes(value) || !(key === undefined || isBytes(key))) return null;
  // A consumer gives -1 for a record that has no timestamp, and programs pass its messages on.
  const timestampMs = timestamp && Number(timestamp) !== -1 ? Number(timestamp) : nowMs;
  return { key, value, headers, timestamp: timestampMs, original };
}

function refuse(message: Message, topic: string, index: number): never {
  if (message?.value === undefined) {
    throw new KafkaJSNonRetriableError(
      `Invalid message without value for topic "${topic}", at index ${index}. Pass null for a tombstone.`,
    );
  }
  const problem = `The key, value and headers of message ${index} for topic "${topic}" must be strings, Buffers or null.`;
  throw Object.assign(new TypeError(problem), { code: 'ERR_INVALID_ARG_TYPE' });
}

/** A plain object with one value for each name is in millrace's form already. Returns null if a value is not valid. */
function convertHeaders(headers: IHeaders): millrace.Message['headers'] | null {
  if (headers.constructor !== Object) return toHeaderList(headers);
  for (const name in headers) if (!isBytes(headers[name])) return toHeaderList(headers);
  return headers as Record<string, millrace.Bytes>;
}

function toHeaderList(headers: IHeaders): [string, millrace.Bytes][] | null {
  const list: [string, millrace.Bytes][] = [];
  for (const [name, values] of Object.entries(headers)) {
    for (const value of Array.isArray(values) ? values : [values]) {
      if (isBytes(value)) list.push([name, value]);
      else if (value !== undefined) return null;
    }
  }
  return list;
}

function isBytes(data: unknown): data is millrace.Bytes {
  return typeof data === 'string' || data === null || data instanceof Uint8Array;
}
