import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import {
  appendRefused,
  claimRefused,
  lockForResending,
  REFUSED_FILE,
  refusedLineOf,
  refusedRecordOf,
} from '@millrace/spool';
import type { Producer, ProducerError, ProducerOptions } from 'millrace';
import { EXIT_FAILED, EXIT_OK } from '../command';
import { stopSignal } from '../signals';
import { warn } from '../terminal';
import { connected } from './drain';
import { counted } from './status';

const BYTES_AT_ONCE = 1024 * 1024;
const MAX_WARNINGS = 20;

/** Sends the lines of claimed files. Each line ends in Kafka, or back in `refused.jsonl`. */
class Resender {
  delivered = 0;
  kept = 0;
  readonly #warnings = new Set<string>();
  /** A topic that cannot be described is asked for once, and not for each of its lines. */
  readonly #partitionCounts = new Map<string, Promise<number>>();

  constructor(
    private readonly producer: Producer,
    private readonly directory: string,
    private readonly signal: AbortSignal,
  ) {}

  async resend(path: string): Promise<void> {
    let sends: Promise<Buffer | null>[] = [];
    let bytes = 0;
    let number = 0;
    // Latin-1 keeps every byte, so a line that is no record goes back as it came.
    for await (const text of createInterface({
      input: createReadStream(path, 'latin1'),
      crlfDelay: Infinity,
    })) {
      sends.push(this.#send(Buffer.from(`${text}\n`, 'latin1'), ++number));
      bytes += text.length;
      if (bytes < BYTES_AT_ONCE) continue;
      await this.#keep(sends);
      [sends, bytes] = [[], 0];
    }
    await this.#keep(sends);
    await rm(path);
  }

  async #keep(sends: Promise<Buffer | null>[]): Promise<void> {
    const lines = (await Promise.all(sends)).filter((line) => line !== null);
    this.kept += lines.length;
    if (lines.length > 0) await appendRefused(this.directory, Buffer.concat(lines), Infinity);
  }

  /** Returns the line to keep, if it was not delivered. */
  async #send(line: Buffer, number: number): Promise<Buffer | null> {
    const text = line.toString().trim();
    if (text === '') return null;
    let record: ReturnType<typeof refusedRecordOf>;
    try {
      if (!isUtf8(line)) throw new Error('it is not UTF-8');
      record = refusedRecordOf(text);
    } catch (error) {
      this.#warn(
        `Line ${number} is no record, and is kept: ${(error as Error).message}. Correct it, or delete it.`,
      );
      return line;
    }
    const { isPartitionNamed, partition, ...message } = record;
    try {
      const count = await this.#partitionCountOf(record.topic);
      if (this.signal.aborted) return line;
      const staysInPlace = partition !== null && (isPartitionNamed || partition < count);
      await this.producer.send({ ...message, partition: staysInPlace ? partition : undefined });
      this.delivered++;
      return null;
    } catch (error) {
      const { code, kafkaError, message: reason, written } = error as ProducerError;
      this.#warn(reason);
      return Buffer.from(refusedLineOf(record, { code, kafkaError, message: reason, written }));
    }
  }

  #partitionCountOf(topic: string): Promise<number> {
    const { producer, signal } = this;
    const count =
      this.#partitionCounts.get(topic) ??
      producer
        .topic(topic)
        .partitions({ signal })
        .then(({ length }) => length);
    this.#partitionCounts.set(topic, count);
    return count;
  }

  #warn(message: string): void {
    if (this.#warnings.size >= MAX_WARNINGS || this.#warnings.has(message)) return;
    this.#warnings.add(message);
    warn(message);
  }
}

/** It does not open the spool, so it can run beside the producer that has it. */
export async function resendRefused(directory: string, options: ProducerOptions): Promise<number> {
  const signal = stopSignal();
  const unlock = await lockForResending(directory);
  if (!unlock)
    throw new Error(`Another "spool drain --refused" is at work in "${directory}". Wait for it to end.`);
  try {
    const producer = await connected(options, signal);
    const resender = new Resender(producer, directory, signal);
    signal.addEventListener('abort', () => void producer.close({ timeoutMs: 1000 }));
    try {
      for (const path of await claimRefused(directory)) await resender.resend(path);
    } finally {
      await producer.close({ timeoutMs: 0 });
    }
    const { delivered, kept } = resender;
    const rest = kept > 0 ? ` ${join(directory, REFUSED_FILE)} keeps ${counted(kept, 'line')}.` : '';
    console.log(`Delivered ${counted(delivered, 'record')}.${rest}`);
    return kept === 0 ? EXIT_OK : EXIT_FAILED;
  } finally {
    unlock();
  }
}
