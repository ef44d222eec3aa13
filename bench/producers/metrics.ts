import { type Summary, summarize } from '../lib/statistics';
import type { Sample } from './contestant';
import type { Result } from './measure';
import type { Entrant } from './rows';

export type Metric = keyof Sample;

export const titles: Record<Metric, string> = {
  recordsPerSecond: 'Records/s',
  recordsPerCpuSecond: 'Records per CPU second',
  latencyP50Ms: 'Median, ms',
  latencyP99Ms: '99th percentile, ms',
  cpuPercent: 'CPU, %',
  senderCpuPercent: 'Sender, %',
  peakMegabytes: 'Memory, MB',
  loopDelayMs: 'Loop delay, ms',
  compressionRatio: 'Compression',
  requestsPerSecond: 'Requests/s',
  bytesPerRecord: 'Bytes per record',
  batchKilobytes: 'Batch, kB',
  connections: 'Connections',
  receiverCpuPercent: 'Sink, %',
};

export const moreIsBetter = (metric: Metric): boolean =>
  ['recordsPerSecond', 'recordsPerCpuSecond', 'compressionRatio'].includes(metric);

/** What a row shows. The first is the one by which entrants are compared. */
export function metricsOf({ workload: { job, coldStart, roundTripMs, receiver } }: Entrant): Metric[] {
  if (coldStart) return ['latencyP50Ms'];
  if (job?.rate === 0) return ['cpuPercent', 'peakMegabytes'];
  const costs: Metric[] = ['cpuPercent', 'senderCpuPercent', 'peakMegabytes', 'requestsPerSecond'];
  if (job?.rate)
    return ['latencyP50Ms', 'latencyP99Ms', ...costs, ...(roundTripMs ? ['bytesPerRecord' as const] : [])];
  const rates: Metric[] = ['recordsPerSecond', 'recordsPerCpuSecond'];
  const special: Metric[] = job?.compression ? ['compressionRatio'] : job?.threads ? ['connections'] : [];
  // A cluster's brokers take most of the cores, so they set the rate.
  if (receiver === 'cluster') rates.reverse();
  return [...rates, ...costs, 'loopDelayMs', 'batchKilobytes', 'receiverCpuPercent', ...special];
}

export const seriesOf = ({ samples }: Result, metric: Metric): number[] =>
  samples.flatMap((sample) => sample[metric] ?? []);

export function summaryOf(result: Result, metric: Metric): Summary | undefined {
  const values = seriesOf(result, metric);
  return values.length > 0 ? summarize(values) : undefined;
}

/** What ratios are taken against: the best peer that ran every round, or the first entrant if all are millrace. */
export function referenceOf(results: Result[], metric: Metric): Result {
  const rounds = Math.max(...results.map(({ samples }) => samples.length));
  const rank = (result: Result): number =>
    (moreIsBetter(metric) ? -1 : 1) * summarize(seriesOf(result, metric)).median;
  const peers = results.filter(
    ({ entrant, samples }) => entrant.client !== 'millrace' && samples.length === rounds,
  );
  return peers.sort((a, b) => rank(a) - rank(b))[0] ?? results[0];
}
