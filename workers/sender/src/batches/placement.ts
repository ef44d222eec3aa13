import type { RecordCursor } from '@millrace/protocol';
import { type Marks, Partitioning, Placement, partitionOfKey } from '@millrace/shared-memory';
import type { PlacementRun, StagedRange } from '@millrace/spool';
import { NO_SUCH_PARTITION, type Topic } from '../core/topic';

/** All that the placing of staged records takes from the metadata. A spool stores it, so every run places alike. */
export type Placing = Pick<StagedRange, 'partitionCount' | 'avoided'>;

export function placingOf({ partitions, partitionCount }: Topic): Placing {
  const avoided = partitions
    .filter(({ index, leaderId, isInOtherRack }) => index < partitionCount && (leaderId < 0 || isInOtherRack))
    .map(({ index }) => index);
  return { partitionCount, avoided: avoided.length < partitionCount ? avoided : [] };
}

export function placementRunsOf(marks: Marks): PlacementRun[] {
  const runs: PlacementRun[] = [];
  for (let mark = 0; mark < marks.length; mark++)
    extendRuns(runs, marks.firstRecord(mark), Math.max(Placement.murmur2, marks.placement(mark)));
  return runs;
}

export function extendRuns(runs: PlacementRun[], firstRecord: number, placement: number): void {
  if (placement !== (runs.at(-1)?.placement ?? Placement.murmur2)) runs.push({ firstRecord, placement });
}

/** Returns the placement of each record. Ask for them in rising order. */
export function placementReader(runs: PlacementRun[]): (index: number) => number {
  let next = 0;
  return (index) => {
    while (next < runs.length && runs[next].firstRecord <= index) next++;
    return next === 0 ? Placement.murmur2 : runs[next - 1].placement;
  };
}

/** Returns the partitioner for one staged batch. All its keyless records go where `keylessChoice` says. */
export function partitionerOf(
  { partitionCount, avoided }: Placing,
  keylessChoice: number,
): (record: RecordCursor, placement: number) => number {
  let keyless = keylessChoice % (partitionCount - avoided.length);
  for (const partition of avoided) if (partition <= keyless) keyless++;
  return ({ key }, placement) => {
    if (placement >= 0) return placement < partitionCount ? placement : NO_SUCH_PARTITION;
    const partition = partitionOfKey(key, placement === Placement.crc32, partitionCount);
    return partition === Partitioning.sticky ? keyless : partition;
  };
}
