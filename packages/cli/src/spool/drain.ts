import { join } from 'node:path';
import { crc32cOfParts } from '@millrace/protocol';
import { countRefused, forgetCluster, NodeDisk, REFUSED_FILE, toPromise } from '@millrace/spool';
import { createProducer, type Producer, type ProducerOptions } from 'millrace';
import { EXIT_FAILED, EXIT_OK } from '../command';
import { stopSignal } from '../signals';
import { warn } from '../terminal';
import { contentsOf, counted } from './status';

const STALLED_MS = 15_000;

export async function connected(options: ProducerOptions, signal: AbortSignal): Promise<Producer> {
  const producer = createProducer(options);
  try {
    await producer.connect({ signal });
    return producer;
  } catch (error) {
    await producer.close({ timeoutMs: 0 });
    throw error;
  }
}

/** What only an operator can mend stays in the spool, so the drain ends once no record has left for a while. */
async function flushWhileItMoves(producer: Producer, signal: AbortSignal): Promise<void> {
  for (let before = Infinity; !signal.aborted; ) {
    await producer.flush({ signal, timeoutMs: STALLED_MS }).catch(() => {});
    const { pending } = producer.stats().records;
    if (pending === 0 || pending === before) return;
    before = pending;
  }
}

export async function drain(directory: string, given: ProducerOptions, anyCluster: boolean): Promise<number> {
  const signal = stopSignal();
  const refusedBefore = await countRefused(directory);
  // The log says all that the producer's warnings would.
  process.removeAllListeners('warning');
  const options: ProducerOptions = {
    ...given,
    spool: { directory, maxBytes: Number.MAX_SAFE_INTEGER },
    // The application's properties may name a timeout that its whole backlog has outlived.
    deliveryTimeoutMs: Infinity,
    maxBlockMs: 0,
    logger: ({ level, message }) => level !== 'debug' && !isRefusal(message) && warn(message),
  };
  const producer = await connected(options, signal).catch(async (error: Error) => {
    if (!anyCluster || !error.message.includes('--any-cluster')) throw error;
    await toPromise(forgetCluster(new NodeDisk(directory, true), crc32cOfParts));
    return connected(options, signal);
  });
  // The counts below say what failed, and what a signal has left.
  await flushWhileItMoves(producer, signal);
  const { delivered, failed, unknown, spooled = 0 } = await producer.close({ timeoutMs: 0 });
  const { possibleDuplicates = 0, damagedFrames = 0 } = producer.stats().spool ?? {};
  const refused = (await countRefused(directory)) - refusedBefore;
  const { records: left } = await contentsOf(directory);
  // A refused record that the file could not take has failed, and is still in the spool.
  const lost = failed + unknown - refused - (left - spooled);
  const sentences = [
    `Delivered ${counted(delivered, 'record')}.`,
    possibleDuplicates > 0 && `Kafka may have stored ${counted(possibleDuplicates, 'record')} twice.`,
    refused > 0 && `Kafka refused ${counted(refused, 'record')}, now in ${join(directory, REFUSED_FILE)}.`,
    lost > 0 && `Lost ${counted(lost, 'record')}.`,
    left > 0 ? `The spool still holds ${counted(left, 'record')}.` : 'The spool is empty.',
  ];
  console.log(sentences.filter(Boolean).join(' '));
  return failed + unknown + spooled + damagedFrames === 0 ? EXIT_OK : EXIT_FAILED;
}

/** `connect` rejects with a spool's refusal, so the log need not repeat it. */
const isRefusal = (message: string): boolean => message.includes('cannot be used.');
