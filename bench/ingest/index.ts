import { parseArgs } from 'node:util';
import { chosen, positiveInteger } from '../lib/arguments';
import { table } from '../lib/format';
import { pinned } from '../lib/peers';
import { describeRuns, publish } from '../lib/publish';
import { startSink } from '../lib/sink';
import { startRealKafka } from '../producers/receivers';
import { example, PARTITIONS, peer, THREADS } from './entrants';
import { compareFrozen } from './frozen';
import { CONNECTIONS, compareRates, RATE_HEADER, RUN_MS } from './rates';

export async function run(args: string[]): Promise<void> {
  const { values: flags } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      runs: { type: 'string', default: '3' },
      'cpu-prof': { type: 'boolean', default: false },
      publish: { type: 'boolean', default: false },
    },
  });
  const runs = positiveInteger('runs', flags.runs);
  const millrace = example(flags['cpu-prof']);
  const entrants = [millrace, peer(), peer({ idempotent: false })];
  const method =
    `@platformatic/kafka ${pinned['@platformatic/kafka']}, ${THREADS} pool threads, ${PARTITIONS} partitions and ` +
    `${CONNECTIONS} connections. The services take turns, after one run each to warm up. ${describeRuns(runs, RUN_MS)}`;

  const sections = {
    sink: async () =>
      `${table(RATE_HEADER, await compareRates(entrants, await startSink(), [1000, 100, 10], runs))}\n\n${method}`,
    kafka: async () => table(RATE_HEADER, await compareRates(entrants, await startRealKafka(), [1000], runs)),
    frozen: () => compareFrozen([millrace, peer({ heapLimits: true })]),
  };
  for (const name of chosen('rows', flags.rows, Object.keys(sections) as (keyof typeof sections)[])) {
    const markdown = await sections[name]();
    console.log(`${markdown}\n`);
    if (flags.publish) publish('docs/ingest.md', `ingest-${name}`, markdown);
  }
}
