import type { Arena } from '../arena';
import { Control, Deque, dequeAt, State } from '../layout';
import { entryVersion, readEntry } from './metadata-table';
import { NO_TOPIC, type PartitionEntry, serialOf, type TopicRegistry } from './topic-table';

export interface PartitionView {
  readonly id: number;
  readonly leader: number | null;
  readonly replicas: number[];
  readonly inSyncReplicas: number[];
}

/** One thread's snapshot of a topic and of the producer's state. An append checks `generation` under its lock. */
export class TopicView {
  generation = -1;
  state = State.running;
  /** The open transaction, or 0, and the last one whose commit or abort has been called. */
  openTransaction = 0;
  endingTransaction = 0;
  partitions: readonly PartitionView[] = [];
  /** The deque of each partition. It is empty until the metadata is known. */
  deques = new Int32Array();
  /** Where this thread's keyless records go, and how much it has put there. */
  stickyPartition = -1;
  stickyBytes = 0;
  stickyWasStalled = 0;
  /** The topic's place in the table. It is `NO_TOPIC` before the first `sync`, and while the table is full. */
  index = NO_TOPIC;
  #serial = 0;
  #version = 0;
  private readonly arena: Arena;

  constructor(
    private readonly registry: TopicRegistry,
    readonly name: string,
  ) {
    this.arena = registry.arena;
  }

  /** The deque that takes the topic's records until its metadata is known. */
  get stagingDeque(): number {
    return dequeAt(this.index);
  }

  /**
   * The metadata's version is checked as well as the generation, which is raised after it. Otherwise a record
   * could be staged, and so come first, after another thread's had gone straight to a partition.
   */
  sync(): void {
    const { arena } = this;
    const generation = Atomics.load(arena.words, Control.generation);
    this.state = arena.state;
    this.openTransaction = Atomics.load(arena.words, Control.openTransaction);
    this.endingTransaction = Atomics.load(arena.words, Control.endingTransaction);
    // The sender may release an idle topic at any moment, so the place is checked after its entry has been read.
    while (this.index !== NO_TOPIC || this.#register()) {
      const version = entryVersion(arena, this.index);
      if (version !== this.#version) this.#setPartitions(readEntry(arena, this.index) ?? [], version);
      if (serialOf(arena.words, this.index) === this.#serial) break;
      this.#setPartitions([], 0);
      this.index = NO_TOPIC;
    }
    this.generation = generation;
  }

  /** A hint, which an append confirms under its lock. */
  get isStale(): boolean {
    return this.arena.words[Control.generation] !== this.generation;
  }

  logStartOffset(partition: number): number | null {
    if (this.isStale) this.sync();
    const deque: number | undefined = this.deques[partition];
    const stored = deque === undefined ? 0 : this.arena.floats[(deque + Deque.logStart) >> 1];
    return stored === 0 ? null : stored - 1;
  }

  #register(): boolean {
    const place = this.registry.register(this.name);
    if (!place) return false;
    this.#serial = place.serial;
    this.index = place.index;
    return true;
  }

  #setPartitions(entries: PartitionEntry[], version: number): void {
    const deques = Int32Array.from(entries, ([deque]) => deque);
    this.partitions = Object.freeze(
      entries.map(([, leader, replicas, inSyncReplicas], id) => ({ id, leader, replicas, inSyncReplicas })),
    );
    this.deques = deques;
    this.#version = version;
    if (this.stickyPartition >= entries.length) this.stickyPartition = -1;
  }
}
