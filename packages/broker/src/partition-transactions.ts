/** One transaction's part in one partition. Its batches and its marker all refer to this object. */
export interface PartitionTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
  state: 'open' | 'committed' | 'aborted';
}

/** The transactions that have written to a partition and not yet ended. */
export class OpenTransactions {
  /** A Map keeps insertion order, so the first entry has the lowest offset. */
  private readonly byProducer = new Map<bigint, PartitionTransaction>();

  get firstOffset(): number | undefined {
    return this.byProducer.values().next().value?.firstOffset;
  }

  /** Returns the producer's open transaction, which begins at `offset` if it has none. */
  join(producerId: bigint, offset: number): PartitionTransaction {
    const transaction = this.byProducer.get(producerId) ?? { producerId, firstOffset: offset, state: 'open' };
    this.byProducer.set(producerId, transaction);
    return transaction;
  }

  end(producerId: bigint, committed: boolean): PartitionTransaction | undefined {
    const transaction = this.byProducer.get(producerId);
    this.byProducer.delete(producerId);
    if (transaction) transaction.state = committed ? 'committed' : 'aborted';
    return transaction;
  }
}
