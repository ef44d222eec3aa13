import type { createProducer, OpenTransaction, Producer, ProducerError, ProducerOptions } from 'millrace';
import type { ExactlyOnce } from '../plan';

/** The producer's default. */
const TRANSACTION_TIMEOUT_MS = 60_000;

/** A run that has failed waits this long to abort its transaction, which would otherwise hold consumers back. */
const ABORT_MS = 2000;

/** The producer that holds the id, and the markers in the id's group. A fenced producer is replaced. */
export class TransactionalProducer {
  readonly timeoutMs: number;
  private readonly options: ProducerOptions;
  private producer: Producer;
  private isClosed = false;

  constructor(
    private readonly create: typeof createProducer,
    options: ProducerOptions,
    private readonly id: ExactlyOnce['id'],
  ) {
    this.timeoutMs = options.transactionTimeoutMs ?? TRANSACTION_TIMEOUT_MS;
    this.options = { maxBlockMs: Infinity, deliveryTimeoutMs: Infinity, ...options, transactionalId: id };
    this.producer = create(this.options);
  }

  stats() {
    return this.producer.stats();
  }

  /** A producer's first call fences every other that has the id, and ends what those left open. */
  begin(): Promise<OpenTransaction> {
    return this.producer.beginTransaction();
  }

  async replace(): Promise<void> {
    await this.producer.close({ timeoutMs: 0 });
    if (!this.isClosed) this.producer = this.create(this.options);
  }

  /** Waits until no transaction can change the marker. It fences nobody. */
  async readMarker(topic: string): Promise<string | null> {
    const [found] = await this.producer
      .committedOffsets({ groupId: this.id, partitions: [{ topic, partition: 0 }] })
      .catch((error) => Promise.reject(explainRights(error, topic)));
    return found?.metadata ?? null;
  }

  async sendMarker(transaction: OpenTransaction, topic: string, metadata: string): Promise<void> {
    await transaction
      .sendOffsets({ groupId: this.id, offsets: [{ topic, partition: 0, offset: 0, metadata }] })
      .catch((error) => Promise.reject(explainRights(error, topic)));
  }

  async close(timeoutMs = ABORT_MS): Promise<void> {
    this.isClosed = true;
    await this.producer.close({ timeoutMs });
  }
}

/** Kafka names no operation when it denies one, and the producer takes it for a write. */
export function explainRights(error: ProducerError, topic: string): ProducerError {
  if (error.code === 'BROKER_ERROR' && error.kafkaError === 'TOPIC_AUTHORIZATION_FAILED') {
    error.message =
      `--exactly-once keeps its marker as an offset of the topic "${topic}", which needs Read on that topic. ` +
      'Grant it, or name an empty topic that this user may read with --marker-topic.';
  }
  return error;
}
