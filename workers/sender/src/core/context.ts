import type { Connection, ConnectionEvents } from '@millrace/connection';
import type { BrokerAddress, Failure, LogEntry, Settings } from '@millrace/contract';
import { retryPolicyOf } from './retry-policy';

export type BrokerConnection = Pick<Connection, 'versions' | 'finalizedFeatures' | 'request' | 'destroy'>;

/** The part of the host that knows no topic or partition. */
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

/**
 * What the state machines share: the settings, the host, and the time of the current poll.
 * No machine sets a timer. Each returns from its own `poll` the time at which it next has work.
 */
export class Context<H extends Environment = Environment> {
  readonly policy: ReturnType<typeof retryPolicyOf>;
  nowMs = 0;
  /** The time of the first poll. Records from an earlier run count their timeouts from here. */
  startedAtMs = Infinity;
  /** An error after which the producer may write nothing more. */
  fatal: Failure | null = null;
  /** These two are kept by the brokers' nodes. The condition of none changes before this time, unless it sets it. */
  nodesDueAtMs = Infinity;
  requestsInFlight = 0;
  readonly #events: (() => void)[] = [];

  constructor(
    readonly settings: Settings,
    readonly host: H,
  ) {
    this.policy = retryPolicyOf(settings);
  }

  /** Returns the time if it is still to come, and otherwise Infinity. */
  ifLater(atMs: number): number {
    return atMs > this.nowMs ? atMs : Infinity;
  }

  /** Events wait for the next poll, so that no machine is entered twice and each knows the time. */
  defer(event: () => void): void {
    this.#events.push(event);
    this.host.wake();
  }

  beginPoll(nowMs: number): void {
    this.nowMs = nowMs;
    this.startedAtMs = Math.min(this.startedAtMs, nowMs);
    for (let index = 0; index < this.#events.length; index++) this.#events[index]();
    this.#events.length = 0;
  }
}
