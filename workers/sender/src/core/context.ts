import type { Failure, Settings } from '@millrace/contract';
import type { Host } from './host';
import { type RetryPolicy, retryPolicyOf } from './retry-policy';

/**
 * What the state machines share: the settings, the host, and the time of the current poll.
 * No machine sets a timer. Each returns from its own `poll` the time at which it next has work.
 */
export class Context {
  readonly policy: RetryPolicy;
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
    readonly host: Host,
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
