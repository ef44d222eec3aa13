import { parseArgs } from 'node:util';
import { againstTable, otherCheckout } from '../lib/against';
import { chosen, positiveInteger } from '../lib/arguments';
import { eachRow } from '../lib/each-row';
import { describeRuns, PAGE, publish } from '../lib/publish';
import { startSink } from '../lib/sink';
import { startRealKafka } from '../producers/receivers';
import { type Entrant, example, exampleOf, peer } from './entrants';
import { compareFrozen } from './frozen';
import { measureRates, RUN_MS, ratesOf, rateTable } from './rates';

const REQUEST_SIZES = [1000, 100, 10];

async function compareCheckouts(ours: Entrant, theirs: Entrant, runs: number): Promise<string> {
  const sizes = await measureRates([ours, theirs], await startSink(), REQUEST_SIZES, runs);
  return againstTable(
    sizes.map((measured) => ({
      title: `${measured.lines} events a request: Records/s`,
      ours: ratesOf(measured, 0),
      theirs: ratesOf(measured, 1),
    })),
  );
}

export async function run(args: string[]): Promise<void> {
  const { values: flags } = parseArgs({
    args,
    options: {
      rows: { type: 'string', default: 'sink' },
      runs: { type: 'string', default: '3' },
      'cpu-prof': { type: 'boolean', default: false },
      against: { type: 'string' },
      publish: { type: 'boolean', default: false },
    },
  });
  const runs = positiveInteger('runs', flags.runs);
  const millrace = example(flags['cpu-prof']);
  const against = otherCheckout(flags);
  if (against) return console.log(await compareCheckouts(millrace, exampleOf(against), runs));
  const entrants = [millrace, peer()];
  const sections = {
    sink: async () =>
      `${rateTable(entrants, await measureRates(entrants, await startSink(), REQUEST_SIZES, runs))}\n\n${describeRuns(runs, RUN_MS)}`,
    kafka: async () =>
      rateTable(entrants, await measureRates(entrants, await startRealKafka(), [1000], runs)),
    frozen: () => compareFrozen(entrants),
  };
  const names = chosen('rows', flags.rows, Object.keys(sections) as (keyof typeof sections)[]);
  await eachRow(names, async (name) => {
    const markdown = await sections[name]();
    console.log(`${markdown}\n`);
    if (flags.publish && name === 'sink') publish(PAGE, 'ingest', markdown);
  });
}
