import type { Failure, Settings } from '@millrace/contract';
import type { Host } from './host';

/** What the state machines share: the settings, the host, and the time of the current poll. */
export class Context {
  nowMs = 0;
  nextPollMs = Infinity;
  /** An error after which the producer may write nothing more. */
  fatal: Failure | null = null;
  #inbox: (() => void)[] = [];

  constructor(
    readonly settings: Settings,
    readonly host: Host,
  ) {}

  /** Whether the time has come. If not, the next poll is due by then. */
  reached(atMs: number): boolean {
    if (atMs <= this.nowMs) return true;
    if (atMs < this.nextPollMs) this.nextPollMs = atMs;
    return false;
  }

  /** Events wait for the next poll, so that no machine is entered twice and each knows the time. */
  defer(event: () => void): void {
    this.#inbox.push(event);
    this.host.wake();
  }

  beginPoll(nowMs: number): void {
    this.nowMs = nowMs;
    this.nextPollMs = Infinity;
    while (this.#inbox.length > 0) for (const event of this.#inbox.splice(0)) event();
  }
}

const MAX_BACKOFF_MS = 1000;
const JITTER = 0.2;

export class Backoff {
  failures = 0;
  untilMs = 0;

  constructor(
    private readonly context: Context,
    private readonly firstMs = 100,
  ) {}

  get isOver(): boolean {
    return this.context.reached(this.untilMs);
  }

  fail(): void {
    const { nowMs, host } = this.context;
    const pauseMs = Math.min(MAX_BACKOFF_MS, this.firstMs * 2 ** Math.min(this.failures++, 10));
    this.untilMs = nowMs + pauseMs * (1 - JITTER + 2 * JITTER * host.random());
  }

  reset(): void {
    this.failures = 0;
    this.untilMs = 0;
  }
}
