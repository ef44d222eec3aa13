import type { Failure, GroupOffset, GroupPartitions } from '@millrace/contract';
import { OffsetFetch } from '@millrace/protocol';
import type { Cluster } from './cluster';
import type { Context } from './context';
import { Coordinator, type Flow, groupByTopic } from './coordinator';

type Done = (error: Failure | null, offsets?: GroupOffset[]) => void;

/**
 * Reads groups' committed offsets. A read waits until no open transaction has one of them, and that may be this
 * producer's own. So reads run side by side, and apart from the requests of a transaction.
 */
export class OffsetReader {
  readonly #flows = new Set<Flow>();

  constructor(
    private readonly context: Context,
    private readonly cluster: Cluster,
  ) {}

  /** Returns a way to withdraw. */
  read(wanted: GroupPartitions, done: Done): () => void {
    const flow = this.#read(wanted, done);
    this.#flows.add(flow);
    this.context.host.wake();
    return () => void this.#flows.delete(flow);
  }

  poll(): number {
    let nextAtMs = Infinity;
    if (this.#flows.size === 0) return nextAtMs;
    for (const flow of this.#flows) {
      const { done, value: resumeAtMs } = flow.next();
      if (done) this.#flows.delete(flow);
      else nextAtMs = Math.min(nextAtMs, resumeAtMs);
    }
    return nextAtMs;
  }

  *#read({ groupId, partitions }: GroupPartitions, done: Done): Flow {
    const topics = groupByTopic(partitions, ({ topic }) => topic).map(([name, group]) => ({
      name,
      partitionIndexes: group.map(({ partition }) => partition),
    }));
    const coordinator = new Coordinator(this.context, this.cluster, 'group', groupId, 'committedOffsets');
    const result = yield* coordinator.ask({
      api: OffsetFetch,
      body: { groupId, topics, requireStable: true },
    });
    if (result.error) return done(result.error);
    const offsets: GroupOffset[] = [];
    for (const { name: topic, partitions: entries } of result.response.topics)
      for (const { partitionIndex: partition, committedOffset: offset, metadata } of entries)
        if (offset >= 0n) offsets.push({ topic, partition, offset, metadata: metadata ?? '' });
    done(null, offsets);
  }
}
