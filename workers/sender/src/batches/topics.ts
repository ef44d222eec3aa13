import { type Failure, failure } from '@millrace/contract';
import {
  MAX_PARTITIONS,
  NO_TOPIC,
  type PartitionEntry,
  QUOTA_COUNT,
  QuotaId,
  type SenderArena,
} from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import { NO_LEADER, type Partition, type Topic } from '../core/topic';
import type { BatchPayload, Destination } from './payload';

/** One of a topic's deques. */
export interface TopicDeque extends Destination {
  readonly state: TopicState;
}

/** Joins a topic as the core knows it to its place in the arena. */
export class TopicState {
  /**
   * `staging`: threads do not know its partitions, and append to its staging deque.
   * `sealing`: threads use the partitions' deques, but the last staged records are still to be detached.
   * `placing`: the staged records are being given to their partitions.
   * `direct`: batches go straight to the core.
   */
  phase: 'staging' | 'sealing' | 'placing' | 'direct' = 'staging';
  readonly stagingDeque: TopicDeque;
  /** By partition. Threads have been told of the first `publishedPartitions`. */
  readonly deques: TopicDeque[] = [];
  publishedPartitions = 0;
  /** The batches that have left the staging deque, and when the one that is still there was opened. */
  readonly staged: BatchPayload[] = [];
  stagingOpenSinceMs = Infinity;
  /** Batches from the partitions' deques that wait, because the staged records must come first. */
  readonly behindStaged: BatchPayload[] = [];
  /** Why its partitions cannot be published. */
  problem: Failure | null = null;
  /** For each thread's question about it, a way to answer at once that the thread should look again. */
  readonly questions = new Set<() => void>();
  /** Orders the topics by when they were last used. */
  lastUse = 0;
  /** When the oldest of its staged records in the spool was accepted. */
  oldestSpooledAtMs = Infinity;

  constructor(
    readonly topic: Topic,
    readonly index: number,
    stagingDeque: number,
  ) {
    this.stagingDeque = { state: this, topic, topicIndex: index, partition: null, deque: stagingDeque };
  }

  get oldestStagedAtMs(): number {
    return this.staged[0]?.createdAtMs ?? this.stagingOpenSinceMs;
  }

  get oldestUnplacedAtMs(): number {
    return Math.min(this.oldestStagedAtMs, this.oldestSpooledAtMs);
  }
}

interface TopicEvents {
  /** Whether the spool has records of the topic, and so needs what the core knows of it. */
  isSpooled(topic: Topic): boolean;
  /** The batches that have left a deque and still lie in the arena. */
  batchesOf(partition: Partition, deque: number): BatchPayload[];
  /** A deque's new blocks now count against another quota. */
  onQuotaChanged(deque: number): void;
  onProblem(topicIndex: number, problem: Failure): void;
}

/** The sender's side of the topic table: which deque belongs to which partition, and to which quota. */
export class Topics {
  readonly #byTopic = new Map<Topic, TopicState>();
  readonly #byDeque = new Map<number, TopicDeque>();
  readonly #quotasByLeader = new Map<number, number>();
  #uses = 0;

  constructor(
    private readonly arena: SenderArena,
    private readonly core: SenderCore,
    private readonly events: TopicEvents,
  ) {}

  /** How many topics the sender has met. */
  get count(): number {
    return this.#byTopic.size;
  }

  /**
   * Threads add topics to the table themselves, so the sender first meets a topic through its staging deque.
   * A released deque has no topic, but a thread with an old view may still lock it and hand over nothing.
   */
  dequeAt(deque: number): TopicDeque | undefined {
    return this.#byDeque.get(deque) ?? this.#adopt(this.arena.topics.topicOfStagingDeque(deque));
  }

  stateOf(topic: Topic): TopicState | undefined {
    return this.#byTopic.get(topic);
  }

  stateAt(index: number): TopicState | undefined {
    return this.dequeAt(this.arena.topics.stagingDequeOf(index))?.state;
  }

  /** Every topic in the table, those that have never had a record included. */
  all(): TopicState[] {
    return Array.from(this.arena.topics.all(), (index) => this.stateAt(index) as TopicState);
  }

  noteUse(state: TopicState): void {
    state.lastUse = ++this.#uses;
  }

  /** Drops all that is kept of a topic, unless it has records or the core still needs it. Returns whether it did. */
  tryRelease(state: TopicState): boolean {
    const { arena, core } = this;
    const { topic, index, deques, stagingDeque } = state;
    if (state.phase === 'sealing' || state.phase === 'placing' || arena.topics.counters.holdsRecords(index))
      return false;
    if (this.events.isSpooled(topic)) return false;
    const addresses = deques.map(({ deque }) => deque);
    const mayRelease = (): boolean => {
      // A question about a missing topic may never end. A thread that still needs the answer asks again.
      if (state.phase === 'staging') for (const dismiss of state.questions) dismiss();
      return core.forgetTopic(topic);
    };
    if (!arena.topics.tryRelease(index, addresses, mayRelease)) return false;
    this.#byTopic.delete(topic);
    for (const deque of [stagingDeque.deque, ...addresses]) this.#byDeque.delete(deque);
    return true;
  }

  /** How many of a topic's partitions have no deque yet. */
  countNewPartitions(topic: Topic): number {
    return Math.max(0, topic.partitionCount - (this.#byTopic.get(topic)?.deques.length ?? Infinity));
  }

  dequeOf({ topic, index }: Partition): number | undefined {
    return this.#byTopic.get(topic)?.deques[index]?.deque;
  }

  /** Tells the threads of a topic's partitions. Returns null if a limit prevents that. */
  publish(topic: Topic): TopicState | null {
    const state = this.#byTopic.get(topic);
    if (!state) return null;
    const partitions = topic.partitions.slice(0, topic.partitionCount);
    const hasDeques = this.#addDeques(state);
    if (hasDeques) for (const partition of partitions) this.steer(partition);
    const entryOf = ({ index, leaderId, replicas, inSyncReplicas }: Partition): PartitionEntry => [
      state.deques[index].deque,
      leaderId === NO_LEADER ? null : leaderId,
      replicas,
      inSyncReplicas,
    ];
    if (!hasDeques || !this.arena.topics.publish(state.index, partitions.map(entryOf))) {
      state.problem = failure(
        'LIMIT_EXCEEDED',
        `Topic "${topic.name}" would take this producer beyond ${MAX_PARTITIONS} partitions in use at once. Send to it when others are idle, or use a second producer.`,
      );
      return null;
    }
    state.problem = null;
    state.publishedPartitions = partitions.length;
    return state;
  }

  /** Sets which share a partition's memory counts against, and whether keyless records should avoid it. */
  steer(partition: Partition): void {
    const { deques } = this.arena;
    const deque = this.dequeOf(partition);
    if (deque === undefined) return;
    const isTroubled = partition.health === 'troubled' || partition.leaderId === NO_LEADER;
    deques.setStalled(deque, isTroubled || partition.health === 'slow');
    deques.setInOtherRack(deque, partition.isInOtherRack);
    if (isTroubled && partition.lastError)
      this.events.onProblem(this.#byDeque.get(deque)?.topicIndex as number, partition.lastError);
    const quota = isTroubled ? QuotaId.troubled : this.#quotaOf(partition.leaderId);
    if (!deques.setQuota(deque, quota)) return;
    for (const { lease } of this.events.batchesOf(partition, deque)) lease.chargeTo(quota);
    this.events.onQuotaChanged(deque);
  }

  /** Moves a topic's staged records to the small share of missing topics, which frees the room of new ones. */
  markMissing({ stagingDeque, staged }: TopicState): void {
    if (!this.arena.deques.setQuota(stagingDeque.deque, QuotaId.missing)) return;
    for (const { lease } of staged) lease.chargeTo(QuotaId.missing);
    this.events.onQuotaChanged(stagingDeque.deque);
  }

  #quotaOf(leaderId: number): number {
    const quota =
      this.#quotasByLeader.get(leaderId) ??
      QuotaId.firstBroker + (this.#quotasByLeader.size % (QUOTA_COUNT - QuotaId.firstBroker));
    this.#quotasByLeader.set(leaderId, quota);
    return quota;
  }

  #addDeques(state: TopicState): boolean {
    const { topic, deques } = state;
    const added = this.arena.topics.addDeques(this.countNewPartitions(topic));
    for (const deque of added ?? []) {
      const partition = topic.partitions[deques.length];
      const topicDeque = { state, topic, topicIndex: state.index, partition, deque };
      this.#byDeque.set(deque, topicDeque);
      deques.push(topicDeque);
    }
    return added !== null;
  }

  #adopt(index: number): TopicDeque | undefined {
    if (index === NO_TOPIC) return undefined;
    const table = this.arena.topics;
    const topic = this.core.metadata.topic(table.nameOf(index));
    const state = new TopicState(topic, index, table.stagingDequeOf(index));
    this.noteUse(state);
    this.#byTopic.set(topic, state);
    this.#byDeque.set(state.stagingDeque.deque, state.stagingDeque);
    return state.stagingDeque;
  }
}
