import { createProducer, type Producer, type ProducerError, type ProducerOptions } from 'millrace';
import { BatchSender } from './batch-sender';
import { toMilliseconds } from './options';
import type { ChosenPartitioner } from './partitioners';
import type { ProducerConfig } from './types';

/**
 * The millrace producers behind one KafkaJS producer, from `connect` to `disconnect`. KafkaJS chooses `acks`
 * and whether to be in a transaction call by call, and millrace producer by producer, so each kind of call
 * starts its own on first use.
 */
export class ProducerSet {
  readonly origin: { broker: string; clientId: string };
  readonly #options: ProducerOptions;
  readonly #config: ProducerConfig;
  readonly #partitioner: ChosenPartitioner;
  readonly #byAcks = new Map<number, { producer: Producer; sender: BatchSender }>();
  #transactional: Producer | undefined;

  constructor(options: ProducerOptions, config: ProducerConfig, partitioner: ChosenPartitioner) {
    this.origin = { broker: String(options.brokers), clientId: String(options.clientId) };
    this.#options = options;
    this.#config = config;
    this.#partitioner = partitioner;
  }

  /** `extraMs` is for opening the connection, and for the start of the sender's thread. */
  async connect(extraMs: number): Promise<void> {
    const likeliest = this.#config.transactionalId ? this.transactional() : this.plain(-1).producer;
    const timeoutMs = toMilliseconds(Number(this.#options.requestTimeoutMs) + extraMs, 1);
    try {
      await likeliest.connect({ timeoutMs });
    } catch (thrown) {
      const error = thrown as ProducerError;
      if (error.code === 'CONNECTION_FAILED') await this.#checkSsl();
      // KafkaJS reports a broker that never answered as a connection error, and not as a request timeout.
      throw error.code === 'TIMEOUT' ? Object.assign(error, { code: 'CONNECTION_FAILED' }) : error;
    }
  }

  /**
   * millrace retries when an `ssl` function returns invalid options. Given them as an object it throws
   * `INVALID_OPTION`, so this check lets `connect` fail at once.
   */
  async #checkSsl(): Promise<void> {
    const { brokers, ssl } = this.#options;
    if (typeof ssl !== 'function' || this.#config.millrace?.ssl) return;
    await createProducer({ brokers, ssl: await ssl() }).close();
  }

  plain(acks: number): { producer: Producer; sender: BatchSender } {
    let entry = this.#byAcks.get(acks);
    if (!entry) {
      const idempotent = acks === -1 && this.#config.idempotent !== false;
      const producer = createProducer({ ...this.#options, acks: acks as 0 | 1 | -1, idempotent });
      entry = { producer, sender: new BatchSender(producer, this.#partitioner) };
      this.#byAcks.set(acks, entry);
    }
    return entry;
  }

  transactional(): Producer {
    const transactionalId = String(this.#config.transactionalId);
    const transactionTimeoutMs = toMilliseconds(this.#config.transactionTimeout, 1);
    this.#transactional ??= createProducer({ transactionTimeoutMs, ...this.#options, transactionalId });
    return this.#transactional;
  }

  get all(): Producer[] {
    const plain = Array.from(this.#byAcks.values(), ({ producer }) => producer);
    return this.#transactional ? [...plain, this.#transactional] : plain;
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((producer) => producer.close()));
  }
}
