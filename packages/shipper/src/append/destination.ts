import { setTimeout as sleep } from 'node:timers/promises';
import type { Producer, ProducerError, ProducerOptions, RecordCounts, Topic } from 'millrace';
import type { Job } from '../pipeline/task';
import type { Run } from '../run';

const RETRY_MS = 1000;

/** How long records may wait before the user is told why. */
const STALL_MS = 5000;

/** The topic, as the main thread sees it. */
export class Destination {
  readonly writer: Topic;
  private readonly watchdog: NodeJS.Timeout;
  private isStalled = false;

  private constructor(
    private readonly producer: Producer,
    private readonly topic: string,
    private readonly run: Run,
  ) {
    // Throws now if the name is not valid.
    this.writer = producer.topic(topic);
    this.watchdog = setInterval(() => this.reportStall(), 1000).unref();
  }

  static async open(options: ProducerOptions, topic: string, run: Run): Promise<Destination> {
    const { createProducer } = await import('millrace');
    // `flush` reports failures. At a second signal the process must not wait.
    return new Destination(createProducer({ ...options, flushOnExitMs: 0, onError() {} }), topic, run);
  }

  get target(): Job['target'] {
    return { handle: this.producer.handle, topic: this.topic };
  }

  /** Undefined if the run stopped first. With `isPatient`, unreachable brokers are waited for. */
  async partitionCount(isPatient: boolean, wanted: number | undefined): Promise<number | undefined> {
    const signal = this.run.stopped;
    try {
      await this.connect(isPatient);
      const { length } = await this.writer.partitions({ signal });
      if (wanted === undefined || wanted < length) return length;
      this.run.fail(
        `-p ${wanted} is out of range: the topic "${this.topic}" has partitions 0 to ${length - 1}.`,
      );
    } catch (error) {
      if (!signal.aborted) this.run.fail((error as Error).message);
    }
    return undefined;
  }

  async flush(): Promise<void> {
    await this.producer.flush();
    // The flush does not tell of records that other threads appended, and that failed, before it began.
    const { records, lastError } = this.producer.stats();
    if (records.failed + records.unknown > 0) throw new Error(lastError?.message ?? 'Some records failed.');
  }

  close(): Promise<RecordCounts> {
    clearInterval(this.watchdog);
    return this.producer.close();
  }

  private async connect(isPatient: boolean): Promise<void> {
    const signal = this.run.stopped;
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.producer.connect({ signal });
      } catch (error) {
        const { code, message } = error as ProducerError;
        if (!isPatient || !['CONNECTION_FAILED', 'METADATA_TIMEOUT', 'TIMEOUT'].includes(code)) throw error;
        if (attempt === 0) this.run.warn(`Waiting for the brokers. ${message}`);
        await sleep(RETRY_MS, undefined, { signal });
      }
    }
  }

  private reportStall(): void {
    const { buffer, lastError } = this.producer.stats();
    const isStalled = buffer.oldestRecordAgeMs >= STALL_MS;
    if (isStalled && !this.isStalled)
      this.run.warn(`Waiting for the brokers. ${lastError?.message ?? ''}`.trim());
    if (!isStalled && this.isStalled && !this.run.failure) this.run.warn('The wait for the brokers is over.');
    this.isStalled = isStalled;
  }
}
