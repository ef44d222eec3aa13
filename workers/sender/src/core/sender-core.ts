import { becauseOf, type Failure, type Settings } from '@millrace/contract';
import { Batch } from './batch';
import type { BrokerNode } from './broker-node';
import { Cluster } from './cluster';
import { Context } from './context';
import { Drainer } from './drain';
import { Expiry } from './expiry';
import type { Host } from './host';
import { MetadataUpdater } from './metadata';
import { OffsetReader } from './offset-reader';
import type { Payload, ProducerIdAndEpoch } from './payload';
import { ProduceRequests } from './produce-requests';
import { IdempotenceManager, type ProducerIdManager } from './producer-id';
import { Schedule } from './schedule';
import { Stalls } from './stalls';
import type { Partition, Topic } from './topic';
import { TransactionManager } from './transactions';

/** Reporting a failed record takes time, so a poll fails about this many and then lets other brokers be served. */
const MAX_FAILED_RECORDS_PER_POLL = 8192;
/** Reporting a failed batch takes as long as reporting this many records. */
const RECORDS_PER_FAILED_BATCH = 32;

/** Every decision of the sender. It has no socket and no clock: it acts through its host, when polled. */
export class SenderCore {
  readonly context: Context<Host>;
  readonly cluster: Cluster;
  readonly metadata: MetadataUpdater;
  readonly offsets: OffsetReader;
  readonly expiry: Expiry;
  readonly transactions: TransactionManager | null;
  readonly #producerIds: ProducerIdManager;
  readonly #schedule: Schedule;
  readonly #drainer: Drainer;
  readonly #stalls: Stalls;
  /** These concern every partition, and are kept as the last poll saw them. */
  #seenProducer: ProducerIdAndEpoch | null = null;
  #seenRefusal: Failure | null = null;

  constructor(settings: Settings, host: Host) {
    const context = new Context(settings, host);
    const cluster = new Cluster(context);
    const schedule = new Schedule(context);
    this.context = context;
    this.cluster = cluster;
    this.#schedule = schedule;
    this.metadata = new MetadataUpdater(context, cluster, {
      onNewCluster: () => {
        // Another producer may hold the same id there.
        if (this.#producerIds.producer) this.#producerIds.retire(this.#producerIds.producer);
      },
      onAnswer: (topic, refusal) => this.#onMetadata(topic, refusal),
    });
    this.offsets = new OffsetReader(context, cluster);
    const { transactionalId } = settings;
    this.transactions =
      transactionalId === null
        ? null
        : new TransactionManager(context, cluster, transactionalId, schedule.markChanged);
    this.#producerIds = this.transactions ?? new IdempotenceManager(context, cluster);
    const requests = new ProduceRequests(context, cluster, this.metadata, schedule.markChanged);
    this.#drainer = new Drainer(context, schedule, this.#producerIds, this.transactions, requests);
    this.expiry = new Expiry(context, cluster, this.#producerIds);
    this.#stalls = new Stalls(context, schedule.byAge, this.expiry);
  }

  /** When the oldest record was accepted, or Infinity if there is none. */
  get oldestAtMs(): number {
    return this.#schedule.byAge.firstAtMs;
  }

  enqueue(partition: Partition, payload: Payload): void {
    partition.queue.push(new Batch(payload));
    this.resume(partition);
  }

  /** Has a partition looked at again, because its records have changed, or the host held it back. */
  resume(partition: Partition): void {
    if (!partition.age.heap) this.#schedule.trackAge(partition);
    this.#schedule.markChanged(partition);
  }

  /** Says when threads began the batch that they are filling. Infinity says that there is none. */
  setOpenSince(partition: Partition, sinceMs: number, isAwaited: boolean): void {
    partition.openSinceMs = sinceMs;
    partition.isAwaited = isAwaited;
    this.resume(partition);
  }

  /** Gives back the batches that waited for a topic's metadata, to be placed. */
  takeUnplaced({ unplaced }: Topic): Payload[] {
    this.resume(unplaced);
    return unplaced.queue.splice(0).map(({ payload }) => payload);
  }

  /** Ends the linger of every batch that is open now, because memory is short. */
  endLinger(nowMs: number): void {
    this.#drainer.lingerEndedAtMs = nowMs;
  }

  /** Drops all that is known of an idle topic. Returns false if the topic is still needed: try again later. */
  forgetTopic(topic: Topic): boolean {
    const isBusy = [topic.unplaced, ...topic.partitions].some(
      ({ oldestAtMs, inFlight }) => oldestAtMs < Infinity || inFlight > 0,
    );
    if (isBusy || this.metadata.isAwaited(topic) || !this.#producerIds.release(topic.partitions))
      return false;
    this.metadata.forget(topic);
    return true;
  }

  /** Does all that is due. Returns when it must be called again at the latest. */
  poll(nowMs: number): number {
    const { context, cluster } = this;
    const schedule = this.#schedule;
    context.beginPoll(nowMs);
    const hasClusterChanged = cluster.takeChanges();
    // Other requests go before batches, so that a full pipeline cannot starve them.
    const producerIdAtMs = this.#producerIds.poll(schedule.byAge.size > 0);
    const offsetsAtMs = this.offsets.poll();
    this.#noticeSharedChanges(hasClusterChanged);
    schedule.forEachChanged(this.#review);
    this.#failSome();
    const metadataAtMs = this.metadata.poll(schedule.byAge.size > 0);
    const lingerAtMs = this.#drainer.poll();
    if (schedule.hasChanges || context.nodesDueAtMs <= nowMs) context.host.wake();
    const expiryAtMs = Math.min(
      context.ifLater(this.expiry.deadlineOf(this.oldestAtMs)),
      this.#stalls.poll(),
    );
    const retryAtMs = Math.min(schedule.backingOff.firstAtMs, context.ifLater(context.nodesDueAtMs));
    return Math.min(producerIdAtMs, offsetsAtMs, metadataAtMs, lingerAtMs, expiryAtMs, retryAtMs);
  }

  /** Closes every connection. Unless the policy keeps them, it fails every batch, those in flight too. */
  shutDown(error: Failure): void {
    this.context.fatal = error;
    for (const partition of this.context.policy.keepsBatches ? [] : this.#schedule.byAge.items()) {
      const reason = becauseOf(error, this.expiry.causeOfDelay(partition));
      while (partition.queue.length > 0) partition.failOldest(reason);
      this.resume(partition);
    }
    this.cluster.disconnectAll();
  }

  #onMetadata(topic: Topic, refusal: Failure | null): void {
    const problem = this.context.host.onMetadata(topic);
    for (const partition of [topic.unplaced, ...topic.partitions]) {
      if (!partition.age.heap) continue;
      partition.refusal =
        partition.inFlight === 0 ? (refusal ?? (partition.index < 0 ? problem : null)) : null;
      this.#schedule.markChanged(partition);
    }
  }

  /** A broker's health, the producer id and a refusal change seldom, so all partitions are then reviewed. */
  #noticeSharedChanges(hasClusterChanged: boolean): void {
    const { producer } = this.#producerIds;
    const refusal = this.context.fatal ?? this.#producerIds.refusal;
    if (!hasClusterChanged && producer === this.#seenProducer && refusal === this.#seenRefusal) return;
    this.#seenProducer = producer;
    this.#seenRefusal = refusal;
    this.#schedule.markAllChanged();
  }

  /** Works out what a partition is waiting for now. */
  readonly #review = (partition: Partition): void => {
    const schedule = this.#schedule;
    const leader = this.cluster.nodeOf(partition.leaderId);
    if (partition.oldestAtMs === Infinity) {
      partition.backoff.reset();
      partition.refusal = null;
      this.#setHealth(partition, 'well');
    }
    // The host may have handed over a batch when it heard of the partition's health.
    const hasRecords = partition.oldestAtMs < Infinity;
    if (hasRecords) this.#checkLeader(partition, leader);
    partition.reviewProbe(leader);
    if (!hasRecords) schedule.suspend(partition);
    else if (this.expiry.failureOf(partition, leader)) schedule.failing.set(partition.waiting, 0);
    else if (!leader || this.context.fatal || this.expiry.refusalOf(partition, leader))
      schedule.suspend(partition);
    else schedule.place(partition, leader);
    schedule.trackAge(partition);
    partition.isChanged = false;
  };

  #checkLeader(partition: Partition, leader: BrokerNode | undefined): void {
    const isSlow = leader !== undefined && (leader.isDown || leader.isSuspect);
    if (!leader || isSlow) this.metadata.markStale(partition.topic);
    else this.metadata.keepFresh(partition.topic);
    const isTroubled = !leader || partition.backoff.failures > 0;
    this.#setHealth(partition, isSlow ? 'slow' : isTroubled ? 'troubled' : 'well');
    if (partition.health !== 'well') this.#noteDelay(partition);
    const formerLeader =
      partition.inFlight > 0 && partition.inFlightTo !== leader ? partition.inFlightTo : null;
    // Nothing may go to the new leader while a batch is out to the old one.
    if (leader && formerLeader?.isSuspect) {
      formerLeader.drop('it stopped answering, and its partitions have moved');
      this.context.host.wake();
    }
  }

  #noteDelay(partition: Partition): void {
    const { topic } = partition;
    const cause = this.expiry.causeOfDelay(partition);
    if (!cause || cause === topic.lastDelay) return;
    topic.lastDelay = cause;
    this.context.host.onDelayed(topic, cause);
  }

  #failSome(): void {
    const { nowMs, host } = this.context;
    const schedule = this.#schedule;
    for (let records = 0; records < MAX_FAILED_RECORDS_PER_POLL; records += RECORDS_PER_FAILED_BATCH) {
      const hasExpired = this.expiry.deadlineOf(this.oldestAtMs) <= nowMs;
      const partition = schedule.failing.firstBy(0) ?? (hasExpired && schedule.byAge.firstBy(nowMs));
      if (!partition) return;
      if (partition.queue.length === 0) host.takeOpenBatch(partition);
      if (partition.queue.length === 0 && partition.oldestAtMs < Infinity) {
        // A writer holds the lock, and will hand the batch over. Until then others must be able to expire.
        schedule.suspend(partition);
        schedule.byAge.set(partition.age, nowMs);
        partition.isChanged = false;
        continue;
      }
      const leader = this.cluster.nodeOf(partition.leaderId);
      const error = partition.queue.length > 0 && this.expiry.failureOf(partition, leader);
      if (error) {
        records += partition.queue[0].payload.recordCount;
        partition.failOldest(error);
      }
      this.#review(partition);
    }
    host.wake();
  }

  #setHealth(partition: Partition, health: Partition['health']): void {
    if (partition.health === health) return;
    partition.health = health;
    this.context.host.onHealthChanged(partition);
  }
}
