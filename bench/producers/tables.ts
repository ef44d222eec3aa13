// The tables of docs/performance.md that the `producers` command writes.
import { type ClientName, clients, nativePeers, nodePeers } from '../clients/clients';
import { figure, table, withSpread } from '../lib/format';
import { summarize, summarizeRatios } from '../lib/statistics';
import type { Result } from './measure';
import { type Metric, metricsOf, moreIsBetter, referenceOf, seriesOf, summaryOf, titles } from './metrics';
import { rows } from './rows';
import { senderTable } from './sender-cost';

export interface Table {
  rows: string[];
  runs: number;
  ms: number;
  render(results: Record<string, Result[]>): string;
}

type Line = [row: string, title?: string, metric?: Metric];

const UNITS: Partial<Record<Metric, string>> = {
  recordsPerSecond: '/s',
  latencyP50Ms: 'ms',
  cpuPercent: '%',
  peakMegabytes: 'MB',
};

function medianOf(result: Result, metric: Metric): string {
  const summary = summaryOf(result, metric);
  return summary ? figure(summary.median) : '';
}

/** Each client's figure, with the best peer's in italics. Then millrace's lead, bold only if it led every round. */
export function besideCells(results: Result[], peers: ClientName[], metric: Metric): string[] {
  const best = referenceOf(results, metric);
  const figures = ['millrace', ...peers].map((client) => {
    const result = results.find(({ entrant }) => entrant.client === client);
    const cell = result ? medianOf(result, metric) + (UNITS[metric] ?? '') : '';
    return result === best ? `*${cell}*` : cell;
  });
  const [ours, theirs] = [seriesOf(results[0], metric), seriesOf(best, metric)];
  const lead = moreIsBetter(metric) ? summarizeRatios(ours, theirs) : summarizeRatios(theirs, ours);
  // The range must exclude 1 as it is printed, too.
  const isSure = ours.length > 1 && Number(lead.min.toPrecision(3)) > 1;
  return [...figures, isSure ? `**${withSpread(lead)}**` : withSpread(lead)];
}

function beside(peers: ClientName[], runs: number, ms: number, lines: Line[]): Table {
  const header = ['Job', 'millrace', ...peers.map((client) => clients[client].shortTitle), 'Lead'];
  const render = (results: Record<string, Result[]>): string =>
    table(
      header,
      lines.map(([row, title = rows[row].title, metric = metricsOf(rows[row].entrants[0])[0]]) => [
        title,
        ...besideCells(results[row], peers, metric),
      ]),
    );
  return { rows: [...new Set(lines.map(([row]) => row))], runs, ms, render };
}

const everydayLines: Line[] = [
  ...['await-1', 'await-16', 'await-256', 'await-4096', 'batch-10', 'transaction', 'http'].map(
    (row): Line => [row],
  ),
  ...['paced-200', 'paced-2000'].flatMap((row): Line[] => [
    [row, `${rows[row].title}: latency`],
    [row, `${rows[row].title}: CPU`, 'cpuPercent'],
    [row, `${rows[row].title}: memory`, 'peakMegabytes'],
  ]),
  ['start'],
];

/** Each entrant's rate, and its share of the first entrant's. */
function shareLines(results: Result[]): string[][] {
  const rates = results.map((result) => seriesOf(result, 'recordsPerSecond'));
  return results.map(({ entrant }, index) => [
    entrant.title,
    figure(summarize(rates[index]).median),
    withSpread(summarizeRatios(rates[index], rates[0])),
  ]);
}

function shares(row: string, runs: number, ms: number, more: Metric[] = []): Table {
  const render = ({ [row]: results }: Record<string, Result[]>): string =>
    table(
      ['', titles.recordsPerSecond, 'Share', ...more.map((metric) => titles[metric])],
      shareLines(results).map((cells, index) => [
        ...cells,
        ...more.map((metric) => medianOf(results[index], metric)),
      ]),
    );
  return { rows: [row], runs, ms, render };
}

function lingerTable({ idle: [idle], ...delayed }: Record<string, Result[]>): string {
  const metrics: Metric[] = ['requestsPerSecond', 'bytesPerRecord', 'latencyP50Ms', 'latencyP99Ms'];
  const lines = Object.values(delayed)
    .flat()
    .map((result) => [
      `${result.entrant.workload.roundTripMs}`,
      result.entrant.title,
      ...metrics.map((metric) => medianOf(result, metric)),
    ]);
  const header = ['Round trip, ms', '`lingerMs`', ...metrics.map((metric) => titles[metric])];
  return `${table(header, lines)}\n\nAn idle producer takes ${medianOf(idle, 'cpuPercent')}% of a core.`;
}

/** A peer's queue and garbage collection need this long to reach their steady state. */
const STEADY_MS = 2000;

export const tables: Record<string, Table> = {
  everyday: beside(nodePeers, 5, 500, everydayLines),
  'flat-out': beside(nativePeers, 5, STEADY_MS, [
    ['keyed'],
    ['bytes'],
    ...['lz4', 'zstd'].flatMap((row): Line[] => [[row], [row, `Compression by ${row}`, 'compressionRatio']]),
    ['1kib'],
    ['16kib'],
    ['16kib-lent'],
    ['latency'],
  ]),
  'everyday-kafka': beside(
    nodePeers,
    5,
    500,
    everydayLines.map(([row, ...rest]) => [`kafka-${row}`, ...rest]),
  ),
  'flat-out-kafka': beside(nativePeers, 5, STEADY_MS, [
    ['kafka-keyed'],
    ['production', 'Production cluster: records per CPU second'],
    ['production', 'Production cluster: rate', 'recordsPerSecond'],
  ]),
  linger: { rows: ['linger-2', 'linger-30', 'idle'], runs: 3, ms: 700, render: lingerTable },
  calls: shares('calls', 7, 300),
  partitions: shares('partitions', 5, 500, ['peakMegabytes']),
  codecs: shares('codecs', 3, 500, ['compressionRatio']),
  sender: { rows: ['sender'], runs: 3, ms: 700, render: ({ sender }) => senderTable(sender) },
};
