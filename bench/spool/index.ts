import { parseArgs } from 'node:util';
import { againstTable, otherCheckout } from '../lib/against';
import { chosen, positiveInteger } from '../lib/arguments';
import { eachRow } from '../lib/each-row';
import { figure, table, withSpread } from '../lib/format';
import { root } from '../lib/paths';
import { describeRuns, PAGE, publish } from '../lib/publish';
import { startSink } from '../lib/sink';
import { interleave, summarize, summarizeRatios } from '../lib/statistics';
import { fileSystem, removeFiles } from './disk';
import { queues } from './queues';
import { backlog, type Line, partitions, persist, persistBatch, type Row, rate } from './rows';

const ROWS = { rate, persist, 'persist-batch': persistBatch, backlog, partitions, queues };
const PUBLISHED = 'rate,persist,persist-batch,backlog,partitions';

async function runOnce(row: Row, checkout: string): Promise<Line[]> {
  const sink = await startSink();
  try {
    return await row(sink, checkout);
  } finally {
    await sink.stop();
    removeFiles();
  }
}

/** Turns each round's lines into each line's rounds. */
const byLine = (rounds: Line[][]): Line[][] => rounds[0].map((_, at) => rounds.map((lines) => lines[at]));
const valuesOf = (rounds: Line[]): number[] => rounds.map(({ value }) => value);

function cellsOf(rounds: Line[]): string[] {
  const [{ title, beside }] = rounds;
  const cells = [title, figure(summarize(valuesOf(rounds)).median)];
  if (!beside) return [...cells, '', ''];
  const references = rounds.map((line) => line.beside?.value ?? 0);
  return [...cells, beside.title, withSpread(summarizeRatios(valuesOf(rounds), references))];
}

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string', default: PUBLISHED },
      runs: { type: 'string', default: '3' },
      against: { type: 'string' },
      publish: { type: 'boolean', default: false },
    },
  });
  const runs = positiveInteger('runs', values.runs);
  const against = otherCheckout(values);
  const lines: string[][] = [];
  process.once('exit', removeFiles);
  await eachRow(chosen('rows', values.rows, Object.keys(ROWS) as (keyof typeof ROWS)[]), async (name) => {
    const checkouts = against ? [root, against] : [root];
    const [ours, theirs] = (
      await interleave(checkouts, runs, (checkout) => runOnce(ROWS[name], checkout))
    ).map(byLine);
    lines.push(...ours.map(cellsOf));
    if (!theirs) return;
    const comparisons = ours.map((rounds, at) => ({
      title: rounds[0].title,
      ours: valuesOf(rounds),
      theirs: valuesOf(theirs[at]),
    }));
    console.log(`${againstTable(comparisons)}\n`);
  });
  const text = `${table(['Job', 'Figure', 'Beside', 'Ratio'], lines)}\n\nOn ${fileSystem()}. ${describeRuns(runs)}`;
  console.log(text);
  if (values.publish && !process.exitCode) publish(PAGE, 'spool', text);
}
