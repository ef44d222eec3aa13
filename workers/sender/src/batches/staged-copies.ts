import { RecordCopier } from '@millrace/protocol';
import { Marks } from '@millrace/shared-memory';
import type { Lease } from './lease';
import { BatchPayload, type PayloadParts } from './payload';
import { partitionerOf, placementReader, placementRunsOf, placingOf } from './placement';
import { forEachRecord } from './records';
import type { Destination, TopicState } from './topics';

/** After reading this much, the copying pauses, so that other topics' batches keep moving. */
const BYTES_BETWEEN_PAUSES = 256 * 1024;

/** A batch for one partition. */
class Copy extends RecordCopier {
  readonly marks = new Marks();
  /** The staged batches whose blocks stay counted for it. */
  readonly backing: Lease[] = [];

  constructor(
    readonly destination: Destination,
    /** That of the staged batch which holds its first record. */
    readonly source: Lease,
  ) {
    super();
  }
}

/**
 * Turns the staged batches in the arena into as few batches for their partitions as possible, in order. It yields at
 * each pause. Records that name a partition which does not exist come back with none.
 */
export function* copyStaged(
  state: TopicState,
  staged: BatchPayload[],
  parts: PayloadParts,
): Generator<void, BatchPayload[]> {
  const { batchBytes } = parts.core.context.settings;
  const placing = placingOf(state.topic);
  const copies: Copy[] = [];
  const openCopies = new Map<number, Copy>();
  let keylessChoice = Math.floor(parts.surroundings.random() * placing.partitionCount);
  let bytesSincePause = 0;
  for (const batch of staged) {
    const { lease, recordCount, baseTimestamp } = batch;
    const marks = batch.marks();
    const placementOf = placementReader(placementRunsOf(marks));
    const partitionOf = partitionerOf(placing, keylessChoice++);
    forEachRecord({ bytes: batch.bytes(), recordCount, baseTimestamp }, (record, index) => {
      const partition = partitionOf(record, placementOf(index));
      let copy = openCopies.get(partition);
      if (copy?.source.codec !== lease.codec || !copy.copy(record, batchBytes)) {
        copy = new Copy(partition < 0 ? state.stagingDeque : state.deques[partition], lease);
        copy.copy(record);
        copies.push(copy);
        openCopies.set(partition, copy);
      }
      copy.marks.inherit(copy.recordCount - 1, marks, index);
    });
    bytesSincePause += batch.byteLength;
    if (bytesSincePause < BYTES_BETWEEN_PAUSES) continue;
    bytesSincePause = 0;
    yield;
  }
  shareOutBlocks(staged, copies);
  const payloads = copies.map((copy) => {
    const { source, backing, destination, recordCount, plainBytes, marks } = copy;
    return new BatchPayload(parts, source.forCopy(backing), destination, recordCount, plainBytes, marks).fill(
      copy,
    );
  });
  for (const batch of staged) batch.dissolve();
  return payloads;
}

/**
 * Lets each copy keep the blocks of as many staged bytes as it has. One leader's copies keep the same
 * staged batches, so that the others are freed although that leader is stalled.
 */
function shareOutBlocks(staged: BatchPayload[], copies: Copy[]): void {
  const leaderOf = ({ destination }: Copy): number => destination.queue.leaderId;
  let at = 0;
  let bytesLeft = staged[0]?.byteLength;
  for (const { plainBytes, backing } of copies.toSorted((a, b) => leaderOf(a) - leaderOf(b))) {
    backing.push(staged[at].lease);
    bytesLeft -= plainBytes;
    while (bytesLeft < 0 && at + 1 < staged.length) {
      backing.push(staged[++at].lease);
      bytesLeft += staged[at].byteLength;
    }
  }
}
