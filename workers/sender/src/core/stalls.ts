import type { Context } from './context';
import type { Expiry } from './expiry';
import type { Heap } from './heap';
import type { Host } from './host';
import type { Partition } from './topic';

export const STALLED_AFTER_MS = 5000;
const CHECK_EVERY_MS = 1000;
const MAX_CAUSES = 10;

/** Tells the host why records have waited for long. It tells of each cause once, until no record waits any more. */
export class Stalls {
  readonly #told = new Set<string>();
  #mayCheckAtMs = 0;

  constructor(
    private readonly context: Context<Host>,
    private readonly byAge: Heap<Partition>,
    private readonly expiry: Expiry,
  ) {}

  /** Returns when it next has work. */
  poll(): number {
    const { nowMs, startedAtMs, host } = this.context;
    if (this.byAge.size === 0 && this.#told.size > 0) this.#told.clear();
    const dueAtMs = Math.max(this.byAge.firstAtMs, startedAtMs) + STALLED_AFTER_MS;
    if (nowMs < dueAtMs || nowMs < this.#mayCheckAtMs) return Math.max(dueAtMs, this.#mayCheckAtMs);
    for (const partition of this.byAge.items()) {
      const cause = partition.oldestAtMs + STALLED_AFTER_MS <= nowMs && this.expiry.causeOfStall(partition);
      if (!cause) continue;
      const subject = cause.kafkaError ? `${partition.topic.name} ${cause.kafkaError}` : cause.code;
      if (this.#told.has(subject) || this.#told.size >= MAX_CAUSES) continue;
      this.#told.add(subject);
      host.onStalled(partition.topic, cause);
    }
    this.#mayCheckAtMs = nowMs + CHECK_EVERY_MS;
    return this.#mayCheckAtMs;
  }
}
