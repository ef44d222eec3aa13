import { parseArgs } from 'node:util';
import { chosen, positiveInteger } from '../lib/arguments';
import { eachRow } from '../lib/each-row';
import { describeRuns } from '../lib/publish';
import { Report } from '../lib/report';
import { interleave } from '../lib/statistics';
import { Crew } from './crew';
import { loads, Matrix, USUAL } from './matrix';
import { designChart, designTable, rateTable } from './report';
import type { Scenario, Variant } from './scenario';

/** A row of few entrants can afford trials that are this many times as long. */
const STRETCH = 5;

interface Entrant {
  label: string;
  variant: Variant;
  scenario: Scenario;
}

/** A table of rates, with ratios against the first entrant, and its conditions. */
async function compare(heading: string, entrants: Entrant[], runs: number, ms: number): Promise<string[]> {
  const running = entrants.map(({ variant, scenario }) => ({ crew: new Crew(variant), scenario }));
  const rounds = (count: number) =>
    interleave(running, count, ({ crew, scenario }) => crew.trial(scenario, ms));
  const labels = entrants.map(({ label }) => label);
  try {
    // The first round warms up.
    await rounds(1);
    return [rateTable(heading, labels, await rounds(runs)), describeRuns(runs, ms)];
  } finally {
    await Promise.all(running.map(({ crew }) => crew.stop()));
  }
}

const scaling: Entrant[] = [1, 2, 8].map((threads) => ({
  label: `${threads}`,
  variant: 'segmented',
  scenario: { ...USUAL, threads, keys: 'keyless', memory: 'ample' },
}));

const hot: Scenario = { ...USUAL, keys: 'hot', memory: 'ample' };
const hotKey: Entrant[] = [
  { label: 'A producer per thread, by tryAppend', variant: 'perThread', scenario: hot },
  { label: 'One shared producer, by tryAppend', variant: 'segmented', scenario: hot },
  { label: 'One shared producer, by tryAppendMany', variant: 'segmented', scenario: { ...hot, many: true } },
];

/** Each row replaces its own section as soon as it ends. */
export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      runs: { type: 'string', default: '5' },
      ms: { type: 'string', default: '100' },
      publish: { type: 'boolean', default: false },
    },
  });
  const runs = positiveInteger('runs', values.runs);
  const ms = positiveInteger('ms', values.ms);
  const report = new Report('docs/contention.md', values.publish);
  let matrix = new Matrix(runs, ms);
  const ample = loads.filter(({ memory }) => memory === 'ample');
  const chart = (name: string, [title, svg]: [string, string]): string =>
    report.chart(`contention-${name}`, title, svg);

  const rows = {
    scaling: () => compare('Threads', scaling, runs, ms * STRETCH),
    'hot-key': () => compare('Design', hotKey, runs, ms * STRETCH),
    designs: async () => [await designTable(matrix), describeRuns(runs, ms)],
    threads: async () => [
      chart('threads', await designChart(matrix, 'recordsPerSecond', 'threads', loads)),
      chart('waits', await designChart(matrix, 'waitP99Us', 'threads', loads)),
      describeRuns(runs, ms),
    ],
    partitions: async () => [
      chart('partitions', await designChart(matrix, 'recordsPerSecond', 'partitions', ample)),
      describeRuns(runs, ms),
    ],
  };
  const names = chosen('rows', values.rows, Object.keys(rows) as (keyof typeof rows)[]);
  await eachRow(names, async (row) => {
    const paragraphs = await rows[row]().catch(async (error) => {
      // A trial that failed may have left threads running.
      await matrix.stop();
      matrix = new Matrix(runs, ms);
      throw error;
    });
    console.log(`${paragraphs.join('\n\n')}\n`);
    report.section(`contention-${row}`, paragraphs);
  });
  await matrix.stop();
  console.log(`Charts are in ${report.directory}`);
}
