import { fieldBytes, fieldLength, type HeaderMemo } from '@millrace/shared-memory';
import type { AnyMessage } from './composer';
import { isOwnField } from './fields';

export interface Survey {
  /** They stand in for the messages, so that no getter runs twice. */
  copies: readonly AnyMessage[];
  /** As `Draft.measure` guesses it. Infinity unless every field is plain, and all headers are the memo's. */
  guessedBytes: number;
}

const guessOf = (field: unknown): number =>
  isOwnField(field) ? fieldBytes(fieldLength(field, false)) : Infinity;

/** Sizes up the messages of a `sendBatch` without composing them. It leaves every fault for `Composer` to name. */
export function survey(messages: readonly AnyMessage[], memo: HeaderMemo): Survey {
  const copies = messages.slice();
  let guessedBytes = 0;
  try {
    for (let index = 0; index < copies.length && guessedBytes !== Infinity; index++) {
      if (typeof copies[index] !== 'object') return { copies, guessedBytes: Infinity };
      const { key = null, value, headers, partition, timestamp } = copies[index];
      copies[index] = { key, value, headers, partition, timestamp };
      const headerBytes = headers === undefined ? 1 : (memo.recallObject(headers)?.length ?? Infinity);
      guessedBytes += guessOf(key) + guessOf(value) + headerBytes;
    }
  } catch {
    guessedBytes = Infinity;
  }
  return { copies, guessedBytes };
}
