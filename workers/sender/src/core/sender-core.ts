import { becauseOf, type Failure, failure, formatAddress, type Settings } from '@millrace/contract';
import type { BrokerNode } from './broker-node';
import { Cluster } from './cluster';
import { Context } from './context';
import { Drainer } from './drain';
import { type Enrolment, PlainEnrolment } from './enrolment';
import type { Host, Payload } from './host';
import { MetadataKeeper } from './metadata';
import type { Partition } from './partition';
import { ProduceCaller } from './produce-call';
import type { Topic } from './topic';
import { Transactions } from './transactions';

/** Every decision of the sender. It has no socket and no clock: it acts through its host, when polled. */
export class SenderCore {
  readonly context: Context;
  readonly cluster: Cluster;
  readonly metadata: MetadataKeeper;
  readonly transactions: Transactions | null;
  readonly #enrolment: Enrolment;
  readonly #drainer: Drainer;
  /** Partitions with records, in the order in which they are next served. */
  readonly #active = new Set<Partition>();

  constructor(settings: Settings, host: Host) {
    const context = new Context(settings, host);
    this.context = context;
    this.cluster = new Cluster(context);
    this.metadata = new MetadataKeeper(context, this.cluster, {
      onNewCluster: () => {
        // Another producer may hold the same id there.
        if (this.#enrolment.identity) this.#enrolment.retire(this.#enrolment.identity);
      },
      onTopicRefused: (topic, error) => {
        for (const partition of topic.partitions) this.#refuse(partition, error);
      },
    });
    const { transactionalId } = settings;
    this.transactions =
      transactionalId === null ? null : new Transactions(context, this.cluster, transactionalId);
    this.#enrolment = this.transactions ?? new PlainEnrolment(context, this.cluster);
    const caller = new ProduceCaller(context, this.cluster, this.metadata);
    this.#drainer = new Drainer(context, this.#enrolment, caller, (partition) => {
      this.#active.delete(partition);
      this.#active.add(partition);
    });
  }

  enqueue(partition: Partition, payload: Payload): void {
    partition.push(payload);
    this.#active.add(partition);
  }

  /** Tells of the batch that threads are filling. Infinity: there is none. */
  setOpenSince(partition: Partition, sinceMs: number): void {
    partition.openSinceMs = sinceMs;
    if (sinceMs !== Infinity) this.#active.add(partition);
  }

  /** Memory is short: no batch that is open now lingers. */
  hurry(nowMs: number): void {
    this.#drainer.hurriedAtMs = nowMs;
  }

  get oldestAtMs(): number {
    let oldest = Infinity;
    for (const partition of this.#active) oldest = Math.min(oldest, partition.oldestAtMs);
    return oldest;
  }

  /** Why a topic's metadata has not come, as far as is known. */
  obstacleTo(topic: Topic): Failure | null {
    return this.cluster.lastOutage ?? topic.lastError;
  }

  /** Does all that is due. Returns when it must be called again at the latest. */
  poll(nowMs: number): number {
    const { context } = this;
    context.beginPoll(nowMs);
    this.cluster.checkTimeouts();
    const byLeader = new Map<BrokerNode, Partition[]>();
    for (const partition of this.#active) {
      const leader = this.#review(partition);
      if (leader && !byLeader.get(leader)?.push(partition)) byLeader.set(leader, [partition]);
    }
    if (this.#active.size === 0) this.metadata.rest();
    // These come first, so that a full pipeline of batches cannot starve them.
    this.metadata.poll();
    this.#enrolment.poll(this.#active.size > 0);
    for (const [leader, partitions] of byLeader) {
      leader.connect();
      this.#drainer.drain(leader, partitions);
    }
    return context.nextPollMs;
  }

  /** Fails every batch, those in flight too, and closes every connection. */
  shutDown(error: Failure): void {
    for (const partition of this.#active) partition.failAll(becauseOf(error, this.#obstacleOf(partition)));
    this.cluster.disconnectAll();
  }

  /** Fails what cannot be delivered any more. Returns the leader, if there is something for it. */
  #review(partition: Partition): BrokerNode | undefined {
    const leader = this.cluster.nodeOf(partition.leaderId);
    const veto = this.#vetoOf(partition, leader);
    if (veto) this.#refuse(partition, veto);
    this.#expire(partition);
    if (partition.oldestAtMs === Infinity) {
      this.#active.delete(partition);
      partition.backoff.reset();
      this.#setHealth(partition, 'well');
      return undefined;
    }
    const isSlow = leader !== undefined && (leader.isDown || leader.isSuspect);
    if (!leader || isSlow) this.metadata.markStale(partition.topic);
    else this.metadata.keepFresh(partition.topic);
    this.#setHealth(
      partition,
      isSlow ? 'slow' : !leader || partition.backoff.failures > 0 ? 'troubled' : 'well',
    );
    const former = partition.inFlight > 0 && partition.inFlightTo !== leader ? partition.inFlightTo : null;
    // Nothing may go to the new leader while a batch is out to the old one.
    if (leader && former?.isSuspect) {
      former.drop('it stopped answering, and its partitions have moved');
      this.context.host.wake();
    }
    return veto ? undefined : leader;
  }

  /** Batches in flight are left to their answers, which tell their true fate. */
  #refuse(partition: Partition, error: Failure): void {
    this.context.host.takeOpenBatch(partition);
    if (partition.inFlight === 0) partition.failAll(error);
  }

  #vetoOf(partition: Partition, leader: BrokerNode | undefined): Failure | null {
    const { topic, index } = partition;
    if (index >= topic.partitionCount) {
      return failure(
        'INVALID_PARTITION',
        `${partition.label} is gone: the topic was created again with ${topic.partitionCount} partitions. Send the records again.`,
      );
    }
    // A login that once worked may work again, so only one that never did fails records at once.
    const isRefusing = leader?.refused && !leader.hasBeenReady && !leader.backoff.isOver;
    return this.context.fatal ?? this.#enrolment.veto ?? (isRefusing ? leader.lastFailure : null);
  }

  #expire(partition: Partition): void {
    const { context } = this;
    const { deliveryTimeoutMs } = context.settings;
    for (;;) {
      const defect = partition.queue[0]?.payload.defect;
      if (defect) partition.failOldest(defect);
      else if (!context.reached(partition.oldestAtMs + deliveryTimeoutMs)) return;
      else if (partition.queue.length > 0) partition.failOldest(this.#timeoutOf(partition));
      else {
        context.host.takeOpenBatch(partition);
        if (partition.queue.length === 0) return;
      }
    }
  }

  #timeoutOf(partition: Partition): Failure {
    const message =
      `${partition.label}: no acknowledgement within ${this.context.settings.deliveryTimeoutMs} ms. ` +
      'Check the brokers, or raise deliveryTimeoutMs.';
    return becauseOf(failure('DELIVERY_TIMEOUT', message), this.#obstacleOf(partition));
  }

  #obstacleOf(partition: Partition): Failure | null {
    const leader = this.cluster.nodeOf(partition.leaderId);
    if (!leader)
      return this.obstacleTo(partition.topic) ?? failure('BROKER_ERROR', 'The partition has no leader.');
    const silence =
      leader.inFlight > 0
        ? failure('CONNECTION_FAILED', `Broker ${formatAddress(leader.address)} has not answered.`)
        : null;
    return (
      (leader.isDown ? leader.lastFailure : null) ??
      partition.lastError ??
      this.#enrolment.lastError ??
      silence
    );
  }

  #setHealth(partition: Partition, health: Partition['health']): void {
    if (partition.health === health) return;
    partition.health = health;
    this.context.host.onHealthChanged(partition);
  }
}
