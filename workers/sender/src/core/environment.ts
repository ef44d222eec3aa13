import type { BrokerAddress, Failure, LogEntry } from '@millrace/contract';
import type { Api, RequestOf, ResponseOf } from '@millrace/protocol';

/** A connection, as `@millrace/connection` provides it. */
export interface BrokerConnection {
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

export interface ConnectionEvents {
  onReady(): void;
  /** Part of a reply has arrived, and more is to come. */
  onReceiving(): void;
  onClose(reason: Failure, fatal: boolean): void;
}

/** The network, the scheduler and the log. The worker backs them with the real ones, and the simulation with models. */
export interface Environment {
  connect(address: BrokerAddress, events: ConnectionEvents): BrokerConnection;
  /** Asks for a `poll` soon, but not from within this call. */
  wake(): void;
  random(): number;
  /** Milliseconds since 1970, to compare with records' timestamps. No timeout uses it, because it can step. */
  dateMs(): number;
  onRetry(): void;
  /** So many records are sent again although the broker may store them twice. */
  onMayRepeat(topic: string, records: number): void;
  onProblem(failure: Failure): void;
  log(level: LogEntry['level'], message: string): void;
}
