import { refusal } from '@millrace/contract';
import type { Field } from '@millrace/shared-memory';
import { isWhole, MAX_INT32, show } from '../options/rules';
import type { Message, Serializer } from '../types';

export type AnyMessage = Message<unknown, unknown>;

export const invalid = (message: string, cause?: unknown) => refusal('INVALID_RECORD', message, cause);

export const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : show(error));

/** Unlike `instanceof`, the tag also knows bytes from another realm, such as a test runner's sandbox. */
const isField = (value: unknown): value is Field =>
  typeof value === 'string' ||
  value === null ||
  (ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === 'Uint8Array');

export const copyOf = (field: Field): Field =>
  typeof field === 'string' || field === null ? field : Buffer.from(field);

// The checks that every record passes are short, so that V8 inlines them. Their errors are made elsewhere.

export function checkMessage(message: unknown): void {
  if (typeof message !== 'object' || message === null) throw notAMessage(message);
}

const notAMessage = (found: unknown) =>
  invalid(`A record must be an object such as { value: 'text' }, but is ${show(found)}.`);

export function fieldOf(name: 'key' | 'value', data: unknown, serializer: Serializer<never> | null): Field {
  if (serializer !== null && data !== null && data !== undefined) return serialize(name, data, serializer);
  if (isField(data)) return data;
  throw notAField(name, data);
}

const notAField = (name: string, found: unknown) =>
  invalid(
    found === undefined
      ? 'A record has no value. Give it one, or null for a tombstone.'
      : `A record's ${name} must be a string, a Uint8Array or null, but is ${show(found)}. Encode it, or give topic() a ${name}Serializer.`,
  );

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

/** Puts the names and values into `fields` in turn, and returns how many that is. */
export function readHeaders(headers: NonNullable<Message['headers']>, fields: Field[]): number {
  if (typeof headers !== 'object') throw invalidHeaders(headers);
  if (Symbol.iterator in headers) return readHeaderPairs(headers, fields);
  let count = 0;
  for (const name in headers) {
    // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 folds this test into the loop, but calls `Object.hasOwn`.
    if (Object.prototype.hasOwnProperty.call(headers, name))
      count = addHeader(fields, count, name, headers[name]);
  }
  return count;
}

function readHeaderPairs(pairs: Iterable<unknown>, fields: Field[]): number {
  let count = 0;
  for (const pair of pairs) {
    const name: unknown = Array.isArray(pair) && pair.length === 2 ? pair[0] : null;
    if (typeof name !== 'string') throw invalidHeaders(pair);
    count = addHeader(fields, count, name, (pair as unknown[])[1]);
  }
  return count;
}

function addHeader(fields: Field[], count: number, name: string, value: unknown): number {
  if (value === undefined) return count;
  if (!isField(value)) throw invalidHeader(name, value);
  fields[count] = name;
  fields[count + 1] = value;
  return count + 2;
}

const invalidHeader = (name: string, found: unknown) =>
  invalid(`Header ${show(name)} must be a string, a Uint8Array or null, but is ${show(found)}.`);

const invalidHeaders = (found: unknown) =>
  invalid(
    `Headers must be { name: value } or an array of [name, value] pairs. Found ${show(found)} instead.`,
  );
