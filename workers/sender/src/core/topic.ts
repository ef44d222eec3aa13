import { becauseOf, type Failure, failure } from '@millrace/contract';
import { KafkaError, type Metadata, type ResponseOf } from '@millrace/protocol';
import { Backoff } from './backoff';
import { BatchQueue } from './batch-queue';
import type { Context } from './context';
import { HeapEntry } from './heap';

export const NO_LEADER = -1;
/**
 * These stand in place of an index, for records that wait for metadata and for those that named a missing partition.
 * A spool stores them, as its `NoPartition`.
 */
export const UNPLACED = -1;
export const NO_SUCH_PARTITION = -2;

export type TopicMetadata = ResponseOf<typeof Metadata>['topics'][number];

/**
 * Metadata that looks older than ours is ignored, but counted. After enough such answers it is accepted, since ours may
 * be the stale view, or the cluster may be rebuilt. An answer that agrees with ours lowers the count only half as
 * much, so one lagging broker cannot outvote another.
 */
const DOUBT_PER_REFUSAL = 2;
const MAX_DOUBT = 10;
const REMEMBERED_IDS = 8;
/** Where topics have no ids, only time tells a lagging broker from a topic created again with fewer partitions. */
const BELIEVE_FEWER_AFTER_MS = 30_000;

/** A partition's batches, with what the cluster says of it and its place in the schedule. */
export class Partition extends BatchQueue {
  leaderId = NO_LEADER;
  leaderEpoch = -1;
  replicas: number[] = [];
  inSyncReplicas: number[] = [];
  /** `slow`: its leader is not answering. `troubled`: it has no leader, or its batches are being refused. */
  health: 'well' | 'slow' | 'troubled' = 'well';
  /** Its leader is outside the producer's rack, and that of another of the topic's partitions is inside. */
  isInOtherRack = false;
  /** The cluster has refused its topic, so all its batches fail with this until none is left. */
  refusal: Failure | null = null;
  /** These three belong to `Schedule`. */
  readonly age: HeapEntry<Partition> = new HeapEntry(this);
  readonly waiting: HeapEntry<Partition> = new HeapEntry(this);
  isChanged = false;

  constructor(
    context: Context,
    readonly topic: Topic,
    readonly index: number,
  ) {
    super(context, topic.name);
  }

  get label(): string {
    return `Topic "${this.topic.name}"${this.index < 0 ? '' : ` partition ${this.index}`}`;
  }

  setLeader(leaderId: number, leaderEpoch: number): void {
    if (leaderId !== this.leaderId || leaderEpoch !== this.leaderEpoch) this.pipelinedOn = null;
    this.leaderId = leaderId;
    this.leaderEpoch = leaderEpoch;
  }
}

export class Topic {
  id: string | null = null;
  /** The list never shrinks, since a lagging broker may report an old count. */
  readonly partitions: Partition[] = [];
  /** It never has a leader, so its batches wait for metadata, and expire, as those of any such partition do. */
  readonly unplaced: Partition;
  /** This is below `partitions.length` only if there are records for partitions that the cluster does not list. */
  partitionCount = 0;
  refreshedAtMs = -Infinity;
  /** The error in the latest metadata, and since when each answer has had that error. */
  lastError: Failure | null = null;
  failingSinceMs = Infinity;
  /** The last reason for a delay of its records that the host was told. */
  lastDelay: Failure | null = null;
  /** Batches of this size have been refused, so they are split without asking. */
  tooLargeBytes = Infinity;
  /** Paces requests for its metadata. */
  readonly backoff: Backoff;
  /** These two belong to `MetadataUpdater`. */
  readonly refresh: HeapEntry<Topic> = new HeapEntry(this);
  isStale = false;
  #answeredAtMs = -Infinity;
  #formerIds: string[] = [];
  #doubt = 0;
  #fewerSinceMs = Infinity;
  /** An answer from this time on shows that the partitions beyond `partitionCount` are gone. */
  #goneAtMs = Infinity;

  constructor(
    private readonly context: Context,
    readonly name: string,
  ) {
    this.backoff = new Backoff(context);
    this.unplaced = new Partition(context, this, UNPLACED);
  }

  /** A spool knows of partitions before the cluster has been asked. Until then they have no leader. */
  partitionAt(index: number): Partition {
    const { context, partitions } = this;
    if (index < 0) return index === UNPLACED ? this.unplaced : new Partition(context, this, index);
    while (partitions.length <= index) partitions.push(new Partition(context, this, partitions.length));
    return partitions[index];
  }

  lacks(index: number): boolean {
    return (
      index === NO_SUCH_PARTITION || (index >= this.partitionCount && this.#answeredAtMs >= this.#goneAtMs)
    );
  }

  /** A topic with another id has taken its name, so a lagging broker cannot explain missing partitions. */
  onCreatedAgain(): void {
    this.#goneAtMs = -Infinity;
  }

  get lacksLeaders(): boolean {
    return this.partitions.some(
      ({ index, leaderId }) => index < this.partitionCount && leaderId === NO_LEADER,
    );
  }

  /**
   * The failure for records that have waited since `sinceMs`, if the cluster has said for all of
   * `unknownTopicTimeoutMs` that the topic does not exist. Only an answer counts, so an outage cannot cause it.
   */
  unknownTopicTimeoutOf(sinceMs: number, unknownTopicTimeoutMs: number): Failure | null {
    if (this.lastError?.kafkaCode !== KafkaError.UNKNOWN_TOPIC_OR_PARTITION) return null;
    const hasTimedOut = this.#answeredAtMs >= Math.max(sinceMs, this.failingSinceMs) + unknownTopicTimeoutMs;
    if (!hasTimedOut) return null;
    const message = `Topic "${this.name}" did not exist within unknownTopicTimeoutMs (${unknownTopicTimeoutMs} ms).`;
    return becauseOf(failure('METADATA_TIMEOUT', message), this.lastError);
  }

  setLastError(error: Failure | null): void {
    const { nowMs } = this.context;
    if (error?.kafkaCode !== this.lastError?.kafkaCode) this.failingSinceMs = error ? nowMs : Infinity;
    this.lastError = error;
    this.#answeredAtMs = nowMs;
  }

  update({ topicId, partitions }: TopicMetadata, trustEpochs: boolean): void {
    const acceptStale = this.#doubt >= MAX_DOUBT;
    let looksStale = topicId !== null && this.#formerIds.includes(topicId);
    if (looksStale && !acceptStale) {
      this.#doubt += DOUBT_PER_REFUSAL;
      return;
    }
    if (this.id !== null && topicId !== null && topicId !== this.id) this.#startAnew(this.id, topicId);
    this.id = topicId ?? this.id;
    this.#count(partitions.length);
    for (const { partitionIndex, leaderId, leaderEpoch, replicaNodes, isrNodes } of partitions) {
      const partition = this.partitions[partitionIndex];
      const epoch = trustEpochs ? leaderEpoch : -1;
      if (!partition) continue;
      if (epoch >= 0 && epoch < partition.leaderEpoch) {
        looksStale = true;
        if (!acceptStale) continue;
      }
      partition.setLeader(leaderId, epoch);
      partition.replicas = replicaNodes;
      partition.inSyncReplicas = isrNodes;
    }
    if (!looksStale) this.#doubt = Math.max(0, this.#doubt - 1);
    else this.#doubt = acceptStale ? 0 : this.#doubt + DOUBT_PER_REFUSAL;
  }

  #count(reported: number): void {
    const { nowMs } = this.context;
    const mayHaveShrunk = this.id === null && reported < this.partitionCount;
    this.#fewerSinceMs = mayHaveShrunk ? Math.min(this.#fewerSinceMs, nowMs) : Infinity;
    const hasShrunk = nowMs - this.#fewerSinceMs >= BELIEVE_FEWER_AFTER_MS;
    this.partitionCount = hasShrunk ? reported : Math.max(this.partitionCount, reported);
    this.partitionAt(this.partitionCount - 1);
    const goneAtMs = Math.min(this.#goneAtMs, hasShrunk ? nowMs : nowMs + BELIEVE_FEWER_AFTER_MS);
    this.#goneAtMs = this.partitionCount < this.partitions.length ? goneAtMs : Infinity;
  }

  /** The topic was deleted and created again: its epochs restart, and its leaders know nothing of us. */
  #startAnew(formerId: string, newId: string): void {
    this.#formerIds = [...this.#formerIds.filter((id) => id !== newId), formerId].slice(-REMEMBERED_IDS);
    this.partitionCount = 0;
    this.onCreatedAgain();
    this.tooLargeBytes = Infinity;
    for (const partition of this.partitions) partition.setLeader(NO_LEADER, -1);
    this.context.host.log('warn', `Topic "${this.name}" was deleted and created again.`);
  }
}
