import { becauseOf, type Failure, failure } from '@millrace/contract';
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
    const { cluster, context } = this;
    const { topic, index } = partition;
    if (topic.lacks(index)) return noSuchPartition(topic, index);
    if (context.policy.keepsBatches) return null;
    const refusal = partition.refusal ?? context.fatal ?? this.producerIds.refusal;
    if (refusal || leader)
      return refusal ?? (leader && cluster.isHopeless(leader) ? leader.lastFailure : null);
    const outage = index < 0 ? cluster.outageSince(-Infinity) : null;
    return outage?.isHopeless ? outage.reason : null;
  }

  /** When records that were accepted at this time must fail. */
  deadlineOf(acceptedAtMs: number): number {
    const { startedAtMs, settings } = this.context;
    return Math.max(acceptedAtMs, startedAtMs) + settings.deliveryTimeoutMs;
  }

  /** Why the partition's oldest records must fail now, or null if they need not. */
  failureOf(partition: Partition, leader: BrokerNode | undefined): Failure | null {
    const { nowMs, policy } = this.context;
    const { topic, oldestAtMs, queue, inFlight } = partition;
    // Batches in flight are left to their answers, which tell their true fate.
    const refusal = inFlight === 0 ? this.refusalOf(partition, leader) : null;
    const known = refusal ?? (queue.length > 0 ? queue[0].payload.defect : null);
    if (known) return known;
    if (this.deadlineOf(oldestAtMs) <= nowMs) return this.timeoutOf(partition, this.causeOfDelay(partition));
    return inFlight === 0 ? topic.unknownTopicTimeoutOf(oldestAtMs, policy.unknownTopicTimeoutMs) : null;
  }

  timeoutOf({ index, label }: Partition, cause: Failure | null): Failure {
    const { deliveryTimeoutMs } = this.context.settings;
    const [code, lacking, remedy] =
      index < 0
        ? (['METADATA_TIMEOUT', 'metadata', " and the topic's name"] as const)
        : (['DELIVERY_TIMEOUT', 'acknowledgement', ', or raise deliveryTimeoutMs'] as const);
    const message = `${label}: no ${lacking} within ${deliveryTimeoutMs} ms. Check the brokers${remedy}.`;
    return becauseOf(failure(code, message), cause);
  }

  /** Why a partition's batches have not been acknowledged, as far as is known. */
  causeOfDelay({ leaderId, lastError, topic, index }: Partition): Failure | null {
    const leader = this.cluster.nodeOf(leaderId);
    if (!leader) {
      const cause = this.cluster.lastOutage ?? topic.lastError;
      const isListed = index >= 0 && index < topic.partitionCount;
      return cause ?? (isListed ? failure('BROKER_ERROR', 'The partition has no leader.') : null);
    }
    const cause = (leader.isDown ? leader.lastFailure : null) ?? lastError ?? this.producerIds.lastError;
    return cause ?? (leader.inFlight > 0 || leader.isSuspect ? leader.silence : null);
  }

  /** The same, but null for a partition that is only behind. */
  causeOfStall(partition: Partition): Failure | null {
    return partition.health === 'well' ? this.producerIds.lastError : this.causeOfDelay(partition);
  }
}

export function noSuchPartition({ name, partitionCount }: Topic, index: number): Failure {
  return failure(
    'INVALID_PARTITION',
    index < 0
      ? `Topic "${name}" has ${partitionCount > 0 ? `partitions 0 to ${partitionCount - 1}` : 'fewer partitions'}, and a record named another. Use one of those, or leave partition out.`
      : `Topic "${name}" partition ${index} is gone: the topic now has ${partitionCount} partitions. Send the records again.`,
  );
}
