import type { PartitionInfo } from '@millrace/contract';
import {
  type Arena,
  Control,
  noticeVersion,
  type PartitionEntry,
  readNotice,
  State,
} from '@millrace/shared-memory';
import { Gate } from '../records/outgoing';
import type { Lane } from './lane';

/** One thread's snapshot of a topic and of the producer's state. An append checks `generation` under its lock. */
export class Route {
  generation = -1;
  state = State.running;
  gate: number = Gate.shut;
  /** Records with this gate may take the fast path. Shut while closing, without metadata, or with lanes. */
  fastGate: number = Gate.shut;
  partitions: readonly PartitionInfo[] = [];
  /** By partition. Empty until the metadata is known. */
  deques = new Int32Array();
  /** How often the sender has answered this thread's request for fresh metadata. */
  refreshes = 0;
  /** Whether the last record had text beyond ASCII. */
  hasWideText = false;
  /** Where this thread's keyless records go, and how much it has put there. */
  stickyPartition = -1;
  stickyBytes = 0;
  stickyWasStalled = 0;
  readonly lanes = new Map<number, Lane>();
  #version = 0;

  constructor(
    private readonly arena: Arena,
    readonly name: string,
    readonly index: number,
  ) {}

  /**
   * The notice is checked as well as the generation, which is raised after it: else a record could be
   * staged, and so come first, after another thread's had gone straight to a partition.
   */
  sync(): void {
    const { arena } = this;
    this.generation = Atomics.load(arena.words, Control.generation);
    this.state = arena.state;
    this.gate = Atomics.load(arena.words, Control.gate);
    const version = noticeVersion(arena, this.index);
    if (version !== this.#version) this.#read(version);
    const isClear = this.state === State.running && this.deques.length > 0 && this.lanes.size === 0;
    this.fastGate = isClear ? this.gate : Gate.shut;
  }

  addLane(lane: Lane): void {
    this.lanes.set(lane.key, lane);
    this.fastGate = Gate.shut;
  }

  #read(version: number): void {
    const entries = readNotice<PartitionEntry[]>(this.arena, this.index) ?? [];
    this.#version = version;
    this.deques = Int32Array.from(entries, ([deque]) => deque);
    this.partitions = Object.freeze(
      entries.map(([, leader, replicas, inSyncReplicas], id) => ({ id, leader, replicas, inSyncReplicas })),
    );
    if (this.stickyPartition >= entries.length) this.stickyPartition = -1;
  }
}
