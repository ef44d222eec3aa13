import { setTimeout as sleep } from 'node:timers/promises';
import type { Producer, ProducerError, ProducerOptions, RecordCounts, Stats } from 'millrace';
import { TransactionalProducer } from '../exactly-once/transactional-producer';
import { WaitReporter } from '../monitoring/wait-reporter';
import { hasSeparateInputs, type InputPlan, type Plan } from '../plan';
import type { Run } from '../run';
import { isFaultOfRecord, Refusals } from './refusals';
import type { RejectsFiles } from './rejects';

const RETRY_MS = 1000;

/** How often a topic that refuses the shipper is tried again. */
const REFUSED_RETRY_MS = 10_000;

/** The cluster, as the main thread sees it. */
export class Destination {
  private readonly waits: WaitReporter;
  private connected?: Promise<void>;
  private closed?: Promise<RecordCounts>;

  private constructor(
    readonly producer: Producer,
    /** If set, this writes the records, and `producer` only looks topics up. */
    readonly transactional: TransactionalProducer | undefined,
    private readonly refusals: Refusals | undefined,
    private readonly plan: Plan,
    private readonly run: Run,
  ) {
    this.waits = new WaitReporter(transactional ?? producer, run);
  }

  static async open(
    options: ProducerOptions,
    plan: Plan,
    run: Run,
    rejects: RejectsFiles,
  ): Promise<Destination> {
    const { createProducer } = await import('millrace');
    // `flush` reports failures. At a second signal the process must not wait.
    const all = { ...options, flushOnExitMs: 0, onError() {} };
    const transactional =
      plan.exactlyOnce && new TransactionalProducer(createProducer, all, plan.exactlyOnce.id);
    // A transaction in which a record failed cannot commit, so nothing is skipped there.
    const skips = plan.follow && !transactional && plan.inputs.some(({ recipe }) => recipe.skipBadLines);
    const refusals = skips || hasSeparateInputs(plan) ? new Refusals(plan.inputs, rejects, run) : undefined;
    const producer = createProducer({ ...all, onError: refusals?.take ?? all.onError });
    return new Destination(producer, transactional, refusals, plan, run);
  }

  stats(): Stats {
    return (this.transactional ?? this.producer).stats();
  }

  /** Tells the user if the wait is long. */
  waitFor<T>(answer: Promise<T>): Promise<T> {
    return this.waits.during(undefined, answer);
  }

  /** Resolves to its partition count. Rejects if it cannot be found, or the run stops. */
  async findTopic(topic: string): Promise<number> {
    await this.connection();
    const signal = this.run.stopped;
    return (await this.waits.during(topic, this.producer.topic(topic).partitions({ signal }))).length;
  }

  /** Undefined if the run stopped first. A run that follows waits for brokers that are away. */
  async partitionCount(input: InputPlan): Promise<number | undefined> {
    const signal = this.run.stopped;
    try {
      await this.connection();
      return await this.usablePartitions(input);
    } catch (error) {
      if (!signal.aborted) this.run.fail((error as Error).message);
      return undefined;
    }
  }

  async flush(): Promise<void> {
    const { refusals } = this;
    // A flush waits for all of its records, also if one of them fails.
    await this.producer.flush().catch((error) => {
      if (!refusals || !isFaultOfRecord(error)) throw error;
    });
    // The flush does not tell of records that other threads appended, and that failed, before it began.
    const { records, lastError } = this.producer.stats();
    const failed = records.failed + records.unknown;
    if (refusals) await refusals.account(failed);
    else if (failed > 0) throw new Error(lastError?.message ?? 'Some records failed.');
  }

  /**
   * Waits for one topic's records. A record does not say which input made it, so this rejects with a `TopicRefusal`
   * if any was refused since `sinceMs`. Only for a plan with separate inputs.
   */
  async flushTopic(topic: string, sinceMs: number): Promise<void> {
    const refusals = this.refusals as Refusals;
    const error = await this.producer
      .topic(topic)
      .flush()
      .then(
        () => undefined,
        (error: ProducerError) => error,
      );
    const { state, records } = this.producer.stats();
    if (error && state !== 'running') throw error;
    await refusals.account(records.failed + records.unknown);
    const refusal = refusals.byTopic.get(topic);
    if (refusal && refusal.atMs >= sinceMs) throw refusal;
    if (error && !refusal && !isFaultOfRecord(error)) throw error;
  }

  /** Fails whatever has not been acknowledged, which ends every wait for the brokers. */
  abandon(): void {
    void this.close({ timeoutMs: 0 });
  }

  async close(deadline: { timeoutMs?: number } = {}): Promise<RecordCounts> {
    this.waits.close();
    this.closed ??= this.producer.close(deadline);
    await this.transactional?.close(deadline.timeoutMs);
    return this.closed;
  }

  private connection(): Promise<void> {
    this.connected ??= this.waitFor(this.connect());
    return this.connected;
  }

  private async connect(): Promise<void> {
    const signal = this.run.stopped;
    for (;;) {
      try {
        return await this.producer.connect({ signal });
      } catch (error) {
        const { code, message } = error as ProducerError;
        if (!this.plan.follow || !['CONNECTION_FAILED', 'METADATA_TIMEOUT', 'TIMEOUT'].includes(code))
          throw error;
        this.waits.announce(message);
        await sleep(RETRY_MS, undefined, { signal });
      }
    }
  }

  /** Among several inputs, one whose topic cannot be written to waits for the remedy, and the others go on. */
  private async usablePartitions({ topic = '', recipe: { partition = 0 } }: InputPlan): Promise<number> {
    const signal = this.run.stopped;
    for (let attempt = 0; ; attempt++) {
      try {
        const length = await this.findTopic(topic);
        if (partition < length) return length;
        throw new Error(
          `-p ${partition} is out of range: the topic "${topic}" has partitions 0 to ${length - 1}.`,
        );
      } catch (error) {
        const { code = 'BROKER_ERROR', message } = error as ProducerError;
        if (this.plan.inputs.length === 1 || code !== 'BROKER_ERROR') throw error;
        if (attempt === 0) this.run.warn(`${message} Its input waits, and the others go on.`);
        await sleep(REFUSED_RETRY_MS, undefined, { signal });
      }
    }
  }
}
