import type { Producer, ProducerError, ProducerOptions, RecordCounts, Stats } from 'millrace';
import { sleep } from '../clock';
import { TransactionalProducer } from '../exactly-once/transactional-producer';
import { STALL_MS, WaitReporter } from '../monitoring/wait-reporter';
import type { InputPlan, Plan } from '../plan';
import type { Run } from '../run';

const RETRY_MS = 1000;

/** How long one question about a missing topic may take. */
const FIND_MS = 10_000;

/** How often a topic that refuses the shipper is tried again. */
const REFUSED_RETRY_MS = 10_000;

/** The cluster, as the main thread sees it. */
export class Destination {
  private readonly waits: WaitReporter;
  /** The topics that files have waited for, each with its partition count, or with 0 while they still do. */
  readonly awaitedTopics = new Map<string, number>();
  private readonly creations = new Map<string, Promise<void>>();
  private flushing?: Promise<unknown>;
  private connected?: Promise<void>;
  private closed?: Promise<RecordCounts>;

  private constructor(
    readonly producer: Producer,
    /** If set, this writes the records, and `producer` only looks topics up. */
    readonly transactional: TransactionalProducer | undefined,
    private readonly plan: Plan,
    private readonly run: Run,
  ) {
    this.waits = new WaitReporter(transactional ?? producer, run);
  }

  static async open(options: ProducerOptions, plan: Plan, run: Run): Promise<Destination> {
    const { createProducer } = await import('millrace');
    // Receipts report failures, and the shipper words its own waits. At a second signal the process must not wait.
    const all = { ...options, flushOnExitMs: 0, onError() {}, logger() {} };
    const transactional =
      plan.exactlyOnce && new TransactionalProducer(createProducer, all, plan.exactlyOnce.id, run.clock);
    return new Destination(createProducer(all), transactional, plan, run);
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
      // Each line names its topic then, and the count only says that the cluster is there.
      return input.recipe.routes ? 1 : await this.usablePartitions(input);
    } catch (error) {
      if (!signal.aborted) this.run.fail((error as Error).message);
      return undefined;
    }
  }

  /** Sends what lingers for more records, which will not come before it is acknowledged. */
  readonly endLinger = (): void => {
    // Receipts report the failures.
    this.flushing ??= this.producer
      .flush()
      .catch(() => {})
      .finally(() => {
        this.flushing = undefined;
      });
  };

  /** Resolves once the topic can be written to, or the run stops. `file` is named if that takes long. */
  untilCreated(topic: string, file: string): Promise<void> {
    const creation = this.creations.get(topic) ?? this.awaitCreation(topic, file);
    this.creations.set(topic, creation);
    return creation;
  }

  private async awaitCreation(topic: string, file: string): Promise<void> {
    const { clock, problems, stopped: signal, warn } = this.run;
    const key = Symbol(topic);
    let remedy = 'If it does not exist, create it, or name a fallback-topic.';
    const cancel = clock.after(STALL_MS, () => {
      const problem = `${file} waits for the topic "${topic}", and so does any other file with lines for it. ${remedy}`;
      problems.set(key, problem);
      warn(problem);
    });
    this.awaitedTopics.set(topic, 0);
    do {
      try {
        const { length } = await this.producer.topic(topic).partitions({ signal, timeoutMs: FIND_MS });
        this.awaitedTopics.set(topic, length);
        break;
      } catch (error) {
        if ((error as ProducerError).code === 'BROKER_ERROR') remedy = (error as Error).message;
      }
    } while (await sleep(clock, RETRY_MS, signal));
    cancel();
    this.creations.delete(topic);
    if (problems.delete(key) && !signal.aborted) warn(`No file waits for the topic "${topic}" any longer.`);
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
        await sleep(this.run.clock, RETRY_MS, signal);
        signal.throwIfAborted();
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
        await sleep(this.run.clock, REFUSED_RETRY_MS, signal);
        signal.throwIfAborted();
      }
    }
  }
}
