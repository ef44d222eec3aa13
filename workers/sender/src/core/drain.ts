import { BATCH_HEADER_BYTES } from '@millrace/protocol';
import { type Batch, Doubt } from './batch';
import type { BrokerNode } from './broker-node';
import type { Context } from './context';
import type { Host } from './host';
import type { LingerQueue } from './linger';
import type { BatchSequence } from './payload';
import type { OutgoingBatch, ProduceRequests } from './produce-requests';
import type { ProducerIdManager } from './producer-id';
import type { Schedule } from './schedule';
import type { Partition } from './topic';
import type { TransactionManager } from './transactions';

const NO_SEQUENCE: BatchSequence = { producerId: -1n, epoch: -1, sequence: -1, transactional: false };
/** A batch's header, its partition's index, length and tags, and its share of the topic's fields. */
const PARTITION_OVERHEAD_BYTES = BATCH_HEADER_BYTES + 32;
/**
 * A batch holds a block of the buffer however few records it has. If requests took every open batch of thousands
 * of partitions at once, the buffer would fill with nearly empty batches, while those left open fill up.
 */
const MAX_BATCHES_PER_REQUEST = 256;

/** Fills Produce requests: one batch from each partition that is due, longest due first, up to `maxRequestBytes`. */
export class Drainer {
  /**
   * Batches that were open by this time are due. Each still stays open until a request has room for it:
   * taking it sooner would free nothing, and its partition's next record would need new memory.
   */
  lingerEndedAtMs = -Infinity;

  constructor(
    private readonly context: Context<Host>,
    private readonly schedule: Schedule,
    private readonly producerIds: ProducerIdManager,
    private readonly transactions: TransactionManager | null,
    private readonly requests: ProduceRequests,
  ) {}

  /** Sends all that is due. Returns when the next linger ends, among the brokers that could take more. */
  poll(): number {
    const dueByMs = Math.max(this.context.nowMs, this.lingerEndedAtMs + this.context.settings.lingerMs);
    let nextMs = Infinity;
    for (const { leader, queue } of this.schedule.byLeader.values()) {
      if (queue.size === 0) continue;
      leader.connect();
      while (leader.canSend && this.#nextOf(queue, dueByMs, leader.inFlight === 0))
        this.#sendOne(leader, queue, dueByMs);
      if (leader.canSend) nextMs = Math.min(nextMs, this.context.ifLater(queue.firstAtMs));
    }
    return nextMs;
  }

  /** Open batches stay open while a request's worth of others is being compressed. The host polls when one is done. */
  #nextOf(queue: LingerQueue<Partition>, dueByMs: number, takesAwaited = true): Partition | undefined {
    const partition = queue.firstDue(dueByMs, takesAwaited);
    const mayTakeOpen = this.schedule.preparing.size < MAX_BATCHES_PER_REQUEST;
    return mayTakeOpen || partition?.nextBatch ? partition : undefined;
  }

  #sendOne(leader: BrokerNode, queue: LingerQueue<Partition>, dueByMs: number): void {
    const { nowMs, settings } = this.context;
    // A batch that is awaited or has lingered half its time goes along, which saves a request of its own.
    const takenByMs = Math.max(dueByMs, nowMs + settings.lingerMs / 2);
    const batches: OutgoingBatch[] = [];
    let bytes = 0;
    while (batches.length < MAX_BATCHES_PER_REQUEST) {
      const partition = this.#nextOf(queue, takenByMs);
      if (!partition) break;
      if (!this.#prepare(partition, leader)) continue;
      const batch = partition.nextBatch as Batch;
      bytes += batch.payload.byteLength + PARTITION_OVERHEAD_BYTES;
      if (bytes > settings.maxRequestBytes && batches.length > 0) {
        this.schedule.place(partition, leader);
        break;
      }
      this.schedule.suspend(partition);
      const sequence = settings.idempotent ? partition.assignSequence(this.producerIds) : NO_SEQUENCE;
      if (sequence && this.context.host.maySend(partition, batch))
        batches.push({ partition, batch, sequence });
    }
    if (batches.length === 0) return;
    this.requests.send(leader, batches, this.transactions?.maxProduceVersion ?? Infinity);
    for (const { partition } of batches) this.schedule.place(partition, leader);
  }

  /** Returns true if the partition's next batch can go as it is. Otherwise the partition is scheduled again. */
  #prepare(partition: Partition, leader: BrokerNode): boolean {
    partition.reviewProbe(leader);
    // Without a producer id the batch could not go, so it stays open for more records.
    if (!partition.nextBatch && (this.producerIds.producer || !this.context.settings.idempotent)) {
      this.context.host.takeOpenBatch(partition);
      // Taking the batch marked the partition as changed. It is scheduled below, so it needs no further poll.
      partition.isChanged = false;
    }
    const batch = partition.nextBatch;
    if (batch && (!batch.payload.ready || isTooLarge(batch, partition))) {
      if (batch.payload.ready) partition.split(batch);
      this.schedule.place(partition, leader);
      return false;
    }
    const mayGo = batch !== undefined && (this.transactions?.admits(partition) ?? true);
    if (!mayGo) this.schedule.suspend(partition);
    return mayGo;
  }
}

const isTooLarge = ({ payload, doubt }: Batch, { topic }: Partition): boolean =>
  payload.byteLength >= topic.tooLargeBytes && payload.recordCount > 1 && doubt === Doubt.none;
