import { lineChart } from '../lib/chart';
import { figure, table, withSpread } from '../lib/format';
import { summarize, summarizeRatios } from '../lib/statistics';
import type { Trial } from './crew';
import { type Load, loads, type Matrix, STEPS, USUAL } from './matrix';
import { keyPatterns, variants } from './scenario';

const titles: Record<keyof Trial, string> = {
  recordsPerSecond: 'Records/s',
  contendedPercent: 'Contended locks, %',
  waitP50Us: 'Median wait, µs',
  waitP99Us: '99th percentile wait, µs',
  waitMaxUs: 'Longest wait, µs',
  fairness: 'Fairness',
};

const titleOf = ({ keys, memory }: Load): string => `${keyPatterns[keys]}, ${memory} memory`;

const medianOf = (trials: Trial[], metric: keyof Trial): number =>
  summarize(trials.map((trial) => trial[metric])).median;

/** Each entrant's rate, and its ratio to the first's. `trials` is what `interleave` gave for those entrants. */
export function rateTable(heading: string, labels: string[], trials: Trial[][]): string {
  const rates = trials.map((series) => series.map(({ recordsPerSecond }) => recordsPerSecond));
  const lines = labels.map((label, index) => [
    label,
    withSpread(summarize(rates[index])),
    index === 0 ? '1' : withSpread(summarizeRatios(rates[index], rates[0])),
  ]);
  return table([heading, titles.recordsPerSecond, 'Ratio'], lines);
}

export async function designTable(matrix: Matrix): Promise<string> {
  const metrics = Object.keys(titles) as (keyof Trial)[];
  const lines: string[][] = [];
  for (const load of loads) {
    const trials = await matrix.trials({ ...load, ...USUAL });
    Object.values(variants).forEach((design, index) => {
      const figures = metrics.map((metric) => figure(medianOf(trials[index], metric)));
      lines.push([index === 0 ? titleOf(load) : '', design, ...figures]);
    });
  }
  const heading = `${USUAL.threads} threads, ${USUAL.partitions} partitions`;
  return table([heading, 'Design', ...Object.values(titles)], lines);
}

/** A panel for each load, with a line for each design. */
export async function designChart(
  matrix: Matrix,
  metric: keyof Trial,
  axis: keyof typeof USUAL,
  charted: Load[],
): Promise<[title: string, svg: string]> {
  const fixed = axis === 'threads' ? 'partitions' : 'threads';
  const title = `${titles[metric]} by the number of ${axis}, with ${USUAL[fixed]} ${fixed}`;
  const designs = Object.values(variants);
  const panels = [];
  for (const load of charted) {
    const byStep: Trial[][][] = [];
    for (const step of STEPS[axis]) byStep.push(await matrix.trials({ ...load, ...USUAL, [axis]: step }));
    const lines = designs.map((_, design) => byStep.map((trials) => medianOf(trials[design], metric)));
    panels.push({ title: titleOf(load), steps: STEPS[axis].map(String), lines });
  }
  return [title, lineChart(title, designs, panels)];
}
