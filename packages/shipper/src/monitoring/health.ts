import type { Stats } from 'millrace';
import { brokerTroubles } from './wait-reporter';

/** The shipper is unhealthy when lines have waited for this long and none has moved. */
export const UNHEALTHY_AFTER_MS = 10_000;

export interface Activity {
  /** Whether text has been read that is not yet in the producer. */
  hasWaitingText: boolean;
  lines: number;
  /** Absent in a dry run. */
  stats?: Stats;
  /** What holds up single inputs, however well the others do. */
  inputProblems?: string[];
  /** For each input. */
  counts?: LineTally[];
}

interface LineTally {
  lines: number;
  badLines: number;
}

/** An input is judged by its lines of this period, if at least this many of them are bad. */
const BAD_LINES_PERIOD_MS = 60_000;
const MIN_BAD_LINES = 5;

/** Judges health from regular samples. A shipper with nothing to do is healthy, also while the brokers are away. */
export class Health {
  private latest?: Activity;
  private movedAtMs = 0;
  private stalledMs = 0;
  private wallMs = 0;
  private readonly history: { atMs: number; counts: LineTally[] }[] = [];

  sample(now: Activity, nowMs: number, wallMs: number): void {
    const { latest } = this;
    const pending = now.stats?.records.pending ?? 0;
    // During an outage lines still move into the producer's buffer, so only acknowledgements count then.
    const hasMoved =
      now.stats?.records.delivered !== latest?.stats?.records.delivered ||
      (pending === 0 && now.lines !== latest?.lines);
    if (!latest || hasMoved || (pending === 0 && !now.hasWaitingText)) this.movedAtMs = nowMs;
    this.stalledMs = nowMs - this.movedAtMs;
    this.latest = now;
    this.wallMs = wallMs;
    if (!latest) this.history.push({ atMs: nowMs, counts: [] });
    this.history.push({ atMs: nowMs, counts: now.counts ?? [] });
    while (nowMs - this.history[0].atMs > BAD_LINES_PERIOD_MS) this.history.shift();
  }

  /** Undefined while all is well. */
  get problem(): string | undefined {
    const inputProblems = [...(this.latest?.inputProblems ?? []), ...this.mostlyBad()];
    if (this.stalledMs < UNHEALTHY_AFTER_MS) return inputProblems.join(' ') || undefined;
    const stats = this.latest?.stats;
    const troubles = stats ? brokerTroubles(stats, this.stalledMs, this.wallMs) : [];
    return [
      `Lines are waiting, and none has been acknowledged for ${Math.floor(this.stalledMs / 1000)} s.`,
      ...troubles,
      ...inputProblems,
    ].join(' ');
  }

  private mostlyBad(): string[] {
    return (this.latest?.counts ?? []).flatMap((now, index) => {
      const before = this.history[0].counts[index];
      const [lines, bad] = [now.lines - (before?.lines ?? 0), now.badLines - (before?.badLines ?? 0)];
      return bad >= MIN_BAD_LINES && bad > lines / 2
        ? `Input ${index + 1} had ${bad} bad lines among its last ${Math.max(bad, lines)}.`
        : [];
    });
  }
}
