import { isUtf8 } from 'node:buffer';
import { format } from 'node:util';
import { checkTopicName } from '@millrace/contract';
import type { Bytes, Message } from 'millrace';
import { LineError } from '../line-error';
import { describeLoadError, placeIn } from './stack';

/** `context` is the file's `SourceInfo` and the line's own facts. */
export type Transform = (line: string, context: object) => unknown;

export type Header = readonly [string, Bytes];

/** A message that the shipper owns, with its headers as a list. */
export type OwnMessage = Omit<Message, 'headers'> & { headers?: readonly Header[]; topic?: string };

export function asBuffer(data: string | Uint8Array): Buffer {
  if (typeof data === 'string') return Buffer.from(data);
  return Buffer.isBuffer(data) ? data : Buffer.from(data.buffer, data.byteOffset, data.length);
}

const FIELDS = new Set(['value', 'key', 'headers', 'partition', 'timestamp', 'topic']);

export async function loadTransform(url: string): Promise<Transform> {
  try {
    const { default: exported } = await import(url);
    // TypeScript and Babel compile `export default` to CommonJS's `exports.default`.
    const transform = exported?.default ?? exported;
    if (typeof transform !== 'function') throw new Error('its default export must be a function.');
    return transform;
  } catch (error) {
    throw new Error(await describeLoadError(url, error));
  }
}

export function describeThrown(error: unknown, url: string): string {
  const place = placeIn(url, error);
  return `the transform threw ${error instanceof Error ? String(error) : format('%s', error)}${place ? ` (at ${place})` : ''}`;
}

/**
 * Checks and copies what a transform returned for a line. The records wait for their chunk's turn,
 * and meanwhile the transform may reuse its objects and buffers.
 */
export function messagesFrom(returned: unknown, line: string, lineBytes: Buffer, url: string): OwnMessage[] {
  if (returned === null) return [];
  const own = (data: unknown, field: string): Bytes => {
    if (data === line) return lineBytes;
    if (data === null) return null;
    if (data instanceof Uint8Array) return Buffer.from(data);
    if (typeof data !== 'string') {
      const remedy = typeof data === 'object' ? 'JSON.stringify()' : 'String()';
      throw wrong(
        data === undefined
          ? `a message with no ${field}.`
          : `a ${field} of type ${typeof data}. Convert it with ${remedy}, or give a Uint8Array or null.`,
      );
    }
    if (line.includes('\ufffd') && data.includes('\ufffd') && !isUtf8(lineBytes)) {
      throw new LineError('not UTF-8, so the transform would garble it. Name its encoding with --encoding.');
    }
    return data;
  };
  try {
    return Array.isArray(returned) ? Array.from(returned, (item) => copy(item, own)) : [copy(returned, own)];
  } catch (error) {
    // Reading a message runs its getters and iterators, which are the transform's code too.
    throw error instanceof LineError || !placeIn(url, error)
      ? error
      : new LineError(describeThrown(error, url));
  }
}

function copy(item: unknown, own: (data: unknown, field: string) => Bytes): OwnMessage {
  if (typeof item === 'string' || item instanceof Uint8Array) return { value: own(item, 'value') };
  if (typeof item !== 'object' || item === null) {
    const what = item === null ? 'null inside an array' : typeof item;
    throw wrong(
      `${what}. Return a message such as { value }, an array of messages, or null to drop the line.`,
    );
  }
  for (const field of Object.keys(item)) {
    if (!FIELDS.has(field)) {
      throw wrong(`the unknown field "${field}". A message has ${[...FIELDS].join(', ')}.`);
    }
  }
  const { value, key, headers, partition, timestamp, topic } = item as OwnMessage;
  return {
    value: own(value, 'value'),
    key: key === undefined ? undefined : own(key, 'key'),
    headers: headerList(headers)?.map(([name, data]) => [name, own(data, 'header value')]),
    partition: wholeNumber(partition, 'partition'),
    timestamp: wholeNumber(timestamp, 'timestamp'),
    topic: topicName(topic),
  };
}

function headerList(headers: unknown): Header[] | undefined {
  if (headers === undefined || headers === null) return undefined;
  if (typeof headers === 'object') {
    const list = Symbol.iterator in headers ? [...(headers as Iterable<unknown>)] : Object.entries(headers);
    if (list.every((pair) => Array.isArray(pair) && typeof pair[0] === 'string')) return list as Header[];
  }
  throw wrong('headers that are neither an object nor a list of [name, value] pairs.');
}

function topicName(topic: unknown): string | undefined {
  if (topic === undefined) return undefined;
  try {
    checkTopicName(topic);
    return topic;
  } catch (error) {
    throw wrong(`a topic that is no legal name. ${(error as Error).message}`);
  }
}

function wholeNumber(value: number | undefined, field: string): number | undefined {
  if (value === undefined || (Number.isSafeInteger(value) && value >= 0)) return value;
  const shown = typeof value === 'number' ? value : `of type ${typeof value}`;
  throw wrong(`a ${field} ${shown}. It must be a whole number, 0 or more.`);
}

function wrong(what: string): Error {
  return new LineError(`the transform returned ${what}`);
}
