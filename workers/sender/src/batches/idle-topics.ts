import { CROWDED_FRACTION, MAX_PARTITIONS, MAX_TOPICS, type SenderArena } from '@millrace/shared-memory';
import type { Topic } from '../core/topic';
import type { Topics } from './topics';

/** A release goes on until this fraction of each limit is in use, so that the next is far off. */
const RELAXED_FRACTION = 3 / 4;
/** A search that has released nothing is not repeated within this time, because it visits every topic. */
const PAUSE_MS = 20;

/**
 * Releases the topics that have been idle longest when the table nears one of its limits. So the limits bound
 * what is in use at once. Until then idle topics stay, and their next record needs no metadata.
 */
export class IdleTopics {
  #hasFallenShort = false;
  #mayRetryAtMs = 0;

  constructor(
    private readonly arena: SenderArena,
    private readonly topics: Topics,
  ) {}

  poll(nowMs: number): void {
    if (nowMs >= this.#mayRetryAtMs && this.arena.topics.takeCrowded()) this.makeRoom(nowMs);
  }

  /** A transactional producer can release the topics of its last transaction only before it begins the next. */
  beforeTransaction(nowMs: number): void {
    this.#mayRetryAtMs = 0;
    const hasManyPartitions = this.arena.topics.partitionsInUse > CROWDED_FRACTION * MAX_PARTITIONS;
    if (this.#hasFallenShort || hasManyPartitions) this.makeRoom(nowMs);
  }

  /** Call this before a topic's partitions are published. */
  beforePublishing(nowMs: number, topic: Topic): void {
    const partitions = this.arena.topics.partitionsInUse + this.topics.countNewPartitions(topic);
    if (partitions > MAX_PARTITIONS) this.makeRoom(nowMs, topic);
  }

  /** Makes room for more topics, and for the new partitions of `growing`. Returns whether the table has a free place. */
  makeRoom(nowMs: number, growing?: Topic): boolean {
    const { arena, topics } = this;
    const partitions = growing ? topics.countNewPartitions(growing) : 0;
    if (nowMs < this.#mayRetryAtMs) return topics.count < MAX_TOPICS;
    const hasEnough = (): boolean =>
      topics.count <= RELAXED_FRACTION * MAX_TOPICS &&
      arena.topics.partitionsInUse + partitions <= RELAXED_FRACTION * MAX_PARTITIONS;
    const states = topics.all().sort((a, b) => a.lastUse - b.lastUse);
    for (const state of states) {
      if (hasEnough()) break;
      if (state.topic !== growing) topics.tryRelease(state);
    }
    this.#hasFallenShort = !hasEnough();
    if (topics.count === states.length) this.#mayRetryAtMs = nowMs + PAUSE_MS;
    return topics.count < MAX_TOPICS;
  }
}
