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

const throwing = (error: unknown): AnyMessage => ({
  get value(): never {
    throw error;
  },
});

/** Sizes up the messages of a `sendBatch` without composing them. It leaves every fault for `Composer` to name. */
export function survey(messages: readonly AnyMessage[], memo: HeaderMemo): Survey {
  const copies = messages.slice();
  let guessedBytes = 0;
  let index = 0;
  try {
    for (; index < copies.length && guessedBytes !== Infinity; index++) {
      const message = copies[index];
      if (typeof message !== 'object' || message === null) return { copies, guessedBytes: Infinity };
      const { key = null, value, headers: given, partition, timestamp } = message;
      const headers = (given === undefined ? given : memo.read(given)) as AnyMessage['headers'];
      copies[index] = { key, value, headers, partition, timestamp };
      const headerBytes = headers === undefined ? 1 : (memo.encodingOf(headers)?.length ?? Infinity);
      guessedBytes += guessOf(key) + guessOf(value) + headerBytes;
    }
  } catch (error) {
    copies[index] = throwing(error);
    guessedBytes = Infinity;
  }
  return { copies, guessedBytes };
}
