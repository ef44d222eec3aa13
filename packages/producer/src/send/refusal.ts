import type { Writer } from '@millrace/shared-memory';
import type { ProducerError } from '../types';

/**
 * Every record that does not enter the arena, and whose caller gets an error, passes through here. So each is
 * counted once, and its transaction cannot commit without it.
 */
export function refuse(
  writer: Writer,
  transaction: number,
  error: unknown,
  when: 'at the call' | 'while blocking' | 'after waiting',
  records = 1,
): ProducerError {
  const refusal = error as ProducerError;
  // A call that comes after the transaction's end was never a part of it.
  const isOutside = when === 'at the call' && refusal?.code === 'TRANSACTION_STATE';
  if (!isOutside) writer.markAbortOnly(transaction);
  // A call that blocks throws the error itself, so its record was never accepted, however long it has waited.
  if (when === 'after waiting') writer.countFailedSends(records);
  else writer.countRefused(records);
  return refusal;
}
