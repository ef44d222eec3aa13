import { type Failure, failure } from '@millrace/contract';
import {
  MAX_PARTITIONS,
  NO_TOPIC,
  type PartitionEntry,
  QUOTA_COUNT,
  QuotaId,
  type SenderArena,
  stagingQuotaOf,
} from '@millrace/shared-memory';
import { HeapEntry } from '../core/heap';
import type { Payload } from '../core/payload';
import type { SenderCore } from '../core/sender-core';
import { NO_LEADER, type Partition, type Topic, UNPLACED } from '../core/topic';

/** Where a batch is bound. A spooled topic that no thread uses has no index and no deque. */
export type Destination = Pick<TopicDeque, 'topic' | 'topicIndex' | 'partition' | 'queue' | 'deque'>;

/** One of a topic's deques. */
export class TopicDeque {
  readonly topic: Topic;
  /** The topic's index in the arena's table. */
  readonly topicIndex: number;
  /** For the staging deque this is null, and the queue is that of the topic's unplaced batches. */
  readonly partition: Partition | null;
  /** When its open batch was first noticed, or Infinity, and whether a caller awaits a record of that batch. */
  openSinceMs = Infinity;
  isAwaited = false;
  /** These belong to the spool. A closed deque takes no new memory, because its topic has used its share. */
  isClosed = false;
  readonly linger: HeapEntry<TopicDeque> = new HeapEntry(this);

  constructor(
    readonly state: TopicState,
    readonly queue: Partition,
    readonly deque: number,
  ) {
    this.topic = state.topic;
    this.topicIndex = state.index;
    this.partition = queue.index < 0 ? null : queue;
  }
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
  /** Until the phase is `direct`, the partitions' batches wait here, because the staged records must come first. */
  readonly heldBack: Payload[] = [];
  /** By partition. */
  readonly deques: TopicDeque[] = [];
  /** The cluster has said for a while that it has no such topic, so its records use the small share of missing ones. */
  isMissing = false;
  /** Why its partitions cannot be published. */
  problem: Failure | null = null;
  /** For each thread's question about it, a way to answer at once that the thread should look again. */
  readonly questions = new Set<() => void>();
  /** Orders the topics by when they were last used. */
  lastUse = 0;

  constructor(
    readonly topic: Topic,
    readonly index: number,
    stagingDeque: number,
  ) {
    this.stagingDeque = new TopicDeque(this, topic.unplaced, stagingDeque);
  }
}

interface TopicEvents {
  /** Whether the spool has records of the topic, and so needs what the core knows of it. */
  isSpooled(topic: Topic): boolean;
  onQuotaChanged(source: TopicDeque, quota: number): void;
  onReleased(): void;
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
    this.events.onReleased();
    return true;
  }

  /** How many of a topic's partitions have no deque yet. */
  countNewPartitions(topic: Topic): number {
    return Math.max(0, topic.partitionCount - (this.#byTopic.get(topic)?.deques.length ?? Infinity));
  }

  dequeOf({ topic, index }: Partition): TopicDeque | undefined {
    const state = this.#byTopic.get(topic);
    return index === UNPLACED ? state?.stagingDeque : state?.deques[index];
  }

  /** These two are for the topic's statistics. */
  publishAge({ deque, queue, openSinceMs }: TopicDeque): void {
    this.arena.deques.setOldest(deque, Math.min(queue.oldestAtMs, openSinceMs));
  }

  noteProblem(topic: Topic, { code, message }: Failure): void {
    const state = this.#byTopic.get(topic);
    const atMs = this.core.context.host.dateMs();
    if (state) this.arena.topics.counters.setLastError(state.index, { code, message, atMs });
  }

  /** Tells the threads of a topic's partitions. If a limit prevents that, it sets the state's `problem`. */
  publish(state: TopicState): void {
    const { topic } = state;
    const partitions = topic.partitions.slice(0, topic.partitionCount);
    const hasDeques = this.#addDeques(state);
    if (hasDeques) for (const { index } of partitions) this.steer(state.deques[index]);
    const entryOf = ({ index, leaderId, replicas, inSyncReplicas }: Partition): PartitionEntry => [
      state.deques[index].deque,
      leaderId === NO_LEADER ? null : leaderId,
      replicas,
      inSyncReplicas,
    ];
    const isPublished = hasDeques && this.arena.topics.publish(state.index, partitions.map(entryOf));
    const message = `Topic "${topic.name}" would take this producer beyond ${MAX_PARTITIONS} partitions in use at once. Send to it when others are idle, or use a second producer.`;
    state.problem = isPublished ? null : failure('LIMIT_EXCEEDED', message);
  }

  /** Sets which share a deque's memory counts against, and whether keyless records should avoid it. */
  steer(source: TopicDeque): void {
    const { deques } = this.arena;
    const { deque, partition, state, isClosed } = source;
    let quota = state.isMissing ? QuotaId.missing : stagingQuotaOf(state.index);
    if (partition) {
      const isTroubled = partition.health === 'troubled' || partition.leaderId === NO_LEADER;
      deques.setStalled(deque, isTroubled || isClosed || partition.health === 'slow');
      deques.setInOtherRack(deque, partition.isInOtherRack);
      quota = isTroubled ? QuotaId.troubled : this.#quotaOf(partition.leaderId);
    }
    if (isClosed) quota = QuotaId.closed;
    if (deques.setQuota(deque, quota)) this.events.onQuotaChanged(source, quota);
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
      const topicDeque = new TopicDeque(state, topic.partitions[deques.length], deque);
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
