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
  when: 'at the call' | 'after waiting',
  records = 1,
): ProducerError {
  const refusal = error as ProducerError;
  // A call that comes after the transaction's end was never a part of it.
  const isOutside = when === 'at the call' && refusal?.code === 'TRANSACTION_STATE';
  if (!isOutside) writer.markAbortOnly(transaction);
  if (when === 'at the call') writer.countRefused(records);
  else writer.countFailedSends(records);
  return refusal;
}
