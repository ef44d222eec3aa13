import type { Failure } from '@millrace/contract';
import { InitProducerId, KafkaError } from '@millrace/protocol';
import { brokerFailure } from './broker-errors';
import { type Cluster, Inquiry } from './cluster';
import type { Context } from './context';
import type { Identity } from './host';
import type { IdentitySource, Partition } from './partition';

/** Under which name, and when, batches may be written. */
export interface Enrolment extends IdentitySource {
  readonly maxProduceVersion: number;
  /** While set, batches fail with it and are not sent. */
  readonly veto: Failure | null;
  /** Why there is no identity yet, if that is known. */
  readonly lastError: Failure | null;
  /** Whether the partition's batches may go now. If not, sees to it that they can later. */
  admits(partition: Partition): boolean;
  poll(hasBatches: boolean): void;
}

export const RETRIED_BY_COORDINATOR: readonly number[] = [
  KafkaError.UNKNOWN_TOPIC_OR_PARTITION,
  KafkaError.REQUEST_TIMED_OUT,
  KafkaError.NETWORK_EXCEPTION,
  KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
  KafkaError.COORDINATOR_NOT_AVAILABLE,
  KafkaError.NOT_COORDINATOR,
  KafkaError.CONCURRENT_TRANSACTIONS,
];

/** Outside transactions: any broker gives a producer id, if the producer is idempotent. */
export class PlainEnrolment implements Enrolment {
  identity: Identity | null = null;
  readonly maxProduceVersion = Infinity;
  lastError: Failure | null = null;
  #refused = false;
  readonly #inquiry: Inquiry;

  constructor(
    private readonly context: Context,
    cluster: Cluster,
  ) {
    this.#inquiry = new Inquiry(context, cluster);
  }

  /** A refusal fails the records at hand. Later ones ask again: the rights may have been granted since. */
  get veto(): Failure | null {
    return this.#refused && !this.#inquiry.backoff.isOver ? this.lastError : null;
  }

  admits(): boolean {
    return true;
  }

  retire(identity: Identity): void {
    if (this.identity !== identity) return;
    this.identity = null;
    this.context.host.wake();
  }

  poll(hasBatches: boolean): void {
    if (this.identity || !hasBatches || !this.context.settings.idempotent) return;
    this.#inquiry.pursue<typeof InitProducerId>(() => ({
      api: InitProducerId,
      body: { transactionalId: null, transactionTimeoutMs: 2 ** 31 - 1 },
      onResponse: ({ errorCode, producerId, producerEpoch }) => {
        const granted = errorCode === KafkaError.NONE;
        this.identity = granted ? { producerId, epoch: producerEpoch } : null;
        this.lastError = granted ? null : brokerFailure(errorCode, 'Asking for a producer id');
        this.#refused = !granted && !RETRIED_BY_COORDINATOR.includes(errorCode);
        if (granted) this.#inquiry.backoff.reset();
        else this.#inquiry.backoff.fail();
      },
    }));
  }
}
