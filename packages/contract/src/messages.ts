import type { MessagePort } from 'node:worker_threads';
import type { BrokerStatus, GroupOffset, GroupOffsets, GroupPartitions, LogEntry } from './cluster';
import type { Failure } from './errors';
import type { NetworkDefaults } from './network-defaults';
import type { AddressMap, Settings } from './options';
import type { SaslConfig, Secret, SecretOption } from './security';
import type { TlsSecret } from './ssl';

/** The creating thread's slot and writer number. The sender hands out all others. */
export const CREATOR = 1;

/** The sender asks this as it starts, so the creating thread may answer without having heard it. */
export const FIRST_SECRET_ID = 1;

export interface SenderData {
  buffer: SharedArrayBuffer;
  settings: Settings;
  ssl: TlsSecret | 'provided' | undefined;
  sasl: SaslConfig | undefined;
  addresses: AddressMap;
  networkDefaults: NetworkDefaults;
  /** The level of `settings.compression`. */
  compressionLevel: number | undefined;
  port: MessagePort;
  wantsLog: boolean;
  /** The files or URLs from which optional packages resolve, in order. */
  resolveFrom: string[];
}

export type Request =
  | { kind: 'connect' }
  | { kind: 'describe'; topic: number; name: string }
  | { kind: 'flush'; failuresAtCall: number; topic?: string }
  | { kind: 'persist'; failuresAtCall: number; topic?: string }
  /** An exiting thread asks for the failures that other threads have not read. */
  | { kind: 'collectUnread' }
  | { kind: 'committedOffsets'; wanted: GroupPartitions }
  | { kind: 'begin' }
  | { kind: 'sendOffsets'; transactionNumber: number; offsets: GroupOffsets }
  | { kind: 'end'; transactionNumber: number; commit: boolean };

export type ThreadMessage =
  | (Request & { id: number })
  | { kind: 'withdraw'; id: number }
  | { kind: 'wait'; deque: number; quota: number; blocks: number }
  | { kind: 'stopWaiting' }
  | { kind: 'reportRead' }
  | { kind: 'secret'; option: SecretOption; id: number; secret?: Secret; error?: string }
  | { kind: 'failedRead' }
  /** Answers a message that had a `refusal`, once its handlers have finished. `isTaken` says that all succeeded. */
  | { kind: 'handled'; refusal: number; isTaken: boolean }
  | { kind: 'pong' }
  | { kind: 'close'; timeoutMs: number; isExiting?: boolean };

/** A `failed` message lists these: `count` records of a ticket's call, from the one at `index` on. */
export enum FailedRun {
  ticket,
  index,
  count,
  size,
}

/** A `delivered` message lists these. They begin as a `FailedRun` does, and the records' offsets follow one another. */
export enum Receipt {
  ticket,
  index,
  count,
  partition,
  /** Both -1 if the broker gave none. */
  offset,
  appendTimeMs,
  size,
}

/** Failed records that nothing awaited. */
export interface FailureReport {
  failure: Failure;
  topic: string;
  partition: number | null;
  /** Encoded as in a batch. Empty if the thread has too many reports unread. */
  records: Uint8Array;
  baseTimestamp: number;
  count: number;
  /** Whether `onError` may send in response, even if the producer is closing. */
  allowsDeadLetters: boolean;
  /** If set, the records stay in the spool until the thread answers `handled`. */
  refusal?: number;
}

export type SenderMessage =
  | { kind: 'welcome'; slot: number; writer: number }
  | { kind: 'turnedAway'; failure: Failure }
  | {
      kind: 'reply';
      id: number;
      failure: Failure | null;
      transactionNumber?: number;
      offsets?: GroupOffset[];
    }
  | { kind: 'delivered'; receipts: Float64Array | number[] }
  /** `refusal` is as in a report. For unhurried tickets, `contents` has the runs' records in order. */
  | { kind: 'failed'; runs: number[]; failure: Failure; refusal?: number; contents?: FailureReport }
  /** The thread handles it only if it can take `serial`: the sender may have recalled the report. */
  | { kind: 'report'; report: FailureReport; serial: number }
  /** Another thread has left its reports unread, and this one has no `onError` to take them. */
  | { kind: 'reportsUnread' }
  | { kind: 'warning'; code: string; message: string }
  | { kind: 'ping' }
  | { kind: 'room'; quota: number }
  /** Comes again, with `isAwaited`, once a connection cannot go on without the answer. */
  | { kind: 'askSecret'; option: SecretOption; id: number; isAwaited: boolean }
  | { kind: 'log'; entry: LogEntry };

/** The sender's own entry in the metadata table. */
export interface SenderStatus {
  brokers: BrokerStatus[];
  lastError: { code: string; message: string; atMs: number } | null;
  /** Why nothing more can be written. */
  fatal: Failure | null;
}
