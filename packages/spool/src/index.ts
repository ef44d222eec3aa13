export { type BatchHead, endOffsetOf, NoPartition, type StagedRun, type StoredBatch } from './batch';
export type { DamageReport } from './damage';
export { codeOf, type Disk } from './disk';
export { forgetCluster } from './forget-cluster';
export { inspect, type SpoolContents } from './inspect';
export { type NewBatch, type Reading, SpoolLog } from './log';
export { NodeDisk } from './node-disk';
export {
  type FormedBatch,
  firstOffsetOf,
  isFinished,
  type PartitionProgress,
  type Progress,
  type Selection,
  type StagedRange,
  type TopicProgress,
} from './progress';
export { NewerFormatError } from './scanner';
export { unsentProgress } from './state';
export { runTask, type Task, toPromise } from './task';
