import type { Comparison } from '../lib/against';
import { barChart } from '../lib/chart';
import { figure, table, withSpread } from '../lib/format';
import { type Summary, summarize, summarizeRatios } from '../lib/statistics';
import type { Sample } from './contestant';
import type { Result } from './measure';
import type { Entrant } from './rows';

type Metric = keyof Sample;

const titles: Record<Metric, string> = {
  recordsPerSecond: 'Records/s',
  latencyP50Ms: 'Median latency, ms',
  latencyP99Ms: '99th percentile, ms',
  cpuNsPerRecord: 'CPU per record, ns',
  cpuPercent: 'CPU, % of a core',
  peakMegabytes: 'Peak memory, MB',
  loopDelayMs: 'Loop delay, ms',
  compressionRatio: 'Compression',
  requestsPerSecond: 'Requests/s',
  bytesPerRecord: 'Bytes per record',
  batchKilobytes: 'Batch, kB',
  connections: 'Connections',
  receiverCpuPercent: 'Sink CPU, %',
};

/** These explain a rate to someone who tunes millrace, so the terminal has them and the manual does not. */
const DIAGNOSTICS: Metric[] = ['requestsPerSecond', 'batchKilobytes', 'receiverCpuPercent'];

/** The first is the one by which entrants are compared. */
function metricsOf({ workload: { job, coldStart, roundTripMs } }: Entrant): Metric[] {
  if (coldStart) return ['latencyP50Ms'];
  if (roundTripMs) return ['latencyP50Ms', 'latencyP99Ms', 'cpuPercent', 'bytesPerRecord'];
  if (job?.rate === 0) return ['cpuPercent', 'peakMegabytes'];
  if (job?.rate) return ['latencyP50Ms', 'latencyP99Ms', 'cpuPercent', 'peakMegabytes'];
  const special: Metric[] = job?.compression ? ['compressionRatio'] : job?.threads ? ['connections'] : [];
  return ['recordsPerSecond', 'cpuNsPerRecord', 'peakMegabytes', 'loopDelayMs', ...special];
}

const seriesOf = ({ samples }: Result, metric: Metric): number[] =>
  samples.flatMap((sample) => sample[metric] ?? []);

export function summaryOf(result: Result, metric: Metric): Summary | undefined {
  const values = seriesOf(result, metric);
  return values.length > 0 ? summarize(values) : undefined;
}

/** What ratios are taken against: the best peer, or the first entrant if all are millrace. */
export function referenceOf(results: Result[]): Result {
  const [metric] = metricsOf(results[0].entrant);
  const sign = metric === 'recordsPerSecond' ? -1 : 1;
  const rank = (result: Result): number => sign * summarize(seriesOf(result, metric)).median;
  const peers = results.filter(({ entrant, error }) => entrant.client !== 'millrace' && !error);
  return peers.sort((a, b) => rank(a) - rank(b))[0] ?? results[0];
}

export function rowTable(results: Result[], { diagnostics = false } = {}): string {
  const [main, ...rest] = metricsOf(results[0].entrant);
  const others = [...rest, ...(diagnostics ? DIAGNOSTICS : [])].filter((metric) =>
    results.some((result) => summaryOf(result, metric)),
  );
  const reference = referenceOf(results);
  const hasRatios = results.length > 1 && !reference.error;
  const header = [
    '',
    titles[main],
    ...(hasRatios ? ['Ratio'] : []),
    ...others.map((metric) => titles[metric]),
  ];

  function cells(result: Result): string[] {
    if (result.error) return header.slice(1).map((_, column) => (column === 0 ? 'failed' : ''));
    const values = seriesOf(result, main);
    const ratio = result === reference ? '1' : withSpread(summarizeRatios(values, seriesOf(reference, main)));
    const medians = others.map((metric) => summaryOf(result, metric)?.median);
    return [
      withSpread(summarize(values)),
      ...(hasRatios ? [ratio] : []),
      ...medians.map((median) => (median === undefined ? '' : figure(median))),
    ];
  }
  const label = ({ entrant, version }: Result): string =>
    entrant.client === 'millrace' ? entrant.title : `${entrant.title} ${version}`;
  return table(
    header,
    results.map((result) => [label(result), ...cells(result)]),
  );
}

export function rowChart(title: string, results: Result[]): string {
  const bars = results.map(({ entrant }) => ({
    label: entrant.title.replaceAll('`', ''),
    ours: entrant.client === 'millrace',
  }));
  const panels = metricsOf(results[0].entrant)
    .slice(0, 3)
    .map((metric) => ({
      title: `${titles[metric]} (${metric === 'recordsPerSecond' ? 'more' : 'less'} is better)`,
      values: results.map((result) => summaryOf(result, metric)),
    }));
  return barChart(title, bars, panels);
}

/** The main figure of one entrant, in this checkout and in the other. */
export function comparisonOf(row: string, ours: Result, theirs: Result): Comparison {
  const [metric] = metricsOf(ours.entrant);
  const title = `${row}, ${ours.entrant.id}: ${titles[metric]}`;
  return { title, ours: seriesOf(ours, metric), theirs: seriesOf(theirs, metric) };
}
