import { isUtf8 } from 'node:buffer';

/** One line of `refused.jsonl`. */
export interface RefusedRecord {
  topic: string;
  partition: number | null;
  /** Otherwise the record may go to another partition if this one is gone. */
  isPartitionNamed: boolean;
  timestamp: number | undefined;
  key: Buffer | null;
  value: Buffer | null;
  headers: [string, Buffer | null][];
}

type Field = string | { base64: string } | null;

const fieldOf = (bytes: Buffer | null): Field =>
  bytes && (isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') });

export function refusedLineOf({ key, value, headers, ...rest }: RefusedRecord, error: object): string {
  const fields = {
    key: fieldOf(key),
    value: fieldOf(value),
    headers: headers.map(([name, bytes]) => [name, fieldOf(bytes)]),
  };
  return `${JSON.stringify({ ...rest, ...fields, error })}\n`;
}

function bytesOf(field: Field | undefined, name: string): Buffer | null {
  if (field === null || field === undefined) return null;
  if (typeof field === 'string') return Buffer.from(field);
  if (typeof field.base64 === 'string') return Buffer.from(field.base64, 'base64');
  throw new Error(`its ${name} is not text, { "base64": … } or null`);
}

/** People mend these lines by hand, so it throws the reason if one is no record. */
export function refusedRecordOf(line: string): RefusedRecord {
  const {
    topic,
    partition = null,
    isPartitionNamed,
    timestamp,
    key,
    value,
    headers = [],
  } = JSON.parse(line) ?? {};
  if (typeof topic !== 'string') throw new Error('it names no topic');
  // A missing value must not pass for a tombstone, which would delete its key.
  if (value === undefined) throw new Error('it has no value');
  if (!Array.isArray(headers) || !headers.every(Array.isArray))
    throw new Error('its headers are not a list of [name, value]');
  return {
    topic,
    partition,
    isPartitionNamed: isPartitionNamed === true,
    timestamp: timestamp ?? undefined,
    key: bytesOf(key, 'key'),
    value: bytesOf(value, 'value'),
    headers: headers.map(([name, field]) => [name, bytesOf(field, 'header')]),
  };
}
