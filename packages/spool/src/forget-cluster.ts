import type { Crc32c } from '@millrace/protocol';
import type { Disk } from './disk';
import { SpoolLog } from './log';
import type { Task } from './task';

/**
 * Lets any cluster have a spool's records. Their numbers go too, because another cluster may have given that
 * producer id to somebody else, and would drop a batch as a repeat. Returns false if the spool is in use.
 */
export function* forgetCluster(disk: Disk, crc: Crc32c): Task<boolean> {
  if (yield* disk.lock()) return false;
  try {
    const log = yield* SpoolLog.open(disk, crc, Infinity);
    const topics = log.state.snapshot().topics.map((topic) => ({
      ...topic,
      id: null,
      partitions: topic.partitions.map((partition) => ({
        ...partition,
        batches: partition.batches.map((batch) => ({ ...batch, sequence: -1 })),
      })),
    }));
    yield* log.commit({ clusterId: null, topics }, []);
    return true;
  } finally {
    yield* disk.close();
  }
}
