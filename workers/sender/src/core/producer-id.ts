import type { Failure } from '@millrace/contract';
import { InitProducerId, isRetriable, KafkaError, type ResponseOf } from '@millrace/protocol';
import { AnyBrokerRequest } from './any-broker-request';
import { MAX_EPOCH, type ProducerIdSource } from './batch-queue';
import { brokerFailure, missingApi } from './broker-errors';
import type { Cluster } from './cluster';
import type { Context } from './context';
import type { ProducerIdAndEpoch } from './payload';
import type { Partition } from './topic';

/** Decides under which producer id, and when, batches may be written. */
export interface ProducerIdManager extends ProducerIdSource {
  /** While this is set, batches fail with it and are not sent. */
  readonly refusal: Failure | null;
  /** Why there is no producer id yet, if that is known. */
  readonly lastError: Failure | null;
  /**
   * Prepares for these partitions' sequence numbers to be forgotten, or returns false if they are still needed.
   * If a partition began again at 0 in the same epoch, the broker could drop its batch as a repeat.
   */
  release(partitions: readonly Partition[]): boolean;
  /** Returns when it next has work. */
  poll(hasBatches: boolean): number;
}

/** Outside transactions, any broker gives a producer id. A producer that is not idempotent needs none. */
export class IdempotenceManager implements ProducerIdManager {
  producer: ProducerIdAndEpoch | null = null;
  firstEpoch = -1;
  lastError: Failure | null = null;
  #isRefused = false;
  readonly #request: AnyBrokerRequest<typeof InitProducerId>;

  constructor(
    private readonly context: Context,
    cluster: Cluster,
  ) {
    this.#request = new AnyBrokerRequest(context, cluster, InitProducerId, (node) => {
      if (!node.speaks(InitProducerId)) {
        this.#onError(missingApi(node.address, InitProducerId, 'idempotence'), true);
        return null;
      }
      return {
        body: { transactionalId: null, transactionTimeoutMs: 2 ** 31 - 1 },
        onResponse: (response) => this.#onResponse(response),
      };
    });
  }

  /** A refusal fails the records at hand. Later ones ask again, since the rights may have been granted. */
  get refusal(): Failure | null {
    return this.#isRefused && !this.#request.backoff.isOver ? this.lastError : null;
  }

  retire(producer: ProducerIdAndEpoch): void {
    if (this.producer !== producer) return;
    this.producer = null;
    this.context.host.wake();
  }

  /** Brokers check epochs by partition, so it is enough that partitions start above all forgotten epochs. */
  release(partitions: readonly Partition[]): boolean {
    if (!this.producer) return true;
    for (const { producer, epoch } of partitions)
      if (producer === this.producer) this.firstEpoch = Math.max(this.firstEpoch, epoch + 1);
    if (this.firstEpoch > MAX_EPOCH) this.retire(this.producer);
    return true;
  }

  poll(hasBatches: boolean): number {
    if (this.producer || !hasBatches || !this.context.settings.idempotent) return Infinity;
    return Math.min(this.#request.poll(), this.context.ifLater(this.#request.backoff.untilMs));
  }

  #onResponse({ errorCode, producerId, producerEpoch }: ResponseOf<typeof InitProducerId>): void {
    if (errorCode !== KafkaError.NONE) {
      this.#onError(brokerFailure(errorCode, 'Asking for a producer id'), !isRetriable(errorCode));
      return;
    }
    this.producer = { producerId, epoch: producerEpoch };
    this.firstEpoch = producerEpoch;
    this.lastError = null;
    this.#isRefused = false;
    this.#request.backoff.reset();
  }

  #onError(error: Failure, isRefusal: boolean): void {
    this.lastError = error;
    this.#isRefused = isRefusal;
    this.#request.backoff.fail();
    this.context.host.onProblem(error);
  }
}
