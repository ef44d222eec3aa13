import type { createProducer, OpenTransaction, Producer, ProducerError, ProducerOptions } from 'millrace';
import { type Clock, sleep } from '../clock';
import type { ExactlyOnce } from '../plan';
import { type FoundMarker, UNSTABLE } from './marker';

/** The producer's default. */
const TRANSACTION_TIMEOUT_MS = 60_000;

/** A run that has failed waits this long to abort its transaction, which would otherwise hold consumers back. */
const ABORT_MS = 2000;

/** A marker settles within moments of its transaction's end. It has not if this many probes in a row say so. */
const UNSTABLE_PROBES = 2;
const PROBE_AFTER_MS = 1000;
const PROBE_MS = 3000;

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
    private readonly clock: Clock,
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

  /** Waits until no transaction can change the marker, or it is plain that this will not happen. It fences nobody. */
  async readMarker(topic: string): Promise<FoundMarker> {
    const wanted = { groupId: this.id, partitions: [{ topic, partition: 0 }] };
    const over = new AbortController();
    const read = this.producer.committedOffsets(wanted, { signal: over.signal }).then(
      ([found]) => found?.metadata ?? null,
      (error) => Promise.reject(explainRights(error, topic)),
    );
    return Promise.race([
      read,
      this.staysUnstable(wanted, over.signal).then<FoundMarker>((isSo) => (isSo ? UNSTABLE : read)),
    ]).finally(() => over.abort());
  }

  /** A producer names the cause of a wait only when it gives up, so a second one asks with a timeout. */
  private async staysUnstable(
    wanted: Parameters<Producer['committedOffsets']>[0],
    signal: AbortSignal,
  ): Promise<boolean> {
    if (!(await sleep(this.clock, PROBE_AFTER_MS, signal))) return false;
    const { transactionalId, transactionTimeoutMs, lingerMs, ...options } = this.options;
    const probe = this.create({ ...options, deliveryTimeoutMs: PROBE_MS });
    let unstable = 0;
    do {
      const error = await probe.committedOffsets(wanted, { signal }).catch((error) => error);
      unstable = error.kafkaError === 'UNSTABLE_OFFSET_COMMIT' ? unstable + 1 : 0;
    } while (unstable < UNSTABLE_PROBES && (await sleep(this.clock, PROBE_AFTER_MS, signal)));
    void probe.close({ timeoutMs: 0 });
    return unstable === UNSTABLE_PROBES;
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
