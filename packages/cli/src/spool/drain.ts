import { isUtf8 } from 'node:buffer';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32cOfParts } from '@millrace/protocol';
import { forgetCluster, NodeDisk, toPromise } from '@millrace/spool';
import {
  createProducer,
  type FailedRecord,
  type Producer,
  type ProducerError,
  type ProducerOptions,
} from 'millrace';
import { EXIT_FAILED, EXIT_OK } from '../command';
import { stopSignal } from '../signals';
import { warn } from '../terminal';
import { counted } from './status';

const REFUSED_FILE = 'refused.jsonl';

const textOrBase64 = (bytes: Uint8Array | null): string | { base64: string } | null =>
  bytes &&
  (isUtf8(bytes) ? Buffer.from(bytes).toString() : { base64: Buffer.from(bytes).toString('base64') });

function linesOf({ code, kafkaError, message, written }: ProducerError, records: FailedRecord[]): string {
  const lines = records.map(({ key, value, headers, ...rest }) => {
    const record = {
      ...rest,
      key: textOrBase64(key),
      value: textOrBase64(value),
      headers: headers.map(([name, bytes]) => [name, textOrBase64(bytes)]),
      error: { code, kafkaError, message, written },
    };
    return `${JSON.stringify(record)}\n`;
  });
  return lines.join('');
}

/** A refused record leaves the spool, and no application takes it. Returns false if it had to be printed instead. */
function keepRefused(path: string, lines: string): boolean {
  try {
    appendFileSync(path, lines, { mode: 0o600, flush: true });
    return true;
  } catch (error) {
    warn(`Refused records go to standard output, and the drain stops: ${(error as Error).message}.`);
    process.stdout.write(lines);
    return false;
  }
}

async function connected(options: ProducerOptions, signal: AbortSignal): Promise<Producer> {
  const producer = createProducer(options);
  try {
    await producer.connect({ signal });
    return producer;
  } catch (error) {
    await producer.close({ timeoutMs: 0 });
    throw error;
  }
}

export async function drain(directory: string, given: ProducerOptions, anyCluster: boolean): Promise<number> {
  const unwritable = new AbortController();
  const signal = AbortSignal.any([stopSignal(), unwritable.signal]);
  const refusedPath = join(directory, REFUSED_FILE);
  let refused = 0;
  const options: ProducerOptions = {
    ...given,
    spool: { directory, maxBytes: Number.MAX_SAFE_INTEGER },
    // The application's properties may name a timeout that its whole backlog has outlived.
    deliveryTimeoutMs: Infinity,
    logger: ({ level, message }) => level !== 'debug' && !isRefusal(message) && warn(message),
    onError(error, records) {
      if (records.length > 0 && !keepRefused(refusedPath, linesOf(error, records))) unwritable.abort();
      refused += records.length;
    },
  };
  const producer = await connected(options, signal).catch(async (error: Error) => {
    if (!anyCluster || !error.message.includes('--any-cluster')) throw error;
    await toPromise(forgetCluster(new NodeDisk(directory, true), crc32cOfParts));
    return connected(options, signal);
  });
  // The counts below say what failed, and what a signal has left.
  await producer.flush({ signal }).catch(() => {});
  const { delivered, failed, unknown, spooled = 0 } = await producer.close({ timeoutMs: 0 });
  const { possibleDuplicates = 0, damagedFrames = 0 } = producer.stats().spool ?? {};
  const lost = failed + unknown - refused;
  const keptIn = unwritable.signal.aborted ? `above or in ${refusedPath}` : `in ${refusedPath}`;
  const sentences = [
    `Delivered ${counted(delivered, 'record')}.`,
    possibleDuplicates > 0 && `Kafka may have stored ${counted(possibleDuplicates, 'record')} twice.`,
    refused > 0 && `Kafka refused ${counted(refused, 'record')}, now ${keptIn}.`,
    lost > 0 && `Lost ${counted(lost, 'record')}.`,
    spooled > 0 ? `The spool still holds ${counted(spooled, 'record')}.` : 'The spool is empty.',
  ];
  console.log(sentences.filter(Boolean).join(' '));
  return failed + unknown + spooled + damagedFrames === 0 ? EXIT_OK : EXIT_FAILED;
}

/** `connect` rejects with a spool's refusal, so the log need not repeat it. */
const isRefusal = (message: string): boolean => message.includes('cannot be used.');
