import { isUint8Array } from 'node:util/types';
import { refusal } from '@millrace/contract';
import type { Draft, Field } from '@millrace/shared-memory';
import { isWhole, MAX_INT32, show } from '../options/rules';
import type { Message, Serializer } from '../types';

const invalid = (message: string, cause?: unknown) => refusal('INVALID_RECORD', message, cause);

export const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : show(error));

export const isOwnField = (value: unknown): value is Field =>
  typeof value === 'string' || value === null || value instanceof Uint8Array;

/** The second test is for bytes from another realm, such as a test runner's sandbox. */
const isField = (value: unknown): value is Field => isOwnField(value) || isUint8Array(value);

export const copyOf = (field: Field): Field =>
  typeof field === 'string' || field === null ? field : Buffer.from(field);

export function checkMessage(message: unknown): void {
  if (typeof message !== 'object' || message === null) {
    throw invalid(`A record must be an object such as { value: 'text' }, but is ${show(message)}.`);
  }
}

export function fieldOf(name: 'key' | 'value', data: unknown, serializer: Serializer<never> | null): Field {
  if (serializer !== null && data !== null && data !== undefined) return serialize(name, data, serializer);
  if (isField(data)) return data;
  throw invalid(
    data === undefined
      ? 'A record has no value. Give it one, or null for a tombstone.'
      : `A record's ${name} must be a string, a Uint8Array or null, but is ${show(data)}. Encode it, or give topic() a ${name}Serializer.`,
  );
}

function serialize(name: string, data: unknown, serializer: Serializer<never>): Field {
  let field: unknown;
  try {
    field = serializer(data as never);
  } catch (error) {
    throw invalid(`The ${name}Serializer refused a record: ${reasonOf(error)}`, error);
  }
  if (isField(field)) return field;
  throw invalid(`The ${name}Serializer must return a string, a Uint8Array or null, but gave ${show(field)}.`);
}

export function checkTimestamp(timestamp: unknown): number {
  if (isWhole(timestamp, 0, Number.MAX_SAFE_INTEGER)) return timestamp;
  throw invalid(
    `A record's timestamp must be whole milliseconds since 1970, as from Date.now(), but is ${show(timestamp)}.`,
  );
}

export function checkPartition(partition: unknown): number {
  if (isWhole(partition, 0, MAX_INT32)) return partition | 0;
  throw refusal(
    'INVALID_PARTITION',
    `A record's partition must be a whole number, 0 or more, but is ${show(partition)}. Leave it out to have one chosen.`,
  );
}

export function setHeaders(draft: Draft, headers: NonNullable<Message['headers']>): void {
  if (typeof headers !== 'object') throw invalidHeaders(headers);
  if (Symbol.iterator in headers) {
    for (const pair of headers) {
      if (!Array.isArray(pair) || pair.length !== 2 || typeof pair[0] !== 'string')
        throw invalidHeaders(pair);
      addHeader(draft, pair[0], pair[1]);
    }
    return;
  }
  for (const name in headers) if (Object.hasOwn(headers, name)) addHeader(draft, name, headers[name]);
}

function addHeader(draft: Draft, name: string, value: unknown): void {
  if (value === undefined) return;
  if (!isField(value)) {
    throw invalid(`Header ${show(name)} must be a string, a Uint8Array or null, but is ${show(value)}.`);
  }
  draft.headers[draft.headerFields++] = name;
  draft.headers[draft.headerFields++] = value;
}

const invalidHeaders = (found: unknown) =>
  invalid(
    `Headers must be { name: value } or an array of [name, value] pairs. Found ${show(found)} instead.`,
  );
