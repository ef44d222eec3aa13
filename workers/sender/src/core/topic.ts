import type { Failure } from '@millrace/contract';
import type { Metadata, ResponseOf } from '@millrace/protocol';
import { Backoff, type Context } from './context';
import { NO_LEADER, Partition } from './partition';

export type TopicMetadata = ResponseOf<typeof Metadata>['topics'][number];

/**
 * An answer that looks stale is refused, but adds to our doubt, and with enough it is believed: what we hold
 * may be the stale view, or the cluster may be rebuilt. An answer that agrees with us takes off only half as
 * much, so one lagging broker cannot outvote another.
 */
const DOUBT_PER_REFUSAL = 2;
const MAX_DOUBT = 10;
const REMEMBERED_IDS = 8;
/** Where topics have no ids, only time tells a lagging broker from a topic created again with fewer partitions. */
const BELIEVE_FEWER_AFTER_MS = 30_000;

export class Topic {
  id: string | null = null;
  /** Never shrinks: a lagging broker may report an old count. */
  readonly partitions: Partition[] = [];
  /** Below `partitions.length` only if the topic was created again with fewer. */
  partitionCount = 0;
  refreshedAtMs = -Infinity;
  lastError: Failure | null = null;
  /** Batches of this size have been refused, so they are split without asking. */
  tooLargeBytes = Infinity;
  /** Paces requests for its metadata. */
  readonly backoff: Backoff;
  #formerIds: string[] = [];
  #doubt = 0;
  #fewerSinceMs = Infinity;

  constructor(
    private readonly context: Context,
    readonly name: string,
  ) {
    this.backoff = new Backoff(context);
  }

  get lacksLeaders(): boolean {
    return this.partitions.some(
      ({ index, leaderId }) => index < this.partitionCount && leaderId === NO_LEADER,
    );
  }

  update({ topicId, partitions }: TopicMetadata, trustEpochs: boolean): void {
    const acceptStale = this.#doubt >= MAX_DOUBT;
    let isStale = topicId !== null && this.#formerIds.includes(topicId);
    if (isStale && !acceptStale) {
      this.#doubt += DOUBT_PER_REFUSAL;
      return;
    }
    if (this.id !== null && topicId !== null && topicId !== this.id) this.#startAnew(this.id, topicId);
    this.id = topicId ?? this.id;
    this.#count(partitions.length);
    while (this.partitions.length < this.partitionCount) {
      this.partitions.push(new Partition(this.context, this, this.partitions.length));
    }
    for (const { partitionIndex, leaderId, leaderEpoch, replicaNodes, isrNodes } of partitions) {
      const partition = this.partitions[partitionIndex];
      const epoch = trustEpochs ? leaderEpoch : -1;
      if (!partition) continue;
      if (epoch >= 0 && epoch < partition.leaderEpoch) {
        isStale = true;
        if (!acceptStale) continue;
      }
      partition.setLeader(leaderId, epoch);
      partition.replicas = replicaNodes;
      partition.inSyncReplicas = isrNodes;
    }
    if (!isStale) this.#doubt = Math.max(0, this.#doubt - 1);
    else this.#doubt = acceptStale ? 0 : this.#doubt + DOUBT_PER_REFUSAL;
  }

  #count(reported: number): void {
    const { nowMs } = this.context;
    const mayHaveShrunk = this.id === null && reported < this.partitionCount;
    this.#fewerSinceMs = mayHaveShrunk ? Math.min(this.#fewerSinceMs, nowMs) : Infinity;
    const hasShrunk = nowMs - this.#fewerSinceMs >= BELIEVE_FEWER_AFTER_MS;
    this.partitionCount = hasShrunk ? reported : Math.max(this.partitionCount, reported);
  }

  /** The topic was deleted and created again: its epochs restart, and its leaders know nothing of us. */
  #startAnew(formerId: string, newId: string): void {
    this.#formerIds = [...this.#formerIds.filter((id) => id !== newId), formerId].slice(-REMEMBERED_IDS);
    this.partitionCount = 0;
    this.tooLargeBytes = Infinity;
    for (const partition of this.partitions) partition.setLeader(NO_LEADER, -1);
    this.context.host.log('warn', `Topic "${this.name}" was deleted and created again.`);
  }
}
