import type { Refusal, TimeRange } from '../pipeline/task';
import type { Run } from '../run';

const MINUTE_MS = 60_000;

/** By default, Kafka takes times up to this far ahead of its own clock. */
const HOUR_MS = 60 * MINUTE_MS;

/** A topic's limits are tried again after this long, in case they or a clock have been mended. */
const REMEMBER_MS = 10 * MINUTE_MS;

/** How Kafka words the range, in its own clock's time. */
const RANGE = /within \[(-?\d+), (-?\d+)\]/;

/** `attempt` counts from 0. A broker that names no range is offered our own time, and then ever earlier ones. */
export function rangeAfter(message: string, nowMs: number, attempt: number): TimeRange {
  const [, first, last] = RANGE.exec(message) ?? [];
  if (first === undefined) {
    const insteadMs = Math.max(0, nowMs - (2 ** (attempt % 16) - 1) * HOUR_MS);
    return { minMs: insteadMs - MINUTE_MS, maxMs: insteadMs + MINUTE_MS, insteadMs };
  }
  // With no upper limit, the broker's sum overflows.
  const maxMs = Number(last) < 0 ? Infinity : Number(last);
  const halfMs = (maxMs - Number(first)) / 2;
  // The lower limit moves on while a record travels.
  const minMs = Number(first) + Math.min(MINUTE_MS, halfMs / 2);
  const stepMs = Math.min(HOUR_MS, halfMs);
  const insteadMs = nowMs > maxMs ? maxMs - stepMs : nowMs < minMs ? Number(first) + stepMs : nowMs;
  return { minMs, maxMs, insteadMs };
}

/** The timestamps that one input's topics take, as their refusals have shown. This machine's clock may be wrong too. */
export class TimeLimits {
  private readonly learned = new Map<string, { range: TimeRange; atMs: number }>();

  constructor(private readonly run: Run) {}

  learn(refusals: readonly Refusal[], file: string, attempt: number): void {
    const { clock, warn } = this.run;
    for (const [topic, { message }] of new Map(refusals.map(({ topic, error }) => [topic, error]))) {
      if (!this.learned.has(topic)) {
        warn(
          `${file}: ${message} Such lines are sent with a time that the topic takes. Check this machine's clock.`,
        );
      }
      // An earlier chunk's refusal may be the more recent lesson.
      if (attempt > 0 || !this.learned.has(topic))
        this.learned.set(topic, { range: rangeAfter(message, clock.wallMs(), attempt), atMs: clock.now() });
    }
  }

  /** The ranges as they are now. */
  current(): Map<string, TimeRange> | undefined {
    if (this.learned.size === 0) return undefined;
    const ranges = new Map<string, TimeRange>();
    for (const [topic, { range, atMs }] of this.learned) {
      const ms = this.run.clock.now() - atMs;
      if (ms > REMEMBER_MS) this.learned.delete(topic);
      else
        ranges.set(topic, {
          minMs: range.minMs + ms,
          maxMs: range.maxMs + ms,
          insteadMs: Math.floor(range.insteadMs + ms),
        });
    }
    return ranges;
  }
}
