import { type Failure, failure } from '@millrace/contract';
import { codeOf, type DamageReport, NewerFormatError, REFUSED_FILE } from '@millrace/spool';

/** These may pass by themselves, so a spool that meets one as it opens tries again. */
const PASSING_CODES = ['ENOSPC', 'EDQUOT', 'EIO', 'EMFILE', 'ENFILE', 'ENOMEM'];

export const mayPass = (error: Error): boolean => PASSING_CODES.includes(codeOf(error) ?? '');

export const SPOOLED = failure(
  'SPOOLED',
  'The producer ended before this record was acknowledged. It is in the spool, and the next producer with this ' +
    'directory, or "millrace spool drain", delivers it. Do not send it again.',
  'maybe',
);

export const LOST = failure(
  'SPOOL_DAMAGED',
  'Damage to the spool has taken them. What is left of the bytes is in its .damaged files.',
  'maybe',
);

export const NOT_SPOOLED = failure('CLOSED', 'The producer was closed before this record was in the spool.');

const refused = (directory: string, why: string): Failure =>
  failure('SPOOL_REFUSED', `The spool in "${directory}" cannot be used. ${why}`);

export const locked = (directory: string, holder: string): Failure =>
  refused(
    directory,
    `Another producer is using it (${holder}). Stop that one, or give each producer a directory of its own.`,
  );

export const waitingForLock = (directory: string, holder: string, maxBlockMs: number): Failure =>
  failure(
    'BUFFER_FULL',
    `The spool in "${directory}" is in use by ${holder}. This producer takes over if that lets go within maxBlockMs ` +
      `(${maxBlockMs} ms). Until then its records wait in the buffer.`,
  );

export const unusable = (directory: string, error: Error): Failure =>
  refused(
    directory,
    error instanceof NewerFormatError
      ? `${error.message} Upgrade millrace, or drain the spool with the release that wrote it.`
      : `${error.message}. Name a directory that this user may create and write.`,
  );

export const ofOtherCluster = (directory: string, own: string, met: string | null): Failure =>
  refused(
    directory,
    `It holds records for cluster ${own}, but the brokers belong to cluster ${met}. Check the brokers. If that ` +
      'cluster is gone for good, "millrace spool drain --any-cluster" delivers the records to this one.',
  );

export const diskProblem = (directory: string, error: Error): Failure =>
  failure(
    'BUFFER_FULL',
    `The spool in "${directory}" waits for its disk, and sends will wait once the buffer is full: ${error.message}.`,
  );

export const spoolFull = (directory: string, isAtMaxBytes: boolean): Failure =>
  failure(
    'BUFFER_FULL',
    `The spool in "${directory}" is full, and sends will wait once the buffer is too. Check the brokers, or ` +
      (isAtMaxBytes ? 'raise spool.maxBytes.' : 'free some space on its disk.'),
  );

export const damaged = (directory: string, { segment, start, end, keptIn }: DamageReport): Failure =>
  failure(
    'SPOOL_DAMAGED',
    `The spool in "${directory}" has ${end - start} damaged bytes at byte ${start} of ${segment}. ` +
      `${keptIn ? `A copy is in ${keptIn}` : 'No copy could be kept'}. The other records are delivered. Check the disk.`,
    'maybe',
  );

export const shareUsed = (directory: string, topic: string): Failure =>
  failure(
    'BUFFER_FULL',
    `Topic "${topic}" has used its share of the spool in "${directory}", so sends to its stalled partitions wait. ` +
      'Check the topic and its brokers, or raise spool.maxBytes.',
  );

export const movedRecords = (topic: string): string =>
  `Topic "${topic}" has fewer partitions than before. The spooled records of the others go where their keys belong ` +
  'now, and may be stored behind newer records with the same keys.';

const howToResend = (directory: string): string =>
  `"millrace spool drain --refused" sends the records in "${directory}/${REFUSED_FILE}" again.`;

export const keptRefused = (directory: string, topic: string, records: number, cause: Failure): string =>
  `Topic "${topic}": no handler took ${records} refused ${records === 1 ? 'record' : 'records'}. ${howToResend(directory)} Cause: ${cause.message}`;

export const refusedFileFull = (directory: string): Failure =>
  failure(
    'BUFFER_FULL',
    `${REFUSED_FILE} is full, so partitions with refused records wait. ${howToResend(directory)}`,
  );
