import { type Failure, failure } from '@millrace/contract';
import {
  type Arena,
  addDeques,
  type Board,
  Deque,
  dequeAt,
  dequeIndexOf,
  Extent,
  MAX_PARTITIONS,
  moveChain,
  type PartitionEntry,
  SHARE_COUNT,
  ShareId,
  topicName,
} from '@millrace/shared-memory';
import type { SenderCore } from '../core/sender-core';
import type { Topic } from '../core/topic';
import { NO_LEADER, type Partition } from '../core/topic';
import type { BatchPayload, Destination } from './payload';
import { Staging } from './staging';

/** A topic, as the threads and the core each know it. */
export interface Route {
  readonly index: number;
  readonly topic: Topic;
  readonly staging: Staging;
  readonly stagingDestination: Destination;
  /** By partition. Threads have been told of the first `published`. */
  readonly destinations: Destination[];
  published: number;
  /** `sealing`: threads use the partitions' deques, but the last staged records are still to be taken, and come first. */
  phase: 'staging' | 'sealing' | 'direct';
  /** Batches that a dead writer left in partitions' deques while `sealing`. */
  readonly early: [Partition, BatchPayload][];
  problem: Failure | null;
}

export interface Target {
  route: Route;
  destination: Destination;
  /** Null for a staging deque. */
  partition: Partition | null;
}

/** The sender's side of the topic table: which deque belongs to which partition, and to which share. */
export class Routes {
  readonly #byTopic = new Map<Topic, Route>();
  readonly #byDeque = new Map<number, Target>();
  readonly #sharesByLeader = new Map<number, number>();

  constructor(
    private readonly arena: Arena,
    private readonly board: Board,
    private readonly core: SenderCore,
    private readonly events: { onSteered(deque: number): void; onSharesMoved(): void },
  ) {}

  targetOf(deque: number): Target {
    return this.#byDeque.get(deque) ?? this.#register(dequeIndexOf(deque));
  }

  dequeOf({ topic, index }: Partition): number | undefined {
    return this.#byTopic.get(topic)?.destinations[index]?.deque;
  }

  /** Tells the threads. Returns the topic's route if they now know its partitions. */
  publish(topic: Topic): Route | null {
    const route = this.#byTopic.get(topic) as Route;
    const partitions = topic.partitions.slice(0, topic.partitionCount);
    const hasDeques = this.#addDeques(route);
    if (hasDeques) for (const partition of partitions) this.steer(partition);
    const entryOf = ({ index, leaderId, replicas, inSyncReplicas }: Partition): PartitionEntry => [
      route.destinations[index].deque,
      leaderId === NO_LEADER ? null : leaderId,
      replicas,
      inSyncReplicas,
    ];
    if (!hasDeques || !this.board.publish(route.index, partitions.map(entryOf))) {
      route.problem = failure(
        'LIMIT_EXCEEDED',
        `Topic "${topic.name}" would take this producer beyond ${MAX_PARTITIONS} partitions. Use a second producer for it.`,
      );
      return null;
    }
    route.problem = null;
    route.published = partitions.length;
    this.arena.raiseGeneration();
    return route;
  }

  /** Sets which share a partition's memory counts against, and whether keyless records should avoid it. */
  steer(partition: Partition): void {
    const { words } = this.arena;
    const deque = this.dequeOf(partition);
    if (deque === undefined) return;
    const isTroubled = partition.health === 'troubled' || partition.leaderId === NO_LEADER;
    Atomics.store(words, deque + Deque.stalled, isTroubled || partition.health === 'slow' ? 1 : 0);
    const share = isTroubled ? ShareId.troubled : this.#shareOf(partition.leaderId);
    if (Atomics.exchange(words, deque + Deque.share, share) === share) return;
    for (const { payload } of partition.queue) moveChain(words, (payload as BatchPayload).lease.batch, share);
    this.events.onSteered(deque);
    this.events.onSharesMoved();
  }

  /** Moves a batch that was still in its deque when `steer` changed the deque's share. */
  follow(deque: number, batch: number): void {
    const { words } = this.arena;
    const share = words[deque + Deque.share];
    if (words[batch + Extent.share] === share) return;
    moveChain(words, batch, share);
    this.events.onSharesMoved();
  }

  #shareOf(leaderId: number): number {
    const share =
      this.#sharesByLeader.get(leaderId) ??
      ShareId.firstBroker + (this.#sharesByLeader.size % (SHARE_COUNT - ShareId.firstBroker));
    this.#sharesByLeader.set(leaderId, share);
    return share;
  }

  #addDeques(route: Route): boolean {
    const { topic, destinations } = route;
    const deques = addDeques(this.arena.words, Math.max(0, topic.partitionCount - destinations.length));
    for (const deque of deques ?? []) {
      const destination = { topic: topic.name, partition: destinations.length, deque };
      this.#byDeque.set(deque, { route, destination, partition: topic.partitions[destinations.length] });
      destinations.push(destination);
    }
    return deques !== null;
  }

  #register(index: number): Target {
    const topic = this.core.metadata.topic(topicName(this.arena, index));
    const destination = { topic: topic.name, partition: null, deque: dequeAt(index) };
    const staging = new Staging(this.core, topic);
    const route: Route = {
      index,
      topic,
      staging,
      stagingDestination: destination,
      destinations: [],
      published: 0,
      phase: 'staging',
      early: [],
      problem: null,
    };
    const target = { route, destination, partition: null };
    this.#byTopic.set(topic, route);
    this.#byDeque.set(destination.deque, target);
    return target;
  }
}
