import type { BrokerNode } from './broker-node';
import type { Context } from './context';
import { Heap } from './heap';
import { LingerQueue } from './linger';
import type { Partition } from './topic';

/**
 * Says what each partition with records is waiting for, so that a poll visits only those that have
 * changed or whose time has come. A partition is in at most one of the heaps that use its `waiting` entry.
 * If it is in none, it waits for an event, and whoever handles that event calls `markChanged`.
 */
export class Schedule {
  /** Every partition that has records, by the age of its oldest. */
  readonly byAge = new Heap<Partition>();
  /** The partitions whose oldest batch must fail. */
  readonly failing = new Heap<Partition>();
  /** For each broker, the partitions that may send to it, by the time at which they are due. */
  readonly byLeader = new Map<BrokerNode, { leader: BrokerNode; queue: LingerQueue<Partition> }>();
  /** The partitions that pause between retries, by the end of the pause. */
  readonly backingOff = new Heap<Partition>();
  /** The partitions whose next batch is being compressed, split or read. The host resumes them. */
  readonly preparing = new Heap<Partition>();
  #changed: Partition[] = [];

  constructor(private readonly context: Context) {}

  get hasChanges(): boolean {
    return this.#changed.some(({ isChanged }) => isChanged);
  }

  readonly markChanged = (partition: Partition): void => {
    if (partition.isChanged) return;
    partition.isChanged = true;
    this.#changed.push(partition);
  };

  markAllChanged(): void {
    for (const partition of this.byAge.items()) this.markChanged(partition);
    for (const { leader, queue } of this.byLeader.values())
      if (queue.size === 0) this.byLeader.delete(leader);
  }

  /** Visits each partition that has changed or is no longer paused. The visitor clears its `isChanged`. */
  forEachChanged(visit: (partition: Partition) => void): void {
    const { nowMs } = this.context;
    for (let next = this.backingOff.firstBy(nowMs); next; next = this.backingOff.firstBy(nowMs)) {
      this.suspend(next);
      this.markChanged(next);
    }
    if (this.#changed.length === 0) return;
    for (const partition of this.#changed) if (partition.isChanged) visit(partition);
    this.#changed = [];
  }

  trackAge(partition: Partition): void {
    const { oldestAtMs } = partition;
    if (oldestAtMs === Infinity) this.byAge.delete(partition.age);
    else this.byAge.set(partition.age, oldestAtMs);
  }

  /** Leaves the partition alone until it changes. */
  suspend({ waiting }: Partition): void {
    waiting.heap?.delete(waiting);
  }

  /** Queues the partition for its leader if it may send, and otherwise for whatever it must wait for. */
  place(partition: Partition, leader: BrokerNode): void {
    const { nowMs, settings } = this.context;
    const { waiting, backoff, openSinceMs, nextBatch } = partition;
    if (partition.inFlight === 0 && !backoff.isOver) this.backingOff.set(waiting, backoff.untilMs);
    else if (!partition.maySendTo(leader) || (!nextBatch && openSinceMs === Infinity))
      this.suspend(partition);
    else {
      const queue = this.#queueOf(leader);
      // A partition that is already due keeps its place, or a busy one would never reach the front.
      const dueAtMs = Math.min(queue.timeOf(waiting), this.preparing.timeOf(waiting), nowMs);
      if (nextBatch) (nextBatch.payload.ready ? queue.heapFor(false) : this.preparing).set(waiting, dueAtMs);
      else queue.heapFor(partition.isAwaited).set(waiting, openSinceMs + settings.lingerMs);
    }
  }

  #queueOf(leader: BrokerNode): LingerQueue<Partition> {
    const known = this.byLeader.get(leader);
    if (known) return known.queue;
    const queue = new LingerQueue<Partition>();
    this.byLeader.set(leader, { leader, queue });
    return queue;
  }
}
