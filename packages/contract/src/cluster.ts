export interface PartitionInfo {
  readonly id: number;
  /** The leading broker's id, or null while there is none. */
  readonly leader: number | null;
  readonly replicas: readonly number[];
  readonly inSyncReplicas: readonly number[];
}

export interface BrokerStatus {
  id: number;
  host: string;
  port: number;
  state: 'idle' | 'connecting' | 'ready' | 'throttled' | 'down';
  requestsInFlight: number;
}

export interface GroupOffsets {
  groupId: string;
  /** With these, the group's coordinator refuses offsets from a member that has been replaced. */
  generationId?: number;
  memberId?: string;
  groupInstanceId?: string;
  /** `offset` is the next one to read. */
  offsets: readonly {
    topic: string;
    partition: number;
    offset: number | bigint | string;
    metadata?: string;
  }[];
}

export interface GroupPartitions {
  groupId: string;
  partitions: readonly { topic: string; partition: number }[];
}

export interface GroupOffset {
  topic: string;
  partition: number;
  offset: bigint;
  /** Empty if none was given. */
  metadata: string;
}

export interface LogEntry {
  level: 'debug' | 'info' | 'warn' | 'error';
  message: string;
}
