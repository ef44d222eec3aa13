import { BATCH_HEADER_BYTES } from '@millrace/protocol';
import type { BrokerNode } from './broker-node';
import type { Context } from './context';
import type { Enrolment } from './enrolment';
import type { Stamp } from './host';
import type { Partition } from './partition';
import type { ProduceCaller, Shipment } from './produce-call';

const UNSEQUENCED: Stamp = { producerId: -1n, epoch: -1, sequence: -1, transactional: false };
/** A partition's index, length and tags, and its share of the topic's. */
const PARTITION_OVERHEAD_BYTES = BATCH_HEADER_BYTES + 32;

/** Fills requests for one broker: a batch from each partition in turn, up to `maxRequestBytes`. */
export class Drainer {
  /**
   * Batches that were open by then are due. Each still stays open until a request has room for it:
   * taking it sooner would free nothing, and its partition's next record would need new memory.
   */
  hurriedAtMs = -Infinity;

  constructor(
    private readonly context: Context,
    private readonly enrolment: Enrolment,
    private readonly caller: ProduceCaller,
    /** Called for each partition that was served, so that others come first next time. */
    private readonly onServed: (partition: Partition) => void,
  ) {}

  drain(node: BrokerNode, partitions: Partition[]): void {
    for (let turn = partitions; node.canSend && this.#isAnyDue(turn, node); ) {
      const shipments = this.#fill(node, turn);
      if (shipments.length === 0) return;
      this.caller.send(node, shipments, this.enrolment.maxProduceVersion);
      const served = new Set(shipments.map(({ partition }) => partition));
      for (const partition of served) this.onServed(partition);
      turn = [...turn.filter((partition) => !served.has(partition)), ...served];
    }
  }

  /** Asks every one, so that each sets its timer: one that is due may yet be unable to go. */
  #isAnyDue(partitions: Partition[], node: BrokerNode): boolean {
    let isAnyDue = false;
    for (const partition of partitions) if (this.#isDue(partition, node)) isAnyDue = true;
    return isAnyDue;
  }

  #isDue(partition: Partition, node: BrokerNode): boolean {
    if (!partition.mayAdvance(node)) return false;
    const batch = partition.upNext();
    return batch ? batch.payload.ready : this.context.reached(this.#endOfLinger(partition, 1));
  }

  #endOfLinger({ openSinceMs }: Partition, fraction: number): number {
    return openSinceMs <= this.hurriedAtMs
      ? openSinceMs
      : openSinceMs + fraction * this.context.settings.lingerMs;
  }

  #fill(node: BrokerNode, partitions: Partition[]): Shipment[] {
    const { nowMs, settings, host } = this.context;
    const shipments: Shipment[] = [];
    let bytes = 0;
    for (const partition of partitions) {
      if (!partition.mayAdvance(node)) continue;
      // A batch that has lingered half its time rides along, and saves a request of its own.
      if (!partition.upNext() && this.#endOfLinger(partition, 1 / 2) <= nowMs) host.takeOpenBatch(partition);
      const batch = partition.upNext();
      if (!batch?.payload.ready || !this.enrolment.admits(partition)) continue;
      const { byteLength, recordCount } = batch.payload;
      if (byteLength >= partition.topic.tooLargeBytes && recordCount > 1 && !batch.maybeWritten) {
        partition.split(batch);
        host.wake();
        continue;
      }
      bytes += byteLength + PARTITION_OVERHEAD_BYTES;
      if (bytes > settings.maxRequestBytes && shipments.length > 0) break;
      const stamp = this.#stamp(partition);
      if (stamp) shipments.push({ partition, batch, stamp });
    }
    return shipments;
  }

  #stamp(partition: Partition): Stamp | null {
    const { idempotent, transactionalId } = this.context.settings;
    if (!idempotent) return UNSEQUENCED;
    const stamp = partition.stamp(this.enrolment);
    return stamp && { ...stamp, transactional: transactionalId !== null };
  }
}
