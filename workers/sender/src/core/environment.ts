import type { Connection, ConnectionEvents } from '@millrace/connection';
import type { BrokerAddress, Failure, LogEntry } from '@millrace/contract';

export type BrokerConnection = Pick<Connection, 'versions' | 'finalizedFeatures' | 'request' | 'destroy'>;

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
