import { clients } from '../clients/clients';
import { barChart } from '../lib/chart';
import { figure, table, withSpread } from '../lib/format';
import type { Report } from '../lib/report';
import { VERDICT_HEADER, verdictCells } from '../lib/verdict';
import type { Sample } from './contestant';
import type { RowResult } from './measure';
import { type Entrant, rows } from './rows';
import { targetsOf } from './targets';

export type Results = Record<string, RowResult>;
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
  batchKilobytes: 'Batch, kB',
  connections: 'Connections',
  receiverCpuPercent: 'Sink CPU, %',
};

/** The first is given with its range, and the first three are charted. */
function metricsOf(row: string): Metric[] {
  const { job } = rows[row].entrants[0].workload;
  if (job?.rate === 0) return ['cpuPercent', 'peakMegabytes'];
  if (job?.rate) return ['latencyP50Ms', 'latencyP99Ms', 'cpuPercent', 'peakMegabytes', 'loopDelayMs'];
  const usual: Metric[] = ['recordsPerSecond', 'cpuNsPerRecord', 'peakMegabytes', 'loopDelayMs'];
  const special: Metric[] = job?.compression ? ['compressionRatio'] : job?.threads ? ['connections'] : [];
  return [...usual, ...special, 'batchKilobytes', 'receiverCpuPercent'];
}

const entrantsOf = (row: string, result: RowResult): Entrant[] =>
  rows[row].entrants.filter(({ id }) => result.entrants[id]);

export function rowTable(row: string, result: RowResult): string {
  const entrants = entrantsOf(row, result);
  const metrics = metricsOf(row).filter(
    (metric, column) => column === 0 || entrants.some(({ id }) => result.entrants[id].figures[metric]),
  );
  const lines = entrants.map(({ id, title }) => {
    const { figures, error } = result.entrants[id];
    const cells = metrics.map((metric, column) => {
      const summary = figures[metric];
      if (!summary) return column === 0 && error ? `failed: ${error.replace(/\s+/g, ' ')}` : '';
      return column === 0 ? withSpread(summary) : figure(summary.median);
    });
    return [title, ...cells];
  });
  return table(['Client', ...metrics.map((metric) => titles[metric])], lines);
}

const measuredRows = (results: Results): string[] => Object.keys(rows).filter((row) => results[row]);

export function targetTable(results: Results): string {
  const lines = measuredRows(results).flatMap((row) =>
    targetsOf(row, results[row]).map((target, i) => [
      i === 0 ? rows[row].title : '',
      ...verdictCells(target),
    ]),
  );
  return table(['Workload', ...VERDICT_HEADER], lines);
}

function rowChart(row: string, result: RowResult): string {
  const entrants = entrantsOf(row, result);
  const bars = entrants.map(({ title, client }) => ({ label: title, ours: client === 'millrace' }));
  const panels = metricsOf(row)
    .slice(0, 3)
    .map((metric) => ({
      title: `${titles[metric]} (${metric === 'recordsPerSecond' ? 'more' : 'less'} is better)`,
      values: entrants.map(({ id }) => result.entrants[id].figures[metric]),
    }));
  return barChart(rows[row].title, bars, panels);
}

function conditions(results: Results): string[] {
  const setups = new Set<string>();
  const versions = new Map<string, string>();
  for (const row of measuredRows(results)) {
    const { entrants } = results[row];
    setups.add(results[row].conditions);
    for (const { id, client } of entrantsOf(row, results[row])) {
      if (entrants[id].version) versions.set(clients[client].title, entrants[id].version);
    }
  }
  return [...setups, table(['Client', 'Version'], [...versions])];
}

export function writeReport(report: Report, results: Results): void {
  const sections = measuredRows(results).flatMap((row) => {
    const { title } = rows[row];
    const charted = entrantsOf(row, results[row]).length > 2;
    const chart = charted ? [report.chart(row, title, rowChart(row, results[row]))] : [];
    return [
      `### ${title}`,
      `\`npm run bench -- producers --rows ${row}\``,
      ...chart,
      rowTable(row, results[row]),
    ];
  });
  report.section('targets', [targetTable(results)]);
  report.section('producers', sections);
  report.section('versions', conditions(results));
}
