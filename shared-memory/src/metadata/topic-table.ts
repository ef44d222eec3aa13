import { unlock } from '@millrace/atomics-lock';
import type { Arena } from '../arena';
import { WakeReason, wakeSender } from '../drain/wake-up';
import {
  Area,
  Control,
  Deque,
  dequeAt,
  MAX_TOPICS,
  nameByteAt,
  stagingQuotaOf,
  TopicField,
  topicAt,
} from '../layout';
import type { Locker } from '../locker';

/** The sender begins to release idle topics once this fraction of the topics or partitions is in use. */
export const CROWDED_FRACTION = 7 / 8;
/** The index of a topic that is not in the table. */
export const NO_TOPIC = -1;

/** A topic's entry in the metadata table has one of these for each partition. */
export type PartitionEntry = [
  deque: number,
  leader: number | null,
  replicas: number[],
  inSyncReplicas: number[],
];

/** A topic's place in the table. It is the topic's for as long as the place keeps this serial. */
export interface Registration {
  readonly index: number;
  readonly serial: number;
}

export function topicName(arena: Arena, topic: number): string {
  const at = nameByteAt(topic);
  return arena.bytes.toString('latin1', at + 1, at + 1 + arena.bytes[at]);
}

export const isRegistered = (words: Int32Array, topic: number): boolean =>
  Atomics.load(words, Area.topicHashes + topic) !== 0;

export const serialOf = (words: Int32Array, topic: number): number =>
  Atomics.load(words, topicAt(topic) + TopicField.serial);

/** The indexes of the topics in the table. */
export function* registeredTopics(words: Int32Array): Generator<number> {
  const count = Atomics.load(words, Control.topicCount);
  for (let topic = 0; topic < count; topic++) if (isRegistered(words, topic)) yield topic;
}

/** Visits every deque that has been used, staging deques first. Those of released topics are among them. */
export function forEachDeque(words: Int32Array, visit: (deque: number) => void): void {
  const topics = Atomics.load(words, Control.topicCount);
  for (let topic = 0; topic < topics; topic++) visit(dequeAt(topic));
  const partitions = Atomics.load(words, Control.partitionCount);
  for (let partition = 0; partition < partitions; partition++) visit(dequeAt(MAX_TOPICS + partition));
}

/** FNV-1a, made odd because 0 marks a free place. */
function hashOf(name: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  return (hash << 1) | 1;
}

/** Gives topics their places, so that a thread can stage records before the sender has heard of their topic. */
export class TopicRegistry {
  constructor(
    readonly arena: Arena,
    private readonly locker: Locker,
  ) {}

  /** The name must be a valid one. Returns null if the table is full. */
  register(name: string): Registration | null {
    const { words } = this.arena;
    const { interruptedAt } = this.locker;
    try {
      this.locker.lock(Control.topicLock);
      const index = this.#findOrAdd(name);
      const place = index === NO_TOPIC ? null : { index, serial: serialOf(words, index) };
      unlock(words, Control.topicLock);
      return place;
    } catch (error) {
      // After a stack overflow the sender frees the lock, as it does for an append. Only builtins are safe here.
      Atomics.store(words, interruptedAt, 1);
      Atomics.or(words, Control.wakeUp, WakeReason.urgent);
      Atomics.notify(words, Control.wakeUp);
      throw error;
    }
  }

  #findOrAdd(name: string): number {
    const { arena } = this;
    const { words, bytes } = arena;
    const hash = hashOf(name);
    const count = words[Control.topicCount];
    const hashes = words.subarray(Area.topicHashes, Area.topicHashes + Math.min(MAX_TOPICS, count + 1));
    for (let topic = hashes.indexOf(hash); topic >= 0; topic = hashes.indexOf(hash, topic + 1)) {
      if (topicName(arena, topic) === name) return topic;
    }
    const topic = hashes.indexOf(0);
    // This is the lowest free place, so all below it are in use.
    if (topic < 0 || topic >= CROWDED_FRACTION * MAX_TOPICS) {
      Atomics.store(words, Control.topicsCrowded, 1);
      wakeSender(words, WakeReason.urgent);
    }
    if (topic < 0) return NO_TOPIC;
    bytes[nameByteAt(topic)] = bytes.write(name, nameByteAt(topic) + 1, name.length, 'latin1');
    words[dequeAt(topic) + Deque.quota] = stagingQuotaOf(topic);
    if (topic === count) Atomics.store(words, Control.topicCount, count + 1);
    // The commit store.
    Atomics.store(words, Area.topicHashes + topic, hash);
    return topic;
  }
}
