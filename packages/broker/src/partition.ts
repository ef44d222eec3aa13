import { type BatchHeader, placeBatch } from '@millrace/protocol';
import { ProducerStates } from './producer-states';
import { Queue } from './queue';

export const NO_LEADER = -1;

export interface StoredBatch {
  readonly bytes: Buffer;
  readonly baseOffset: number;
  readonly recordCount: number;
  readonly maxTimestamp: number;
}

/** One log. All nodes share it, so there is no replication, and a new leader lacks nothing. */
export class Partition {
  readonly producers = new ProducerStates();
  leaderEpoch = 0;
  endOffset = 0;
  private readonly batches = new Queue<StoredBatch>();

  constructor(
    readonly index: number,
    public leaderId: number,
  ) {}

  get startOffset(): number {
    return this.batches.length > 0 ? this.batches.at(0).baseOffset : this.endOffset;
  }

  append(received: Buffer, header: BatchHeader): StoredBatch {
    // A view of the request, or of Buffer's shared pool, would keep more alive than is counted.
    const bytes = Buffer.allocUnsafeSlow(received.length);
    received.copy(bytes);
    placeBatch(bytes, this.endOffset, this.leaderEpoch);
    const { recordCount, maxTimestamp } = header;
    const batch = { bytes, baseOffset: this.endOffset, recordCount, maxTimestamp };
    this.batches.push(batch);
    this.producers.remember(header, batch.baseOffset);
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
