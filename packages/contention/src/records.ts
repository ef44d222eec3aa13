import { randomBytes } from 'node:crypto';
import type { KeyPattern } from './scenario';

/** A value is its writer's number in every byte, but for the record's number in the first four and the last four. */
export enum Value {
  number = 0,
  filling = 4,
  numberAgain = 96,
  bytes = 100,
}

export const KEY_BYTES = 16;
const KEY_COUNT = 8192;

export interface TestRecord {
  key: Uint8Array | null;
  value: Uint8Array;
}

const variedKeys = Array.from({ length: KEY_COUNT }, () => randomBytes(KEY_BYTES));
const hotKey = Buffer.alloc(KEY_BYTES, 'hot');
const KEYS: Record<KeyPattern, (Uint8Array | null)[]> = {
  keyless: variedKeys.map(() => null),
  keyed: variedKeys,
  hot: variedKeys.map((key, index) => (index % 10 === 0 ? key : hotKey)),
};

/** Returns a function that gives a writer's record of some number. The record is valid until the next call. */
export function recordsOf(writer: number, pattern: KeyPattern): (number: number) => TestRecord {
  const keys = KEYS[pattern];
  const record: TestRecord = { key: null, value: new Uint8Array(Value.bytes).fill(writer) };
  const view = new DataView(record.value.buffer);
  return (number) => {
    record.key = keys[number % KEY_COUNT];
    view.setInt32(Value.number, number, true);
    view.setInt32(Value.numberAgain, number, true);
    return record;
  };
}
