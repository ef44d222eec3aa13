import { randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { BatchHeader } from '@millrace/protocol';
import { checkInteger, checkTopicName, invalid } from './checks';
import { Partition, type StoredBatch } from './partition';
import { Queue } from './queue';
import { MAX_PARTITIONS, type Settings } from './settings';

/** Roughly what the objects around a stored batch take, so that tiny batches cannot dodge the cap. */
const BATCH_OVERHEAD_BYTES = 400;

const costOf = (batch: StoredBatch): number => batch.bytes.length + BATCH_OVERHEAD_BYTES;

export interface Topic {
  readonly name: string;
  readonly id: string;
  readonly partitions: Partition[];
}

/** Every topic of the cluster, within one memory cap. Emits `append`. */
export class Store extends EventEmitter {
  readonly topics = new Map<string, Topic>();
  readonly topicsById = new Map<string | null, Topic>();
  readonly counts = { appendedRecords: 0, droppedRecords: 0, storedBytes: 0 };
  private partitionCount = 0;
  /** The partition of each stored batch, oldest first. */
  private arrivals = new Queue<Partition>();

  constructor(
    private readonly settings: Settings,
    private readonly warnOnce: (message: string) => void,
  ) {
    super();
    this.setMaxListeners(0);
  }

  hasRoomFor(partitions: number): boolean {
    return this.partitionCount + partitions <= MAX_PARTITIONS;
  }

  createTopic(name: string, partitions: number): Topic {
    if (this.topics.has(checkTopicName(name))) throw invalid(`The topic "${name}" exists already.`);
    const topic = { name, id: randomBytes(16).toString('hex'), partitions: [] };
    this.addPartitions(topic, partitions);
    this.topics.set(name, topic);
    this.topicsById.set(topic.id, topic);
    return topic;
  }

  addPartitions({ name, partitions }: Topic, count: number): void {
    if (!this.hasRoomFor(checkInteger(`The number of new partitions for "${name}"`, count, 1))) {
      throw invalid(`The embedded broker holds at most ${MAX_PARTITIONS} partitions. Give "${name}" fewer.`);
    }
    for (let added = 0; added < count; added++) {
      partitions.push(new Partition(partitions.length, (partitions.length % this.settings.brokers) + 1));
    }
    this.partitionCount += count;
  }

  deleteTopic({ name, id, partitions }: Topic): void {
    this.topics.delete(name);
    this.topicsById.delete(id);
    this.partitionCount -= partitions.length;
    const arrivals = this.arrivals;
    this.arrivals = new Queue();
    for (const partition of arrivals.from(0)) {
      if (partitions[partition.index] === partition)
        this.counts.storedBytes -= costOf(partition.dropOldest());
      else this.arrivals.push(partition);
    }
  }

  /** Returns the batch's base offset. */
  append(partition: Partition, bytes: Buffer, header: BatchHeader): number {
    const batch = partition.append(bytes, header);
    this.counts.appendedRecords += batch.recordCount;
    this.retain(partition, batch);
    return batch.baseOffset;
  }

  appendMarker(partition: Partition, marker: Buffer, committed: boolean): void {
    this.retain(partition, partition.appendMarker(marker, committed));
  }

  private retain(partition: Partition, batch: StoredBatch): void {
    this.arrivals.push(partition);
    this.counts.storedBytes += costOf(batch);
    while (this.counts.storedBytes > this.settings.maxBytes) this.dropOldest();
    this.emit('append');
  }

  private dropOldest(): void {
    const batch = this.arrivals.shift().dropOldest();
    this.counts.storedBytes -= costOf(batch);
    if (!batch.isMarker) this.counts.droppedRecords += batch.recordCount;
    this.warnOnce(
      `The embedded broker has filled its ${this.settings.maxBytes} bytes and now drops its oldest records, ` +
        'as retention would. Raise maxBytes to keep more.',
    );
  }
}
