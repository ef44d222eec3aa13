import type { Context } from './context';

const MAX_BACKOFF_MS = 1000;
const JITTER = 0.2;

/** The pause before the next attempt, which doubles with each failure. */
export class Backoff {
  failures = 0;
  untilMs = 0;

  constructor(
    private readonly context: Context,
    private readonly firstMs = 100,
  ) {}

  get isOver(): boolean {
    return this.untilMs <= this.context.nowMs;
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
