import { RecordCursor } from '@millrace/protocol';
import { type Marks, Partitioning, Placement, partitionOfKey } from '@millrace/shared-memory';
import type { StagedRun } from '@millrace/spool';
import type { BatchBody } from './payload';

/** How the records of a staged batch asked to be given their partitions. */
export function stagedRunsOf(marks: Marks): StagedRun[] {
  const runs: StagedRun[] = [];
  for (let mark = 0; mark < marks.length; mark++) {
    const placement = marks.placement(mark);
    if (placement !== runs.at(-1)?.placement) runs.push({ firstRecord: marks.firstRecord(mark), placement });
  }
  return runs;
}

/** The partition of each record of a staged batch. Every partition that does not exist is given as the first such one. */
export function partitionsOf(
  { recordCount, baseTimestamp }: BatchBody,
  bytes: Buffer,
  runs: StagedRun[],
  partitionCount: number,
  keylessPartition: number,
): Int32Array {
  const record = new RecordCursor(bytes, baseTimestamp);
  let run = 0;
  return new Int32Array(recordCount).map((_, index) => {
    record.next();
    if (index === runs[run + 1]?.firstRecord) run++;
    const { placement } = runs[run];
    if (placement >= 0) return Math.min(placement, partitionCount);
    const partition = partitionOfKey(record.key, placement === Placement.crc32, partitionCount);
    return partition === Partitioning.sticky ? keylessPartition : partition;
  });
}
