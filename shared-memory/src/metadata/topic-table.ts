import { unlock } from '@millrace/atomics-lock';
import type { Arena } from '../arena';
import { Control, Deque, dequeAt, MAX_PARTITIONS, MAX_TOPICS, nameByteAt, stagingShareOf } from '../layout';
import type { Locker } from '../locker';

/** A topic's notice on the board has one of these for each partition. A deque never moves. */
export type PartitionEntry = [
  deque: number,
  leader: number | null,
  replicas: number[],
  inSyncReplicas: number[],
];

export function topicName(arena: Arena, topic: number): string {
  const at = nameByteAt(topic);
  return arena.bytes.toString('latin1', at + 1, at + 1 + arena.bytes[at]);
}

/** Staging deques first. */
export function* dequesInUse(words: Int32Array): Generator<number> {
  const topics = Atomics.load(words, Control.topicCount);
  for (let topic = 0; topic < topics; topic++) yield dequeAt(topic);
  const partitions = Atomics.load(words, Control.partitionCount);
  for (let partition = 0; partition < partitions; partition++) yield dequeAt(MAX_TOPICS + partition);
}

/** Deques for new partitions, or null beyond the limit; the sender. */
export function addDeques(words: Int32Array, count: number): number[] | null {
  const first = words[Control.partitionCount];
  if (first + count > MAX_PARTITIONS) return null;
  Atomics.store(words, Control.partitionCount, first + count);
  return Array.from({ length: count }, (_, index) => dequeAt(MAX_TOPICS + first + index));
}

/** Numbers topics by name, so that a thread can stage records before the sender has heard of their topic. */
export class TopicRegistry {
  readonly #known = new Map<string, number>();

  constructor(
    private readonly arena: Arena,
    private readonly locker: Locker,
  ) {}

  /** The name must be a valid one. Null beyond the limit. */
  register(name: string): number | null {
    const { words, bytes } = this.arena;
    this.#catchUp();
    if (!this.#known.has(name)) {
      this.locker.lock(Control.topicLock);
      try {
        this.#catchUp();
        const topic = this.#known.size;
        if (!this.#known.has(name) && topic < MAX_TOPICS) {
          bytes[nameByteAt(topic)] = bytes.write(name, nameByteAt(topic) + 1, name.length, 'latin1');
          words[dequeAt(topic) + Deque.share] = stagingShareOf(topic);
          // The commit store.
          Atomics.store(words, Control.topicCount, topic + 1);
          this.#known.set(name, topic);
        }
      } finally {
        unlock(words, Control.topicLock);
      }
    }
    return this.#known.get(name) ?? null;
  }

  #catchUp(): void {
    const count = Atomics.load(this.arena.words, Control.topicCount);
    for (let topic = this.#known.size; topic < count; topic++)
      this.#known.set(topicName(this.arena, topic), topic);
  }
}
