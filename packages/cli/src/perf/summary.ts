import { createHistogram, type RecordableHistogram } from 'node:perf_hooks';
import { grouped, size } from '@millrace/shipper';
import type { RecordCounts, Stats } from 'millrace';
import type { Load } from './load';

/** What `--json` prints. Fields may be added, but never renamed or removed. */
export interface Summary extends RecordCounts {
  outcome: 'finished' | 'interrupted' | 'failed';
  error: string | null;
  seconds: number;
  recordsPerSecond: number;
  /** Of values, before any compression. */
  bytesPerSecond: number;
  /** From the first try to append a record to its acknowledgement. Null if none was acknowledged. */
  latencyMs: { samples: number; p50: number; p95: number; p99: number; p999: number; max: number } | null;
  batches: Stats['batches'];
  locks: Stats['locks'];
}

interface Observed {
  load: Load;
  counts: RecordCounts;
  stats: Stats;
  histograms: RecordableHistogram[];
  elapsedMs: number;
  error: string | null;
  isInterrupted: boolean;
}

function latencyOf(histograms: RecordableHistogram[]): Summary['latencyMs'] {
  const all = createHistogram();
  for (const histogram of histograms) all.add(histogram);
  if (all.count === 0) return null;
  const at = (percent: number): number => all.percentile(percent) / 1000;
  return { samples: all.count, p50: at(50), p95: at(95), p99: at(99), p999: at(99.9), max: at(100) };
}

export function summarize({
  load,
  counts,
  stats,
  histograms,
  elapsedMs,
  error,
  isInterrupted,
}: Observed): Summary {
  const undelivered = counts.failed + counts.unknown;
  const failure = error ?? (undelivered > 0 ? (stats.lastError?.message ?? 'Some records failed.') : null);
  const recordsPerSecond = (counts.delivered * 1000) / elapsedMs;
  return {
    outcome: failure ? 'failed' : isInterrupted ? 'interrupted' : 'finished',
    error: failure,
    ...counts,
    seconds: Math.round(elapsedMs) / 1000,
    recordsPerSecond: Math.round(recordsPerSecond),
    bytesPerSecond: Math.round(recordsPerSecond * load.valueBytes),
    latencyMs: latencyOf(histograms),
    batches: stats.batches,
    locks: stats.locks,
  };
}

const ms = (value: number): string => `${value.toFixed(value < 100 ? 2 : 0)} ms`;

export function describe(summary: Summary): string {
  const { delivered, failed, unknown, latencyMs: latency, batches, locks } = summary;
  const contendedPercent = (100 * locks.contended) / (locks.acquisitions || 1);
  const lines = {
    Records: `${grouped(delivered)} delivered in ${summary.seconds.toFixed(2)} s`,
    Failed: failed + unknown > 0 && `${grouped(failed)} not written, ${grouped(unknown)} perhaps written`,
    Rate: `${grouped(summary.recordsPerSecond)} records/s, ${size(summary.bytesPerSecond)}/s`,
    Latency:
      latency &&
      `median ${ms(latency.p50)}, 95% ${ms(latency.p95)}, 99% ${ms(latency.p99)}, ` +
        `99.9% ${ms(latency.p999)}, longest ${ms(latency.max)} (${grouped(latency.samples)} timed)`,
    Batches:
      batches.delivered > 0 &&
      `${grouped(batches.delivered)} of ${size(batches.bytes / batches.delivered)} on average, ` +
        `${grouped(batches.retries)} retried`,
    Locks: `${contendedPercent.toFixed(2)}% contended, ${ms(locks.waitMs)} of waiting`,
  };
  return Object.entries(lines)
    .flatMap(([label, text]) => (text ? label.padEnd(9) + text : []))
    .join('\n');
}

export function progressLine(earlier: Stats, now: Stats, elapsedMs: number): string {
  const { delivered, pending } = now.records;
  const gained = delivered - earlier.records.delivered;
  if (gained === 0 && pending > 0) return `Waiting for the brokers. ${now.lastError?.message ?? ''}`.trim();
  return `${grouped(delivered)} delivered, ${grouped((gained * 1000) / elapsedMs)} records/s`;
}
