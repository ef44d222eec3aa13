import type { BrokerAddress, Failure, LogEntry } from '@millrace/contract';
import type { Api, RequestOf, ResponseOf } from '@millrace/protocol';
import type { Partition } from './partition';
import type { Topic } from './topic';

export interface Identity {
  producerId: bigint;
  epoch: number;
}

export interface Stamp extends Identity {
  sequence: number;
  transactional: boolean;
}

/** The records of one batch. The core decides their fate and never reads them. */
export interface Payload {
  readonly recordCount: number;
  /** As it will travel. Final once `ready`. */
  readonly byteLength: number;
  readonly createdAtMs: number;
  /** False while it is being compressed or cut from another. The host polls when that ends. */
  readonly ready: boolean;
  /** Set in place of `ready` if that work failed. */
  readonly defect: Failure | null;
  /** The batch's bytes, which stay unchanged until `giveBack`, even if it is settled meanwhile. */
  lend(stamp: Stamp): Uint8Array[];
  giveBack(): void;
  /** Exactly one of these three ends a payload. Groups hold record indexes, and cover them all. */
  divide(groups: number[][]): Payload[];
  deliver(baseOffset: number | null, appendTimeMs: number): void;
  fail(failure: Failure): void;
}

/** A connection, as `@millrace/connection` provides it. */
export interface Link {
  readonly versions: ReadonlyMap<number, number>;
  readonly finalizedFeatures: ReadonlyMap<string, number>;
  request<A extends Api>(
    api: A,
    version: number,
    body: RequestOf<A>,
    handlers: { onResponse?(response: ResponseOf<A>): void; onReleased?(written: boolean): void },
  ): void;
  destroy(): void;
}

export interface LinkEvents {
  onReady(): void;
  onClose(reason: Failure, fatal: boolean): void;
}

/** All that the core can do to the world. The worker backs it with sockets, and the simulation with a model. */
export interface Host {
  connect(address: BrokerAddress, events: LinkEvents): Link;
  /** Asks for a `poll` soon, but not from within this call. */
  wake(): void;
  random(): number;
  /** Asks for the batch that threads are still filling. It arrives through `enqueue`, at once or later. */
  takeOpenBatch(partition: Partition): void;
  onTopicChanged(topic: Topic): void;
  onHealthChanged(partition: Partition): void;
  onRetry(): void;
  onProblem(failure: Failure): void;
  log(level: LogEntry['level'], message: string): void;
}
