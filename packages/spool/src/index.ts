export { type BatchHead, endOffsetOf, NoPartition, type PlacementRun, type StoredBatch } from './batch';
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
export { appendRefused, claimRefused, countRefused, lockForResending, REFUSED_FILE } from './refused-file';
export { type RefusedRecord, refusedLineOf, refusedRecordOf } from './refused-lines';
export { NewerFormatError } from './scanner';
export { unsentProgress } from './state';
export { runTask, type Task, toPromise } from './task';
