import { resolve } from 'node:path';
import { refusal, type Settings, type SpoolSettings } from '@millrace/contract';
import type { SpoolOptions } from '../types';
import { aBoolean, checkOptions, type Rule, rule, whole } from './rules';

const KIB = 1024;
const MIB = 1024 * KIB;
const MAX_MEMORY_BYTES = 32 * MIB;
/** Space is freed a segment at a time, and a segment is this share of the spool. */
const SEGMENT_SHARE = 1 / 32;

const RULES: Record<keyof SpoolOptions, Rule> = {
  directory: rule('a path', (value) => typeof value === 'string' && value !== '' && !value.includes('\0')),
  maxBytes: whole(64 * KIB, Number.MAX_SAFE_INTEGER),
  sync: aBoolean,
};

export function spoolSettingsOf(
  given: SpoolOptions | undefined,
  bufferBytes: number,
  maxRequestBytes: number,
  unknownTopicTimeoutMs = Infinity,
): SpoolSettings | null {
  if (given === undefined) return null;
  const { directory, maxBytes = 1024 * MIB, sync = true } = checkOptions('spool', given, RULES);
  if (directory === undefined)
    throw refusal('INVALID_OPTION', 'spool needs a directory, as in { directory: "/var/spool/orders" }.');
  const memoryBytes = Math.max(Math.min(bufferBytes, MAX_MEMORY_BYTES), 2 * maxRequestBytes);
  return { directory: resolve(directory), maxBytes, sync, memoryBytes, unknownTopicTimeoutMs };
}

/** The largest batch that suits the spool. */
export const spoolBatchBytesOf = (spool: SpoolSettings | null): number =>
  spool ? Math.floor(SEGMENT_SHARE * spool.maxBytes) : Infinity;

export function checkSpoolCombination({ spool, transactionalId, acks, idempotent }: Settings): void {
  if (!spool) return;
  const refuse = (option: string, reason: string): never => {
    throw refusal('INVALID_OPTION', `spool cannot be used with ${option}: ${reason}. Remove one of the two.`);
  };
  if (transactionalId !== null)
    refuse('transactionalId', 'a restart aborts the open transaction, so its records must not be sent again');
  if (acks !== -1) refuse(`acks ${acks}`, 'a record would leave the disk while a broker could still lose it');
  if (!idempotent) refuse('idempotent: false', 'without sequence numbers a restart would repeat records');
}
