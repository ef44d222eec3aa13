import { becauseOf, type Failure, failure, formatAddress } from '@millrace/contract';
import type { BrokerNode } from './broker-node';
import type { Cluster } from './cluster';
import type { Context } from './context';
import type { ProducerIdManager } from './producer-id';
import type { Partition, Topic } from './topic';

/** Decides when a batch can no longer be delivered, and explains why. It changes nothing. */
export class Expiry {
  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
    private readonly producerIds: ProducerIdManager,
  ) {}

  /** Why none of the partition's batches may be sent, or null if they may. */
  refusalOf(partition: Partition, leader: BrokerNode | undefined): Failure | null {
    const { topic, index } = partition;
    if (index >= topic.partitionCount) {
      return failure(
        'INVALID_PARTITION',
        `${partition.label} is gone: the topic was created again with ${topic.partitionCount} partitions. Send the records again.`,
      );
    }
    // A spool keeps its records through a wrong password or a missing right, which concern no batch in particular.
    if (this.context.settings.spool) return partition.refusal;
    return (
      partition.refusal ??
      this.context.fatal ??
      this.producerIds.refusal ??
      (leader && this.cluster.isHopeless(leader) ? leader.lastFailure : null)
    );
  }

  /** Why the partition's oldest records must fail now, or null if they need not. */
  failureOf(partition: Partition, leader: BrokerNode | undefined): Failure | null {
    const { nowMs, settings } = this.context;
    const { topic, oldestAtMs, queue } = partition;
    // Batches in flight are left to their answers, which tell their true fate.
    const refusal = partition.inFlight === 0 ? this.refusalOf(partition, leader) : null;
    const known = refusal ?? (queue.length > 0 ? queue[0].payload.defect : null);
    if (known) return known;
    if (oldestAtMs + settings.deliveryTimeoutMs > nowMs)
      return partition.inFlight === 0 ? topic.unknownTopicTimeoutOf(oldestAtMs) : null;
    const message =
      `${partition.label}: no acknowledgement within ${settings.deliveryTimeoutMs} ms. ` +
      'Check the brokers, or raise deliveryTimeoutMs.';
    return becauseOf(failure('DELIVERY_TIMEOUT', message), this.causeOfDelay(partition));
  }

  /** Why a topic's metadata has not come, as far as is known. */
  causeOfMissingMetadata(topic: Topic): Failure | null {
    return this.cluster.lastOutage ?? topic.lastError;
  }

  /** Why a partition's batches have not been acknowledged, as far as is known. */
  causeOfDelay(partition: Partition): Failure | null {
    const leader = this.cluster.nodeOf(partition.leaderId);
    if (!leader) {
      const cause = this.causeOfMissingMetadata(partition.topic);
      return cause ?? failure('BROKER_ERROR', 'The partition has no leader.');
    }
    const cause =
      (leader.isDown ? leader.lastFailure : null) ?? partition.lastError ?? this.producerIds.lastError;
    if (cause || leader.inFlight === 0) return cause;
    return failure('CONNECTION_FAILED', `Broker ${formatAddress(leader.address)} has not answered.`);
  }
}
