import { parseArgs } from 'node:util';
import { type ClientName, clients } from '../clients/clients';
import type { Settings } from '../clients/protocol';
import { chosen, positiveInteger } from '../lib/arguments';
import { withSpread } from '../lib/format';
import { interleave, summarize, summarizeRatios } from '../lib/statistics';
import { Contestant } from './contestant';
import { stopKafka } from './receivers';
import { type Entrant, rows } from './rows';
import { candidatesFor } from './search-space';
import { saveSettings } from './settings';

const SETTLE_MS = 200;

/** The index of the fastest candidate. Only one that beat the first in every round may replace it. */
export function winnerOf(rates: number[][]): number {
  const gains = rates.map((series) => summarizeRatios(series, rates[0]));
  const sure = gains.map(({ median, min }) => (min > 1 ? median : 1));
  return sure.indexOf(Math.max(...sure));
}

async function sweep(entrant: Entrant, runs: number, ms: number): Promise<Settings> {
  const candidates = candidatesFor(entrant);
  const contestant = await Contestant.start(entrant);
  await contestant.open(candidates[0]);
  await contestant.warmUp();
  const rates = await interleave(candidates, runs, async (settings) => {
    await contestant.open(settings);
    await contestant.run({ ms: SETTLE_MS });
    return (await contestant.run({ ms })).recordsPerSecond ?? 0;
  });
  await contestant.stop();
  for (const [index, settings] of candidates.entries()) {
    console.log(`  ${withSpread(summarize(rates[index])).padEnd(24)}${JSON.stringify(settings)}`);
  }
  return candidates[winnerOf(rates)];
}

/** Finds each peer's best settings for each row, and records them. */
export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: {
      rows: { type: 'string' },
      clients: { type: 'string' },
      runs: { type: 'string', default: '3' },
      ms: { type: 'string', default: '2000' },
    },
  });
  const names = chosen('clients', values.clients, Object.keys(clients) as ClientName[]);
  const [runs, ms] = [positiveInteger('runs', values.runs), positiveInteger('ms', values.ms)];
  for (const row of chosen('rows', values.rows, Object.keys(rows))) {
    if (rows[row].tunedAs) continue;
    for (const entrant of rows[row].entrants) {
      if (!names.includes(entrant.client) || candidatesFor(entrant).length === 1) continue;
      console.log(`${row}: ${entrant.title}`);
      saveSettings(row, entrant, await sweep(entrant, runs, ms));
    }
  }
  await stopKafka();
}
