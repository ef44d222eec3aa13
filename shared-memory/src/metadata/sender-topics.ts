import { tryLock, unlock } from '@millrace/atomics-lock';
import type { Arena } from '../arena';
import { isEmpty } from '../drain/detach';
import {
  Area,
  Control,
  Deque,
  dequeAt,
  dequeIndexOf,
  MAX_PARTITIONS,
  MAX_TOPICS,
  SENDER_TAG,
  TopicField,
  topicAt,
} from '../layout';
import { MetadataTable, STATUS_ENTRY } from './metadata-table';
import { TopicCounters } from './topic-counters';
import { isRegistered, NO_TOPIC, type PartitionEntry, registeredTopics, topicName } from './topic-table';

/** The topic table as the sender sees it. Topics are addressed by their index in it. */
export class SenderTopics {
  readonly counters: TopicCounters;
  readonly #entries: MetadataTable;
  readonly #freeDeques: number[] = [];

  constructor(private readonly arena: Arena) {
    this.counters = new TopicCounters(arena);
    this.#entries = new MetadataTable(arena);
  }

  get partitionsInUse(): number {
    return this.arena.words[Control.partitionCount] - this.#freeDeques.length;
  }

  all(): Iterable<number> {
    return registeredTopics(this.arena.words);
  }

  nameOf(topic: number): string {
    return topicName(this.arena, topic);
  }

  stagingDequeOf(topic: number): number {
    return dequeAt(topic);
  }

  /** Returns `NO_TOPIC` unless this is the staging deque of a topic in the table. */
  topicOfStagingDeque(deque: number): number {
    const topic = dequeIndexOf(deque);
    return topic >= 0 && topic < MAX_TOPICS && isRegistered(this.arena.words, topic) ? topic : NO_TOPIC;
  }

  /** Whether a thread has found the table nearly full since the last call. */
  takeCrowded(): boolean {
    return Atomics.exchange(this.arena.words, Control.topicsCrowded, 0) !== 0;
  }

  /** Returns deques for new partitions, or null beyond the limit. */
  addDeques(count: number): number[] | null {
    if (this.partitionsInUse + count > MAX_PARTITIONS) return null;
    const { words } = this.arena;
    return Array.from(
      { length: count },
      () => this.#freeDeques.pop() ?? dequeAt(MAX_TOPICS + Atomics.add(words, Control.partitionCount, 1)),
    );
  }

  /** Tells the threads of a topic's partitions. Returns false if the table is full. */
  publish(topic: number, partitions: PartitionEntry[]): boolean {
    if (!this.#entries.publish(topic, partitions)) return false;
    this.arena.raiseGeneration();
    return true;
  }

  publishStatus(status: unknown): void {
    this.#entries.publish(STATUS_ENTRY, status);
  }

  /**
   * Frees a topic's place and its deques, if they are all empty and `mayRelease` then agrees. It holds all their
   * locks while it raises the generation, so any later append with the old view is stale, and registers anew.
   */
  tryRelease(topic: number, partitionDeques: number[], mayRelease: () => boolean): boolean {
    const { words } = this.arena;
    const deques = [dequeAt(topic), ...partitionDeques];
    const locks = [Control.topicLock, ...deques.map((deque) => deque + Deque.lock)];
    let held = 0;
    while (held < locks.length && tryLock(words, locks[held], SENDER_TAG)) held++;
    const isIdle = held === locks.length && deques.every((deque) => isEmpty(words, deque)) && mayRelease();
    if (isIdle) {
      // The serial changes first: a reader that finds it unchanged afterwards has read this topic's data.
      Atomics.add(words, topicAt(topic) + TopicField.serial, 1);
      Atomics.store(words, Area.topicHashes + topic, 0);
      this.#entries.remove(topic);
      this.counters.clear(topic);
      for (const deque of deques) {
        words[deque + Deque.lastBytes] = 0;
        words.fill(0, deque + Deque.stalled, deque + Deque.size);
      }
      for (const deque of partitionDeques) this.#freeDeques.push(deque);
      this.arena.raiseGeneration();
    }
    while (held > 0) unlock(words, locks[--held]);
    return isIdle;
  }
}
