import { lineChart } from '../lib/chart';
import { figure, table, withSpread } from '../lib/format';
import type { Report } from '../lib/report';
import { VERDICT_HEADER, verdictCells } from '../lib/verdict';
import type { Trial } from './crew';
import { loads, nameOf, PARTITION_STEPS, type Results, THREAD_STEPS, USUAL } from './matrix';
import { keyPatterns, type Scenario, type Variant, variants } from './scenario';

type Matrix = NonNullable<Results['matrix']>;

const variantNames = Object.keys(variants) as Variant[];
const titles: Record<keyof Trial, string> = {
  recordsPerSecond: 'Records/s',
  contendedPercent: 'Contended locks, %',
  waitP50Us: 'Median wait, µs',
  waitP99Us: '99th percentile wait, µs',
  waitMaxUs: 'Longest wait, µs',
  fairness: 'Fairness',
};

const titleOf = ({ keys, memory }: Pick<Scenario, 'keys' | 'memory'>): string =>
  `${keyPatterns[keys]}, ${memory} memory`;

export function scalingTables({ rates, conditions }: NonNullable<Results['scaling']>): string[] {
  const targets = [
    { name: '2 appending threads against 1', measured: rates[2].median / rates[1].median, atLeast: 1.7 },
    { name: '8 appending threads against 2', measured: rates[8].median / rates[2].median, atLeast: 0.8 },
  ];
  const lines = Object.entries(rates).map(([threads, rate]) => [threads, withSpread(rate)]);
  return [
    table(VERDICT_HEADER, targets.map(verdictCells)),
    table(['Threads', 'Records/s'], lines),
    conditions,
  ];
}

export function matrixTable({ trials }: Matrix): string {
  const metrics = Object.keys(titles) as (keyof Trial)[];
  const lines = loads.flatMap((load) =>
    variantNames.map((variant, index) => {
      const trial = trials[nameOf({ ...load, ...USUAL })][variant];
      return [
        index === 0 ? titleOf(load) : '',
        variants[variant],
        ...metrics.map((name) => figure(trial[name])),
      ];
    }),
  );
  return table(
    [`${USUAL.threads} threads, ${USUAL.partitions} partitions`, 'Design', ...Object.values(titles)],
    lines,
  );
}

function chart(
  report: Report,
  { trials }: Matrix,
  name: string,
  metric: keyof Trial,
  axis: keyof typeof USUAL,
): string {
  const steps = axis === 'threads' ? THREAD_STEPS : PARTITION_STEPS;
  const fixed = axis === 'threads' ? 'partitions' : 'threads';
  const title = `${titles[metric]} by the number of ${axis}, with ${USUAL[fixed]} ${fixed}`;
  const panels = loads.map((load) => ({
    title: titleOf(load),
    steps: steps.map(String),
    lines: variantNames.map((variant) =>
      steps.map((step) => trials[nameOf({ ...load, ...USUAL, [axis]: step })][variant][metric]),
    ),
  }));
  return report.chart(`contention-${name}`, title, lineChart(title, Object.values(variants), panels));
}

export function writeReport(report: Report, { scaling, matrix }: Results): void {
  if (scaling) report.section('scaling', scalingTables(scaling));
  if (!matrix) return;
  report.section('contention', [
    chart(report, matrix, 'threads', 'recordsPerSecond', 'threads'),
    chart(report, matrix, 'partitions', 'recordsPerSecond', 'partitions'),
    chart(report, matrix, 'share', 'contendedPercent', 'threads'),
    chart(report, matrix, 'waits', 'waitP99Us', 'threads'),
    chart(report, matrix, 'fairness', 'fairness', 'threads'),
    matrixTable(matrix),
    matrix.conditions,
  ]);
}
