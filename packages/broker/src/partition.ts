import { BatchAttribute, type BatchHeader, placeBatch, readBatchHeader } from '@millrace/protocol';
import { OpenTransactions, type PartitionTransaction } from './partition-transactions';
import { ProducerStates } from './producer-states';
import { Queue } from './queue';

export const NO_LEADER = -1;

export interface StoredBatch {
  readonly bytes: Buffer;
  readonly baseOffset: number;
  readonly recordCount: number;
  readonly maxTimestamp: number;
  /** A marker ends a transaction. It takes an offset, but consumers do not show it. */
  readonly isMarker: boolean;
  readonly transaction: PartitionTransaction | undefined;
}

/** One log. All nodes share it, so there is no replication, and a new leader lacks nothing. */
export class Partition {
  readonly producers = new ProducerStates();
  leaderEpoch = 0;
  endOffset = 0;
  private readonly batches = new Queue<StoredBatch>();
  private readonly transactions = new OpenTransactions();

  constructor(
    readonly index: number,
    public leaderId: number,
  ) {}

  get startOffset(): number {
    return this.batches.length > 0 ? this.batches.at(0).baseOffset : this.endOffset;
  }

  /** Where a `read_committed` consumer must stop: at the first record of the oldest open transaction. */
  get lastStableOffset(): number {
    return Math.max(this.startOffset, this.transactions.firstOffset ?? this.endOffset);
  }

  append(received: Buffer, header: BatchHeader): StoredBatch {
    this.producers.remember(header, this.endOffset);
    const transaction =
      header.attributes & BatchAttribute.TRANSACTIONAL
        ? this.transactions.join(header.producerId, this.endOffset)
        : undefined;
    return this.push(received, header, transaction);
  }

  appendMarker(marker: Buffer, committed: boolean): StoredBatch {
    const header = readBatchHeader(marker);
    return this.push(marker, header, this.transactions.end(header.producerId, committed));
  }

  private push(received: Buffer, header: BatchHeader, transaction?: PartitionTransaction): StoredBatch {
    // A view of the request, or of Buffer's shared pool, would keep more alive than is counted.
    const bytes = Buffer.allocUnsafeSlow(received.length);
    received.copy(bytes);
    placeBatch(bytes, this.endOffset, this.leaderEpoch);
    const { recordCount, maxTimestamp } = header;
    const isMarker = (header.attributes & BatchAttribute.CONTROL) !== 0;
    const batch = { bytes, baseOffset: this.endOffset, recordCount, maxTimestamp, isMarker, transaction };
    this.batches.push(batch);
    this.endOffset += recordCount;
    return batch;
  }

  dropOldest(): StoredBatch {
    return this.batches.shift();
  }

  /** The batch that holds `offset`, and all after it. */
  batchesFrom(offset: number): Iterable<StoredBatch> {
    let low = 0;
    let high = this.batches.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const { baseOffset, recordCount } = this.batches.at(middle);
      if (baseOffset + recordCount <= offset) low = middle + 1;
      else high = middle;
    }
    return this.batches.from(low);
  }
}
